"""Holds a run against its baseline of known failures, and updates the baseline if the settings ask for that."""

from functools import cached_property
from pathlib import Path

from .cases.loader import Catalogue
from .cases.suites import bundled_folders
from .config.settings import same_front
from .errors import ReportError, UsageError
from .net.transport import is_loopback
from .plan import Plan
from .report.baseline import Baseline
from .report.writing import check_writable
from .results import Gate, Results, is_unplanned


class BaselineGate:
    """The baseline file at `path`, as it applies to one planned run."""

    def __init__(self, plan: Plan, path: Path) -> None:
        self.write_error: ReportError | None = None
        self._plan = plan
        self._updates = plan.settings.update_baseline
        self._baseline = Baseline(path, may_be_new=self._updates)

    def lists(self, case_id: str) -> bool:
        """Return whether the baseline has this case as a known failure."""
        return case_id in self._baseline.reasons

    def check_update(self) -> None:
        """Raise UsageError if the run is to update a baseline that is another front's, or cannot be written."""
        if not self._updates:
            return
        baseline = self._baseline
        if baseline.target and not same_front(baseline.target, self._plan.shown_url):
            raise UsageError(
                f"--update-baseline: {baseline.path} was written for {baseline.target}; "
                "give this front a baseline of its own, or change `target` in the file if the front has moved"
            )
        file = baseline.real_path if baseline.path.is_symlink() else baseline.path
        check_writable(file.parent)

    def apply(self, results: Results) -> Gate:
        """Update the baseline if the settings ask for that, and return how `results` compare with it."""
        why_not_written = self._update(results) if self._updates else ""
        gate = self._baseline.gate(results, self._may_stay)
        return gate.model_copy(update={"not_written": why_not_written})

    def _update(self, results: Results) -> str:
        """Rewrite the baseline file. Return why it was not written, or an empty string if it was."""
        if not results.complete:
            return f"the run did not judge everything ({results.reason or '-x ended it'})"
        target = None if is_loopback(self._plan.settings.url) else self._plan.shown_url  # Local ports come and go.
        try:
            self._baseline.update(results, self._may_stay, target)
        except ReportError as error:
            self.write_error = error
            return str(error)
        return ""

    def _may_stay(self, case_id: str) -> bool:
        """Return whether an entry may stay in the baseline, because some run could give a result with this id."""
        return case_id in self._plan.catalogue.cases or is_unplanned(case_id) or case_id in self._bundled_ids

    @cached_property
    def _bundled_ids(self) -> set[str]:
        return set(Catalogue(bundled_folders()).cases)
