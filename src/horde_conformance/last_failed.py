"""What --last-failed runs again, going by the results in the output folder."""

from dataclasses import dataclass
from pathlib import Path

from .cases.loader import Catalogue
from .errors import UsageError
from .results import JUDGED, RESULTS_FILE, SET_ASIDE_FILE, Results, fails, is_unplanned, read_results


@dataclass(frozen=True)
class LastFailed:
    """The ids of the cases to run again."""

    failed: set[str]  # A run that skips one of these is no pass.
    unjudged: set[str]
    missing_suites: set[str]  # Those that have a failed case, and are not loaded now.


def read_last_failed(out: Path, catalogue: Catalogue, strict: bool) -> LastFailed:
    """Return what failed when it was last judged, and what is inconclusive. Raise UsageError if there is nothing."""
    path = _results_file(out)
    last_run = read_results(path)
    last_judged = last_run.history | {case.id: case.status for case in last_run.cases if case.status in JUDGED}
    failed = {case_id for case_id, status in last_judged.items() if fails(status, strict)}
    unjudged = {*last_run.unjudged, *(case.id for case in last_run.cases if case.status == "inconclusive")}
    if not (failed or unjudged):
        raise UsageError(f"--last-failed: nothing failed or was inconclusive in {path}")

    runs = [last_run, *last_run.earlier]
    for case_id in [case_id for case_id in failed if is_unplanned(case_id)]:
        clause, _, _ = case_id.rpartition("[")
        failed |= _judged_beside(case_id, runs)
        unjudged |= {case.id for case in catalogue.cases.values() if case.clause == clause}

    not_loaded = failed - catalogue.cases.keys()
    their_suites = {case.suite for run in runs for case in run.cases if case.id in not_loaded and case.suite}
    return LastFailed(failed, unjudged, missing_suites=their_suites - set(catalogue.suite_names.values()))


def _results_file(out: Path) -> Path:
    for path in (out / RESULTS_FILE, out / SET_ASIDE_FILE):  # The second is what a killed run leaves.
        if path.exists():
            return path
    raise UsageError(f"--last-failed: there is no {out / RESULTS_FILE}; run without it first")


def _judged_beside(unplanned_id: str, runs: list[Results]) -> set[str]:
    """Return the cases of the run that gave this result. It is no case itself, and any of them may have shown it."""
    for run in runs:
        judged = {case.id for case in run.cases if case.status in JUDGED}
        if unplanned_id in judged:
            return judged
    return set()
