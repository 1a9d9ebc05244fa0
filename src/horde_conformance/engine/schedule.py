"""The order in which cases are sent."""

from dataclasses import dataclass
from typing import Self

from ..cases.expansion import Case
from ..cases.models import Clause
from .probe import backend_codes


@dataclass(frozen=True)
class Schedule:
    """Each clause's first case leads, so that a front which serves everything is diagnosed before the budget ends."""

    guarantees: list[Case]  # The first case of each, sent before anything else.
    unpaced: list[Case]
    paced: list[Case]  # A queue of their own, so that their waiting holds up no other case.
    spending: list[Case]

    @classmethod
    def of(cls, cases: list[Case], clauses: dict[str, Clause]) -> Self:
        plan, seen = cls([], [], [], []), set[str]()
        ranked = []
        for case in cases:
            if "--spend" in case.needs:
                plan.spending.append(case)
            elif case.spec.generate:
                ranked.append((2, case))
            elif case.clause not in seen and clauses[case.clause].guarantee:
                plan.guarantees.append(case)
                seen.add(case.clause)
            else:
                ranked.append((int(case.clause in seen), case))
                seen.add(case.clause)
        for _, case in sorted(ranked, key=lambda pair: pair[0]):
            (plan.paced if _is_paced(case) else plan.unpaced).append(case)
        return plan


def _is_paced(case: Case) -> bool:
    return case.route == "native" or any(step.stop or backend_codes(step.expect, step.wire) for step in case.steps)
