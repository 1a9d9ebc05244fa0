"""Holds a run against its baseline of known bugs, and updates the baseline if the settings ask for that."""

import difflib
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from ..baseline import upstream
from ..baseline.compare import compare
from ..baseline.entries import Entry, Excuses, Exemption
from ..baseline.file import Baseline
from ..baseline.stale import RunEvidence
from ..baseline.update import Update
from ..bugs import Bug, FailedRequest
from ..cases.loader import Catalogue
from ..cases.suites import BUILTIN, bundled_folders
from ..config.settings import same_front
from ..errors import ReportError, UsageError
from ..front.transport import is_loopback
from ..report.found import bugs_in
from ..results import Gate, Results, is_unplanned
from ..support.text import encodable
from ..support.writing import check_writable
from .plan import Plan


class BaselineGate:
    """The baseline that `name` stands for, as it applies to one planned run."""

    def __init__(self, plan: Plan, name: Path) -> None:
        self.write_error: ReportError | None = None
        self._plan = plan
        self._name = name
        self._updates = plan.settings.update_baseline
        self._is_bundled = name == upstream.NAME
        if str(name).startswith(BUILTIN) and not self._is_bundled:
            raise UsageError(f"--baseline {name}: the only bundled baseline is {upstream.NAME}")
        self._baseline = upstream.baseline() if self._is_bundled else Baseline(name, may_be_new=self._updates)
        self._excuses = Excuses(self._baseline.entries)

    def plan_with_reproductions(self) -> Plan:
        """Return the plan with what shows whether each entry of a selected clause is still needed."""
        plan = self._plan.with_example_cases(entry.subject.example for entry in self._baseline.entries)
        for entry in self._baseline.entries:
            if isinstance(entry.subject, Bug):
                try:
                    plan = plan.with_reproduction_of(entry.subject)
                except UsageError as error:
                    raise UsageError(f"{self._name}: in the entry for {entry.name}: {error}") from None
        return plan

    def may_excuse(self, failures: list[FailedRequest]) -> bool:
        """Return False if one of the failures is surely new. The rest is known only when the run is over."""
        return self._updates or all(map(self._excuses.entry_for, failures))

    def check_update(self) -> None:
        """Raise UsageError if the run is to update a baseline that is another front's, or cannot be written."""
        if not self._updates:
            return
        if self._is_bundled:
            raise UsageError(f"--update-baseline: {upstream.NAME} cannot be changed; name a file of your own")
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
        results.run.notes += map(self._plan.redact.own_text, self._notes_on_unknown_ids_in_except())
        found = bugs_in(results, results.run.strict)
        evidence = RunEvidence(results, self._plan.granted)
        stale = self._stale(evidence)
        gate = compare(encodable(str(self._name)), self._baseline.entries, stale, results, found)
        gate.stale_clauses = sorted({self._clause_of(entry) for entry in stale} - {""})
        if not self._updates:
            return gate
        if gate.unfinished or not results.complete:
            why = results.reason or next(iter(gate.unfinished.values()), "-x ended it")
            gate.not_written = f"the run did not judge everything ({why})"
            return gate
        update = Update([entry for entry in self._baseline.entries if entry not in stale], found, evidence)
        target = None if is_loopback(self._plan.settings.url) else self._plan.shown_url  # Local ports come and go.
        try:
            self._baseline.write(update.entries, target)
        except ReportError as error:
            self.write_error = error
            gate.not_written = str(error)
            return gate
        gate = compare(gate.baseline, update.entries, {}, results, found)
        gate.updated = True
        gate.added = {entry.name: entry.title for entry in update.added}
        gate.removed = _removals(stale, update)
        return gate

    def _stale(self, evidence: RunEvidence) -> dict[Entry, str]:
        """Return the entries to remove, each with why."""
        if self._is_bundled:
            return {}  # The user could not remove the entry.
        reasons = {entry: evidence.why_stale(entry) or self._why_missing(entry) for entry in self._baseline.entries}
        return {entry: why for entry, why in reasons.items() if why}

    def _clause_of(self, entry: Entry) -> str:
        case = self._plan.catalogue.cases.get(entry.shown_by)
        return case.clause if case else encodable(entry.subject.clause)

    def _why_missing(self, entry: Entry) -> str:
        """Return why no run could judge this entry, or "" if some run could.

        A team's own rule or case exists only if its file is in this run's --suite.
        """
        subject = entry.subject
        case_id = subject.example or (subject.case if isinstance(subject, Exemption) else "")
        clause_problem = self._why_unknown("rule", subject.clause) if subject.clause else ""
        return clause_problem or (self._why_unknown("case", case_id) if case_id else "")

    def _why_unknown(self, kind: str, name: str) -> str:
        def ids_in(catalogue: Catalogue) -> Collection[str]:
            return catalogue.clauses if kind == "rule" else catalogue.cases

        if is_unplanned(name) or name in ids_in(self._plan.catalogue) or name in ids_in(self._bundled):
            return ""
        why = f"there is no such {kind}"
        if kind == "case" and name in self._plan.catalogue.clauses:
            return f"{why}; for the rule, write `clause:`"
        nearest = difflib.get_close_matches(
            name, [*ids_in(self._plan.catalogue), *ids_in(self._bundled)], n=1, cutoff=0.85
        )
        return f"{why}; did you mean {nearest[0]}?" if nearest else why

    def _notes_on_unknown_ids_in_except(self) -> Iterator[str]:
        for entry in self._baseline.entries:
            for case_id in entry.subject.excepted if isinstance(entry.subject, Exemption) else ():
                if why := self._why_unknown("case", case_id):
                    yield f"The baseline's entry for the {entry.name} has {case_id} in `except`, but {why}"

    @cached_property
    def _bundled(self) -> Catalogue:
        return Catalogue(bundled_folders())


def _removals(stale: dict[Entry, str], update: Update) -> dict[str, str]:
    """Return the entries that an update took out, each with why."""
    removed = {
        old.name: f"its bug is now listed as {new.name}" for old, new in update.replaced.items() if old.name != new.name
    }
    for entry, why in stale.items():
        # The entry's comments leave the file with it, so they are printed too.
        reason = " ".join([entry.reason, *entry.comments, entry.comment_after_reason]).strip()
        removed[entry.name] = f"{why}; its reason was: {reason}" if reason else why
    return removed
