"""Keeps a bug that the baseline lists from slowing every run.

A request that the front fails to refuse goes on to the backend, and so waits for --rate. A few such failures show that
the bug is still there, and how it fails. The other listed cases of its clause are then skipped.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from ..cases.steps import Case
from ..horde.base_control import BaseControl
from ..judge.failure_modes import failure_modes
from ..judge.finding import Finding
from ..judge.result import StepResult
from ..known_failures import KnownFailures
from ..plan import Plan
from ..text import count

SAMPLES = 4  # Slow known failures for each clause. No two are variants of one written case.

_SKIP = Finding("skip", "the baseline lists it, and similar cases have failed as listed")


class Sampling:
    def __init__(self, plan: Plan, known: KnownFailures, base: BaseControl) -> None:
        settings = plan.settings
        must_send_all = settings.update_baseline or settings.last_failed
        self._known = KnownFailures() if must_send_all or not settings.rate else known
        self._clauses_with_bugs = {case.clause for case in plan.runnable if self.is_listed(case)}
        # By clause: the file and line of each written case that has failed slowly. Its variants share these.
        self._samples = defaultdict[str, set[tuple[Path, int]]](set)
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._last_case_held: dict[str, bool] = {}  # By clause.
        self._base = base
        self._skipped = 0

    def is_listed(self, case: Case) -> bool:
        """Return whether the baseline has an entry for the case. In a run that must send every case, none has."""
        return self._known.entry_for(case.id, case.clause) is not None

    def turn(self, case: Case) -> AbstractAsyncContextManager[object]:
        """Let the cases of a clause with a known bug go one at a time, so that each knows how the last one ended."""
        return self._turns[case.clause] if self._takes_turns(case) else nullcontext()

    def skip_for(self, case: Case) -> StepResult | None:
        samples = self._samples[case.clause]
        wanted = 1 if case.is_drawn else SAMPLES  # A generated or explored case would meet the bug many times.
        has_enough = len(samples) >= wanted or (case.path, case.line) in samples
        if not (has_enough and self._may_skip(case)):
            return None
        self._skipped += 1
        return StepResult(_SKIP)

    def record(self, case: Case, result: StepResult) -> None:
        self._last_case_held[case.clause] = result.holds
        if self.is_slow_known_failure(case, result):
            self._samples[case.clause].add((case.path, case.line))

    def may_go_unpaced(self, case: Case) -> bool:
        """Return whether the clause's last case passed, so that this one will probably be refused by the front too.

        That is safe only where the cases take turns, since then at most one gets through unpaced.
        """
        return self._takes_turns(case) and self._last_case_held.get(case.clause, False)

    def is_slow_known_failure(self, case: Case, result: StepResult) -> bool:
        """Return whether the case failed as the baseline says, with a request that the front let through."""
        entry = self._known.entry_for(case.id, case.clause)
        if entry is None or not self._takes_turns(case):
            return False
        fails_as_listed = result.finding.status == "fail" and entry.excuses(failure_modes([result.finding]))
        return fails_as_listed and result.observation is not None and result.observation.reached_backend

    def notes(self) -> Iterator[str]:
        if self._skipped:
            yield (
                f"The run skipped {count(self._skipped, 'case')} that the baseline lists, since a known bug makes "
                "their requests wait for --rate. A run without --baseline sends them, and so does --update-baseline."
            )

    def _may_skip(self, case: Case) -> bool:
        return self.is_listed(case) and self._takes_turns(case)

    def _takes_turns(self, case: Case) -> bool:
        """Return whether the case is in a clause with a known bug, and that bug could slow it.

        A case that is meant to reach the backend takes no longer when it fails. And without the kudos cap, `Rationing`
        chooses the cases, which must be the same as when the baseline was written.
        """
        return case.clause in self._clauses_with_bugs and not case.is_for_backend and self._base.is_capped
