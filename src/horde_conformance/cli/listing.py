"""What `list` prints: the clauses, on request their cases, and what a run of them costs."""

from collections.abc import Iterator
from dataclasses import replace

from ..cases.models import Clause, Need
from ..cases.needs import flags_for
from ..cases.steps import Case
from ..runner.plan import Plan
from ..search.planning import source_in_words
from ..support.text import count, rough_duration

_ONE_SCREEN = 40  # Lines.


def describe(plan: Plan) -> list[str]:
    """Return a line for each clause, and then the costs. With --verbose, or if they are few, list the cases too."""
    cases_by_clause: dict[str, list[Case]] = {clause_id: [] for clause_id in plan.clauses}
    for case in plan.cases:
        cases_by_clause[case.clause].append(case)
    clauses = [
        (plan.catalogue.clauses[clause_id], cases)
        for clause_id, cases in cases_by_clause.items()
        if cases or plan.decides(clause_id) or _is_unobservable_in_selection(plan, clause_id)
    ]
    in_full = [line for clause, cases in clauses for line in _clause_in_full(clause, cases)]
    if plan.settings.verbose or len(in_full) <= _ONE_SCREEN:
        return [*in_full, *_costs(plan)]
    return [*_one_line_each(clauses), "", *_costs(plan), "Add -v for each rule's text and cases."]


def _is_unobservable_in_selection(plan: Plan, clause_id: str) -> bool:
    """Such a clause has no case, so it is listed beside the rest of its suite."""
    catalogue = plan.catalogue
    suite_is_loaded = catalogue.suite_of[clause_id] in catalogue.whole_suites
    return bool(catalogue.clauses[clause_id].unobservable) and suite_is_loaded and not plan.settings.keyword


def _one_line_each(clauses: list[tuple[Clause, list[Case]]]) -> Iterator[str]:
    id_width = max(len(clause.id) for clause, _ in clauses) + 1
    for clause, cases in clauses:
        size = "" if clause.unobservable else count(len(cases), "case")
        yield f"{clause.id + ':':{id_width}} {size:>9}  {clause.title}{_remark(clause, cases)}"


def _remark(clause: Clause, cases: list[Case]) -> str:
    if clause.unobservable:
        return " (not observable)"
    if clause.guarantee:
        return " (guarantee)"
    cheapest_needs = min((case.needs for case in cases), key=_cost_of_needs, default=frozenset[Need]())
    flags = flags_for(cheapest_needs)
    return f" (needs {' and '.join(flags)})" if flags else ""


def _cost_of_needs(needs: frozenset[Need]) -> tuple[bool, int]:
    return "own-workers" in needs, len(flags_for(needs))


def _clause_in_full(clause: Clause, cases: list[Case]) -> Iterator[str]:
    mark = " (guarantee)" if clause.guarantee else ""
    yield f"{clause.id}: {clause.title}{mark}"
    yield f"  rule    {clause.rule}"
    yield f"  source  {clause.source or 'not stated'}"
    if clause.unobservable:
        yield f"  not observable: {clause.unobservable}"
    else:
        yield f"  {count(len(cases), 'case')}"
    for case in cases:
        notes = "; ".join(_notes(case))
        yield f"    {case.id}  ({notes})" if notes else f"    {case.id}"
    yield ""


def _notes(case: Case) -> list[str]:
    """Return why a case is skipped, or else what it needs and costs."""
    if case.skip:
        return [case.skip]
    notes = []
    flags = flags_for(case.needs)
    if flags:
        notes.append(f"needs {' and '.join(flags)}")
    if source := source_in_words(case):
        notes.append(f"{source}, with a job for each request" if case.jobs else source)
    elif case.jobs:
        notes.append(f"up to {count(case.jobs, 'job')}")
    if "spare-jobs" in case.needs:
        notes.append("as --max-jobs allows")
    return notes


def _costs(plan: Plan) -> Iterator[str]:
    """Yield the cost of the run that the settings describe, and of one with own workers if that sends more."""
    yield f"This run sends {_cost(plan)}."
    with_workers = replace(plan, settings=plan.settings.model_copy(update={"own_workers": True}))
    if not plan.settings.own_workers and len(with_workers.runnable) > len(plan.runnable):
        yield f"With --own-workers it sends {_cost(with_workers)}."


def _cost(plan: Plan) -> str:
    cases = f"{len(plan.runnable):,} of {count(len(plan.cases), 'case')}"
    with_jobs = sum(1 for case in plan.runnable if case.jobs)
    jobs = f"{with_jobs:,} with jobs (--max-jobs {plan.max_jobs})" if with_jobs else "none with a job"
    paced_requests = _distinct_requests_to_backend(plan)
    if not (paced_requests and plan.settings.rate):
        return f"{cases}, {jobs}"
    least_time = rough_duration(paced_requests / plan.settings.rate)
    return f"{cases}, {jobs}. --rate alone requires {least_time}"


def _distinct_requests_to_backend(plan: Plan) -> int:
    """Count those that the cases write out. Equal requests may be sent only once."""
    steps = [step for case in plan.runnable for step in case.steps]
    return len({repr(step.body) for step in steps if step.is_for_backend})
