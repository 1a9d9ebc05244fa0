"""The order in which cases are sent: first what costs no job, and last what the budget can spare."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ..cases.loader import Catalogue
from ..cases.steps import Case


class Chore(Enum):
    """Work that has a place in the order, and is no case."""

    BASE_CONTROL = auto()
    PREPARE_WORKERS = auto()
    LOOK_FOR_NEW_OPTIONS = auto()


class Takes(Enum):
    """Which of a phase's cases are sent. That can depend on what the run has learnt by then."""

    ALL = auto()
    THOSE_WITHOUT_JOB = auto()  # A case that may cost a job on this front is postponed.
    THOSE_POSTPONED = auto()
    THOSE_WITHIN_BUDGET = auto()  # The others are skipped.


@dataclass(frozen=True)
class Phase:
    """A phase begins when the one before it has ended. Its queues run side by side."""

    queues: list[Sequence[Case | Chore]]
    takes: Takes = Takes.ALL
    one_at_a_time: bool = False  # Otherwise `--concurrency` cases of each queue run at once.


def phases(cases: list[Case], catalogue: Catalogue, own_workers: bool) -> list[Phase]:
    """Return the phases of a run. Every case is in one, or in two if it may be postponed."""
    spare: list[Case] = []
    alone: list[Case] = []
    explored: list[Case] = []
    with_jobs: list[Case] = []
    without_jobs: list[Case] = []
    for case in cases:
        if "spare-jobs" in case.needs and not own_workers:
            spare.append(case)
        elif case.explore and "own-workers" in case.needs:
            explored.append(case)
        elif case.alone:
            alone.append(case)
        elif case.needs & {"spend", "own-workers"}:
            with_jobs.append(case)
        else:
            without_jobs.append(case)

    first_cases, other_cases = _split_off_first_cases(without_jobs)
    guarantees = [case for case in first_cases if catalogue.clauses[case.clause].guarantee]
    rest = [case for case in first_cases if not catalogue.clauses[case.clause].guarantee] + other_cases
    # Paced cases have a queue of their own, so that their waiting holds up no other.
    paced = [case for case in rest if _is_paced(case)]
    unpaced = [case for case in rest if not _is_paced(case)]

    chores = [Chore.PREPARE_WORKERS]
    if any(case.clause == catalogue.default_suite.built_in.known_options for case in cases):
        chores.append(Chore.LOOK_FOR_NEW_OPTIONS)
    spare.sort(key=lambda case: (case.shape != "stream", case.jobs))  # Streams take another path most often.

    return [
        Phase([[*guarantees, Chore.BASE_CONTROL]]),
        Phase([*([chore] for chore in chores), unpaced, paced], Takes.THOSE_WITHOUT_JOB),
        Phase([rest], Takes.THOSE_POSTPONED),
        Phase([with_jobs]),
        Phase([alone], one_at_a_time=True),
        Phase([explored], one_at_a_time=True),  # Each sends several of its rows at once.
        Phase([spare], Takes.THOSE_WITHIN_BUDGET, one_at_a_time=True),
    ]


def _split_off_first_cases(cases: list[Case]) -> tuple[list[Case], list[Case]]:
    """Return each clause's first written case, and then the others in the order to send them.

    The first cases lead, so that a front which serves everything is diagnosed before the budget ends. Plain shapes
    come before the others: sent side by side, the shapes of one case would each make a job of the same fault.
    """
    first_of_clause: dict[str, Case] = {}
    plain: list[Case] = []
    shaped: list[Case] = []
    generated: list[Case] = []
    for case in cases:
        if case.is_drawn:
            generated.append(case)
        elif case.clause not in first_of_clause:
            first_of_clause[case.clause] = case
        elif case.shape == "plain":
            plain.append(case)
        else:
            shaped.append(case)
    return list(first_of_clause.values()), plain + shaped + generated


def _is_paced(case: Case) -> bool:
    return case.is_for_backend or case.generator == "valid-parameters"
