"""The baseline that we ship, with the failures that AI Horde's own deployment is known to have."""

from pathlib import Path

from .. import bundled
from ..results import Results
from .baseline_file import Baseline

NAME = Path("builtin:upstream")  # As --baseline takes it.


def baseline() -> Baseline:
    return Baseline(bundled.FIXTURES / "upstream-baseline.yaml")


def point_out_known_bugs(results: Results) -> None:
    """Say of each new bug that it is upstream's, if our baseline excuses every case that it fails."""
    excused_already = results.gate.known if results.gate else {}
    new_causes = [cause for cause in results.causes if not all(case_id in excused_already for case_id in cause.cases)]
    if not new_causes:
        return
    upstreams = baseline().entries
    cases = {case.id: case for case in results.cases}
    for cause in new_causes:
        failed = [cases[case_id] for case_id in cause.cases]
        entry = upstreams.entry_for(failed[0].id, failed[0].clause)
        if entry is None or not all(upstreams.is_excused(case) for case in failed):
            continue
        advice = "add it with --update-baseline" if results.gate else f"add --baseline {NAME}"
        hint = f"Upstream is known to have this bug. {entry.reason} To tolerate it, {advice}."
        for case in (*failed, cause.evidence or failed[0]):
            case.hint = hint
        if hint not in results.run.notes:
            results.run.notes.append(hint)
