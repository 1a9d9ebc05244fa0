"""The order in which cases are sent: first what costs no job, and last what the budget can spare."""

from dataclasses import dataclass, field

from ..cases.loader import Catalogue
from ..cases.steps import Case
from ..contract import rules
from ..search.planning import first_case_ids, uses_seed


@dataclass
class Order:
    """Each case is in one of these lists. They go in this order, but the two for the backend go beside the others."""

    guarantees: list[Case] = field(default_factory=list)  # The first case of each guarantee.
    for_front: list[Case] = field(default_factory=list)  # The front answers these by itself.
    seeded: list[Case] = field(default_factory=list)  # Their requests come from the seed, and should make no job.
    for_backend: list[Case] = field(default_factory=list)  # These make no job, but wait for --rate.
    # These wait for --rate too. They begin after `for_front`, whose controls would otherwise wait behind them.
    guarantees_for_backend: list[Case] = field(default_factory=list)
    # A front that keeps something of each request shows that best before it has been sent many jobs.
    about_history: list[Case] = field(default_factory=list)
    with_jobs: list[Case] = field(default_factory=list)
    alone: list[Case] = field(default_factory=list)
    seeded_with_workers: list[Case] = field(default_factory=list)
    spare: list[Case] = field(default_factory=list)  # They get the jobs that the others leave.

    @property
    def cases(self) -> list[Case]:
        """The lists above, joined in their order."""
        return [case for cases in vars(self).values() for case in cases]


def order_of(cases: list[Case], catalogue: Catalogue, own_workers: bool) -> Order:
    """Each clause's first case leads, so that a front which serves everything is diagnosed before the budget ends."""
    first_ids = first_case_ids(cases)

    def rank(case: Case) -> tuple[bool, bool]:
        # If the shapes of one case went side by side, each would make a job of the same bug before one had failed.
        goes_after_plain_cases = case.shape != "plain" and not case.jobs
        return case.id not in first_ids, goes_after_plain_cases

    history_clause = catalogue.default_suite.built_in.rules[rules.OWN_REPLY]
    order = Order()
    for case in sorted(cases, key=rank):
        is_guarantee = catalogue.clauses[case.clause].guarantee
        if "spare-jobs" in case.needs and not own_workers:
            order.spare.append(case)
        elif uses_seed(case):
            (order.seeded_with_workers if "own-workers" in case.needs else order.seeded).append(case)
        elif own_workers and case.alone and case.clause == history_clause:
            order.about_history.append(case)
        elif case.alone:
            order.alone.append(case)
        elif case.needs & {"spend", "own-workers"}:
            order.with_jobs.append(case)
        elif case.id in first_ids and is_guarantee:
            order.guarantees.append(case)
        elif case.is_for_backend:
            (order.guarantees_for_backend if is_guarantee else order.for_backend).append(case)
        else:
            order.for_front.append(case)
    order.spare.sort(key=lambda case: (case.shape != "stream", case.jobs))  # Streams take another path most often.
    return order
