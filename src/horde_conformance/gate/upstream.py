"""The baseline that we ship, with the failures that AI Horde's own deployment is known to have."""

from pathlib import Path

from .. import bundled
from ..known_failures import Entry, EntryKey
from ..results import CaseResult, CauseResult, Results
from .baseline_file import Baseline

NAME = Path("builtin:upstream")  # As --baseline takes it.


def baseline() -> Baseline:
    return Baseline(bundled.FIXTURES / "upstream-baseline.yaml")


def point_out_known_bugs(results: Results) -> None:
    """Say of each new bug that it is upstream's, if our baseline excuses every case that it fails."""
    excused_already = results.gate.known if results.gate else {}
    new_causes = [cause for cause in results.causes if set(cause.cases).difference(excused_already)]
    if not new_causes:
        return
    upstreams = baseline().entries
    cases = {case.id: case for case in results.cases}
    for cause in new_causes:
        failed = [cases[case_id] for case_id in cause.cases]
        if all(map(upstreams.is_excused, failed)):
            hint = _hint(upstreams[EntryKey("case", failed[0].id)], has_own_baseline=results.gate is not None)
            _add_hint(hint, results, cause, failed)


def _hint(entry: Entry, has_own_baseline: bool) -> str:
    advice = "add it with --update-baseline" if has_own_baseline else f"add --baseline {NAME}"
    return f"Upstream is known to have this bug. {entry.reason} To tolerate it, {advice}."


def _add_hint(hint: str, results: Results, cause: CauseResult, failed: list[CaseResult]) -> None:
    for case in failed:
        case.hint = hint
    if cause.evidence:
        cause.evidence.hint = hint
    if hint not in results.run.notes:  # pytest has shown each failure by now, but has yet to show the notes.
        results.run.notes.append(hint)
