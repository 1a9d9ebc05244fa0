"""Sums the results of cases up: for each clause, for each option, and as the run's verdict."""

from collections import Counter, defaultdict

from ..cases.loader import Catalogue
from ..cases.models import Clause
from ..cases.overlay import horde_of, without
from ..cases.steps import Aim, Case
from ..endpoints import FRONT
from ..judge.causes import Diagnosis
from ..plan import Plan
from ..results import WORST_FIRST, CaseResult, ClauseResult, OptionResult, ShapeResult, Status, Verdict, fails, worst

Pair = tuple[Case, CaseResult]

# Where an option's effect was seen, the strongest first.
_AT_WORKER, _IN_REPLY, _IN_ERROR = _EVIDENCE = ("at the worker", "in the reply", "in an error")


def verdict(results: list[CaseResult], strict: bool, finished: bool) -> Verdict:
    if any(fails(result.status, strict) for result in results):
        return "nonconformant"
    all_judged_hold = worst(result.status for result in results) in ("pass", "warn")
    return "conformant" if finished and all_judged_hold else "inconclusive"


def clause_results(plan: Plan, pairs: list[Pair]) -> tuple[list[ClauseResult], list[ClauseResult]]:
    """Return the results of the clauses that had a selected case, and of those that had none."""
    by_clause: dict[str, list[Pair]] = defaultdict(list)
    for case, result in pairs:
        by_clause[case.clause].append((case, result))
    left_out = Counter(case.clause for case in plan.left_out)
    if not plan.settings.examples:
        left_out.update(case.clause for case in plan.cases if case.is_drawn)

    checked: list[ClauseResult] = []
    unchecked: list[ClauseResult] = []
    for clause in plan.catalogue.clauses.values():
        clause_result = _clause_result(plan, clause, by_clause[clause.id], left_out[clause.id])
        if by_clause[clause.id]:
            checked.append(clause_result)
        else:
            unchecked.append(clause_result)
    return checked, unchecked


def option_results(
    catalogue: Catalogue, pairs: list[Pair], own_workers: bool, diagnoses: list[Diagnosis]
) -> list[OptionResult]:
    """An option is shown accepted by the cases that send it alone, and honoured by the clause that `honours` it."""
    accepting: dict[str, list[Pair]] = defaultdict(list)
    honouring: dict[str, list[Pair]] = defaultdict(list)
    for case, result in pairs:
        if option := _sole_option(case):
            accepting[option].append((case, result))
        if case.shows in (None, "honoured"):
            for option in catalogue.clauses[case.clause].honours:
                honouring[option].append((case, result))

    clause_of: dict[str, str] = {}
    for clause in catalogue.clauses.values():
        clause_of |= dict.fromkeys(clause.honours, clause.id)
    for option in catalogue.vocabulary.declared:
        clause_of.setdefault(option, catalogue.default_suite.built_in.known_options)

    results = []
    for option, clause_id in clause_of.items():
        shapes = {
            shape: _shape_result(
                _in_shape(shape, accepting[option], catalogue, diagnoses),
                _in_shape(shape, honouring[option], catalogue, diagnoses),
                own_workers,
            )
            for shape in catalogue.default_suite.shapes
        }
        accepted = _worst_status(accepting[option])
        honoured = _worst_status(honouring[option])
        results.append(OptionResult(name=option, accepted=accepted, honoured=honoured, clause=clause_id, shapes=shapes))
    return results


def _clause_result(plan: Plan, clause: Clause, pairs: list[Pair], left_out: int) -> ClauseResult:
    catalogue, mask = plan.catalogue, plan.redact.own_text
    suite = catalogue.suites.get(catalogue.suite_of[clause.id])
    status = _worst_status(pairs)
    if pairs:
        reason = next(result.reason for _, result in pairs if result.status == status)
    elif clause.unobservable:
        reason = f"Not observable. {mask(clause.unobservable)}"
    else:
        reason = "not selected"
    # If all the cases that were judged show less than the clause claims, the clause says so too.
    shown = {case.shows or clause.shows for case, result in pairs if result.status != "skip"}
    shows = shown.pop() if len(shown) == 1 else clause.shows
    suite_ran_in_part = suite is not None and suite.name not in catalogue.whole_suites
    return ClauseResult(
        id=mask(clause.id),
        title=mask(clause.title),
        rule=mask(clause.rule),
        source=mask(clause.source),
        status=status,
        guarantee=clause.guarantee,
        shows=shows or "",
        reason=reason,
        suite=mask(suite.title) if suite else "Your own clauses",
        left_out=left_out,
        partial=left_out > 0 or suite_ran_in_part,
    )


def _in_shape(shape: str, pairs: list[Pair], catalogue: Catalogue, diagnoses: list[Diagnosis]) -> list[Pair]:
    """Return the cases that say something of this shape. An explored case has a factor for each shape."""
    other_shapes = catalogue.default_suite.shapes.keys() - {shape}

    def applies(case: Case, result: CaseResult) -> bool:
        if result.explored is None:
            return case.shape == shape
        return shape == "plain" or shape in result.explored.factors or fails_here(case)

    def fails_here(case: Case) -> bool:
        return any(each.case_id == case.id and other_shapes.isdisjoint(each.when) for each in diagnoses)

    def in_this_shape(case: Case, result: CaseResult) -> CaseResult:
        failed_only_in_others = result.explored and result.status == "fail" and not fails_here(case)
        return result.model_copy(update={"status": "pass"}) if failed_only_in_others else result

    return [(case, in_this_shape(case, result)) for case, result in pairs if applies(case, result)]


def _shape_result(accepting: list[Pair], honouring: list[Pair], own_workers: bool) -> ShapeResult:
    """Return what was shown of one option in one shape, with the case that a report should link to."""
    judged = [(case, result) for case, result in honouring if result.status != "skip"]

    def worst_then_strongest(pair: Pair) -> tuple[int, int]:
        case, result = pair
        return WORST_FIRST.index(result.status), _EVIDENCE.index(_evidence(case, own_workers))

    linked_case = ""
    evidence = ""
    if judged or accepting:
        case, result = min(judged or accepting, key=worst_then_strongest)
        linked_case = result.id
        evidence = _evidence(case, own_workers) if judged else ""
    return ShapeResult(
        accepted=_worst_status(accepting), honoured=_worst_status(honouring), evidence=evidence, case=linked_case
    )


def _evidence(case: Case, own_workers: bool) -> str:
    if not case.jobs:
        return _IN_ERROR
    return _AT_WORKER if own_workers else _IN_REPLY


def _worst_status(pairs: list[Pair]) -> Status:
    return worst(result.status for _, result in pairs)


def _sole_option(case: Case) -> str | None:
    """Return the option whose acceptance the case checks, if it sends that and nothing else."""
    if len(case.steps) != 1 or case.explore:
        return None
    [step] = case.steps
    options = list(horde_of(step.body))
    if step.aim is not Aim.ACCEPTED or step.endpoint is not FRONT or len(options) != 1:
        return None
    return options[0] if without(step.body or {}, "horde") == step.valid else None
