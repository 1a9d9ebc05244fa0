"""What --last-failed runs again, going by the results in the output folder."""

from dataclasses import dataclass
from pathlib import Path

from .cases.loader import Catalogue
from .errors import UsageError
from .results import JUDGED, RESULTS_FILE, SET_ASIDE_FILE, fails, read_results


@dataclass(frozen=True)
class LastFailed:
    """The ids of the cases to run again."""

    selected: set[str]
    must_be_judged: set[str]  # A run that skips one of these is no pass.
    missing_suites: set[str]  # Those that have such a case, and are not loaded now.


def read_last_failed(out: Path, catalogue: Catalogue, strict: bool) -> LastFailed:
    """Return what failed when it was last judged, and what is inconclusive. Raise UsageError if there is nothing."""
    path = _results_file(out)
    last_run = read_results(path)
    last_judged = {case.id: case.status for case in last_run.cases if case.status in JUDGED} | last_run.history
    failed = {case_id for case_id, status in last_judged.items() if fails(status, strict)}
    selected = {*failed, *last_run.unjudged, *(case.id for case in last_run.cases if case.status == "inconclusive")}
    if not selected:
        raise UsageError(f"--last-failed: nothing failed or was inconclusive in {path}")

    runs = [last_run, *last_run.earlier]
    must_be_judged = set(failed)
    for run in runs:
        # An unplanned result is no case, and any request of its run may have shown it. So that whole run is repeated.
        if any(case.is_unplanned and case.id in failed for case in run.cases):
            selected |= catalogue.cases.keys() - set(run.not_selected)
            must_be_judged |= {case.id for case in run.cases if case.status in JUDGED}

    not_loaded = must_be_judged - catalogue.cases.keys()
    their_suites = {case.suite for run in runs for case in run.cases if case.id in not_loaded and case.suite}
    return LastFailed(selected, must_be_judged, missing_suites=their_suites - set(catalogue.suite_names.values()))


def _results_file(out: Path) -> Path:
    for path in (out / RESULTS_FILE, out / SET_ASIDE_FILE):  # The second is what a killed run leaves.
        if path.exists():
            return path
    raise UsageError(f"--last-failed: there is no {out / RESULTS_FILE}; run without it first")
