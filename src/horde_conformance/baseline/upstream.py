"""The baseline that we ship, with the bugs that AI Horde's own deployment is known to have."""

from pathlib import Path

from ..results import CaseResult, CauseResult, Results
from ..support import bundled
from .entries import Entry, Excuses
from .file import Baseline

NAME = Path("builtin:upstream")  # As --baseline takes it.


def baseline() -> Baseline:
    return Baseline(bundled.FIXTURES / "upstream-baseline.yaml")


def point_out_known_bugs(results: Results) -> None:
    """Say of each new bug that it is upstream's, if our baseline excuses every case that it fails."""
    excused_already = results.gate.known_causes if results.gate else {}
    new_causes = [cause for index, cause in enumerate(results.causes) if index not in excused_already]
    if not new_causes:
        return
    upstreams = Excuses(baseline().entries)
    for cause in new_causes:
        entries = [upstreams.entry_for(failure) for failure in cause.failures]
        if entries[0] and all(entries):
            failed = [case for case in results.cases if case.id in cause.cases]
            _add_hint(_hint(entries[0], has_own_baseline=results.gate is not None), results, cause, failed)


def _hint(entry: Entry, has_own_baseline: bool) -> str:
    advice = "add it with --update-baseline" if has_own_baseline else f"add --baseline {NAME}"
    return f"Upstream is known to have this bug. {entry.reason} To excuse it, {advice}."


def _add_hint(hint: str, results: Results, cause: CauseResult, failed: list[CaseResult]) -> None:
    for case in failed:
        case.hint = hint
    if cause.evidence:
        cause.evidence.hint = hint
    if hint not in results.run.notes:  # pytest has shown each failure by now, but has yet to show the notes.
        results.run.notes.append(hint)
