"""Holds a run against its baseline of known failures, and updates the baseline if the settings ask for that."""

import difflib
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from ..cases.loader import Catalogue
from ..cases.suites import BUILTIN, bundled_folders
from ..config.settings import same_front
from ..errors import ReportError, UsageError
from ..known_failures import EntryKey, KnownFailures
from ..net.transport import is_loopback
from ..plan import Plan
from ..report.writing import check_writable
from ..results import CaseResult, Gate, Results, is_unplanned
from ..text import encodable
from . import upstream
from .baseline_file import Baseline
from .stale import stale_entries
from .update import Update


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

    @property
    def entries(self) -> KnownFailures:
        return self._baseline.entries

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
        results.run.notes += map(self._plan.redact.own_text, self._notes_on_exceptions())
        if not self._updates:
            return self._compare(results)
        if not results.complete:
            why = f"the run did not judge everything ({results.reason or '-x ended it'})"
            return self._compare(results).model_copy(update={"not_written": why})
        try:
            removed = self._update(results)
        except ReportError as error:
            self.write_error = error
            return self._compare(results).model_copy(update={"not_written": str(error)})
        return self._compare(results).model_copy(update={"updated": True, "removed": removed})

    def _compare(self, results: Results) -> Gate:
        failing = [case for case in results.cases if results.fails(case)]
        new = [case for case in failing if not self.entries.is_excused(case)]
        return Gate(
            baseline=encodable(str(self._name)),
            known=self._reasons_of_excused(failing),
            new=[case.id for case in new],
            changed=self._changes_in(new),
            stale={str(key): why for key, why in self._stale(results).items()},
            entries=len(self.entries),
            clause_entries=sum(key.kind == "clause" for key in self.entries),
        )

    def _reasons_of_excused(self, failing: list[CaseResult]) -> dict[str, str]:
        reasons = {}
        for case in failing:
            entry = self.entries.entry_for(case.id, case.clause)
            if entry and entry.excuses(case.fails_as):
                reasons[case.id] = entry.reason
        return reasons

    def _changes_in(self, new_failures: list[CaseResult]) -> dict[str, str]:
        """Return those of the new failures that have an entry, each with how it differs from that."""
        changes = {}
        for case in new_failures:
            if entry := self.entries.entry_for(case.id, case.clause):
                changes[case.id] = f"listed as {', '.join(entry.fails)}, but now {', '.join(case.fails_as)}"
        return changes

    def _stale(self, results: Results) -> dict[EntryKey, str]:
        if self._is_bundled:
            return {}  # The user could not remove the entry.
        return stale_entries(self.entries, results, self._why_missing)

    def _update(self, results: Results) -> dict[str, str]:
        """Rewrite the baseline file. Return the entries that were removed, each with why."""
        before = self.entries
        stale = self._stale(results)
        update = Update(before, results, stale)
        target = None if is_loopback(self._plan.settings.url) else self._plan.shown_url  # Local ports come and go.
        self._baseline.write(update.entries, update.merged_into, target)

        removed = {str(old): f"the entry for the {new} covers it" for old, new in update.merged_into.items()}
        for key, why in stale.items():
            # The entry's comments leave the file with it, so they are printed too.
            reason = " ".join([before[key].reason, *self._baseline.comments_of(key)]).strip()
            removed[str(key)] = f"{why}; its reason was: {reason}" if reason else why
        return removed

    def _why_missing(self, key: EntryKey) -> str:
        """Return why no run could give a result for this entry, or "" if some run could."""
        if self._exists(key):
            return ""
        why = f"there is no such {key.kind}"
        if key.kind == "case" and key.id in self._plan.catalogue.clauses:
            return f"{why}; for the clause, write `clause:`"
        ids = [*_ids_like(key, self._plan.catalogue), *_ids_like(key, self._bundled)]
        nearest = difflib.get_close_matches(key.id, ids, n=1, cutoff=0.85)
        return f"{why}; did you mean {nearest[0]}?" if nearest else why

    def _exists(self, key: EntryKey) -> bool:
        if key.kind == "case" and is_unplanned(key.id):
            return True
        return key.id in _ids_like(key, self._plan.catalogue) or key.id in _ids_like(key, self._bundled)

    def _notes_on_exceptions(self) -> Iterator[str]:
        for key, entry in self.entries.items():
            for case_id in entry.excepted:
                if why := self._why_missing(EntryKey("case", case_id)):
                    yield f"The baseline's entry for the {key} has {case_id} in `except`, but {why}"

    @cached_property
    def _bundled(self) -> Catalogue:
        return Catalogue(bundled_folders())


def _ids_like(key: EntryKey, catalogue: Catalogue) -> Collection[str]:
    """Return the ids of the catalogue's clauses or of its cases, whichever the entry is for."""
    return catalogue.clauses if key.kind == "clause" else catalogue.cases
