"""The order in which cases are sent."""

from dataclasses import dataclass, field
from typing import Self

from ..cases.models import Clause
from ..cases.steps import Case


@dataclass(frozen=True)
class Schedule:
    """Each clause's first case leads, so that a front which serves everything is diagnosed before the budget ends."""

    guarantees: list[Case] = field(default_factory=list)  # The first case of each, sent before anything else.
    unpaced: list[Case] = field(default_factory=list)
    paced: list[Case] = field(default_factory=list)  # A queue of their own, so that their waiting holds up no other.
    spending: list[Case] = field(default_factory=list)
    alone: list[Case] = field(default_factory=list)
    spare: list[Case] = field(default_factory=list)  # For what is left of the budget.

    @classmethod
    def of(cls, cases: list[Case], clauses: dict[str, Clause], own_workers: bool) -> Self:
        plan, seen = cls(), set[str]()
        ranked: list[tuple[int, Case]] = []
        for case in cases:
            if "spare-jobs" in case.needs and not own_workers:
                plan.spare.append(case)
            elif case.alone:
                plan.alone.append(case)
            elif case.needs & {"spend", "own-workers"}:
                plan.spending.append(case)
            elif case.generator:
                ranked.append((3, case))
            elif case.clause not in seen and clauses[case.clause].guarantee:
                plan.guarantees.append(case)
                seen.add(case.clause)
            else:
                # Sent side by side, the shapes of one case would each make a job of the same fault.
                ranked.append((0 if case.clause not in seen else 1 if case.shape == "plain" else 2, case))
                seen.add(case.clause)
        for _, case in sorted(ranked, key=lambda pair: pair[0]):
            (plan.paced if case.is_for_backend or case.generator == "valid-parameters" else plan.unpaced).append(case)
        plan.spare.sort(key=lambda case: (case.shape != "stream", case.jobs))  # Streams take another path most often.
        return plan
