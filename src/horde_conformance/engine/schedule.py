"""The order in which cases are sent."""

from ..cases.expansion import Case
from ..cases.models import Clause
from .probe import backend_codes

Queue = list[Case]


def waves(cases: list[Case], clauses: dict[str, Clause]) -> list[list[Queue]]:
    """Waves run one after the other, and the queues of a wave side by side.

    Each clause's first case leads, the guarantees' before the others', so that a front which serves everything is
    diagnosed before the job budget ends. Cases that wait for the pacer have their own queue. Jobs come last.
    """
    free = [case for case in cases if "--spend" not in case.needs]
    first: dict[str, Case] = {}
    for case in free:
        if not case.spec.generate:
            first.setdefault(case.clause, case)
    guarantees = [case for case in first.values() if clauses[case.clause].guarantee]
    others = [case for case in first.values() if not clauses[case.clause].guarantee]
    rest = sorted((c for c in free if first.get(c.clause) is not c), key=lambda case: bool(case.spec.generate))
    paced: dict[bool, Queue] = {False: [], True: []}
    for case in others + rest:
        paced[_is_paced(case)].append(case)
    return [[guarantees], list(paced.values()), [[case for case in cases if "--spend" in case.needs]]]


def _is_paced(case: Case) -> bool:
    return case.route == "native" or any(step.stop or backend_codes(step.expect, step.wire) for step in case.steps)
