"""What --last-failed runs again, and with which settings, going by the last results in the output folder."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from ..bugs import Bug
from ..config.settings import Settings, same_front
from ..errors import UsageError
from ..front.transport import is_loopback
from ..report.runs import latest_results
from ..results import JUDGED, MORE_JOBS, RESULTS_FILE, CaseResult, is_unplanned, read_results


class LastRun:
    def __init__(self, out: Path, settings: Settings, shown_url: str) -> None:
        path = latest_results(out)
        if path is None:
            raise UsageError(f"--last-failed: there is no {out / RESULTS_FILE}; run without it first")
        self._path = path
        self._results = read_results(path)
        run = self._results.run
        both_are_local = is_loopback(run.target) and is_loopback(settings.url)  # Their ports come and go.
        is_another_url = run.target and settings.url and not (both_are_local or same_front(run.target, shown_url))
        if is_another_url or (run.reference and not settings.reference):
            raise UsageError(f"--last-failed: {path} is of {run.reference or run.target}; run without it first")

    def settings_to_repeat(self, settings: Settings) -> Settings:
        """Return `settings` with what decided the last run's requests, since other values might not fail."""
        run = self._results.run
        recorded: dict[str, Any] = {
            "seed": run.seed,
            "strength": run.strength,
            "examples": run.examples if run.seed is not None else None,
            "suite": run.suite or None,
            "without_option": run.without_option or None,
            "deployment": run.deployment or None,
            "strict": run.strict or None,
            "model": None if run.own_workers or settings.own_workers else run.model,
        }
        return settings.model_copy(update={name: value for name, value in recorded.items() if value is not None})

    @property
    def bugs(self) -> list[Bug]:
        return [cause.bug for cause in self._results.causes if cause.bug]

    def cases_to_repeat(self, all_ids: Collection[str]) -> set[str]:
        """Return what failed, made a baseline stale, or was not judged. Raise UsageError if there is none."""
        results = self._results
        ids = {case.id for case in results.cases if self._needs_repeating(case)}
        if not ids:
            raise UsageError(f"--last-failed: nothing failed or was left unjudged in {self._path}")
        names_no_case = all(map(is_unplanned, ids))
        if self._has_unplanned_failure or names_no_case:
            return set(all_ids).difference(results.not_selected)
        return ids

    @property
    def required_cases(self) -> frozenset[str]:
        """The cases that must be judged now. A run that skips one of them is no pass."""
        required = set()
        for case in self._results.cases:
            lacked_a_flag = case.status == "inconclusive" and case.needs
            may_have_shown_failure = self._has_unplanned_failure and case.status in JUDGED
            if self._results.fails(case) or lacked_a_flag or may_have_shown_failure:
                required.add(case.id)
        return frozenset(required)

    @cached_property
    def _has_unplanned_failure(self) -> bool:
        """Such a result is no case, and any request of its run may have shown it. So the whole run is repeated."""
        return any(case.is_unplanned and self._results.fails(case) for case in self._results.cases)

    def _needs_repeating(self, case: CaseResult) -> bool:
        gate = self._results.gate
        if gate and case.clause in gate.stale_clauses:
            return True
        if case.status != "skip":
            return case.status == "inconclusive" or self._results.fails(case)
        was_left_by_early_end = self._results.run.ended_early and case.applies and not case.needs
        return was_left_by_early_end or MORE_JOBS in case.needs
