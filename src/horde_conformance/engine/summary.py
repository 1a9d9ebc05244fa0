"""From the results of cases to those of clauses and options, and the verdict."""

from collections import Counter, defaultdict

from ..cases.loader import Catalogue
from ..cases.overlay import horde_of, without
from ..cases.steps import Aim, Case
from ..endpoints import FRONT
from ..plan import Plan
from ..results import WORST_FIRST, CaseResult, ClauseResult, OptionResult, ShapeResult, Status, Verdict, fails, worst

Pairs = list[tuple[Case, CaseResult]]

# How an effect was seen, the strongest first.
_EVIDENCE = ("at the worker", "in the reply", "in an error")


def clause_results(plan: Plan, pairs: Pairs) -> tuple[list[ClauseResult], list[ClauseResult]]:
    """The clauses that had a selected case, and those that had none."""
    by_clause: dict[str, Pairs] = defaultdict(list)
    for pair in pairs:
        by_clause[pair[0].clause].append(pair)
    catalogue, text = plan.catalogue, plan.redact.own_text
    missed = Counter(
        case.clause for case in (*plan.left_out, *(c for c in plan.cases if c.generator and not plan.settings.examples))
    )
    checked: list[ClauseResult] = []
    unchecked: list[ClauseResult] = []
    for clause in catalogue.clauses.values():
        own, suite = by_clause[clause.id], catalogue.suites.get(catalogue.suite_of[clause.id])
        status = _worst(own)
        absent = f"Not observable. {text(clause.unobservable)}" if clause.unobservable else "not selected"
        shown = {case.shows or clause.shows for case, result in own if result.status != "skip"}
        result = ClauseResult(
            **{name: text(getattr(clause, name)) for name in ("id", "title", "rule", "source")},
            status=status,
            guarantee=clause.guarantee,
            shows=(shown.pop() if len(shown) == 1 else clause.shows) or "",
            reason=next((result.reason for _, result in own if result.status == status), absent),
            suite=text(suite.title) if suite else "Your own clauses",
            left_out=missed[clause.id],
            partial=bool(missed[clause.id] or (suite and suite.name not in catalogue.whole_suites)),
        )
        (checked if own else unchecked).append(result)
    return checked, unchecked


def option_results(catalogue: Catalogue, pairs: Pairs, own_workers: bool) -> list[OptionResult]:
    """An option is accepted by the cases that send it alone, and honoured by those of the clause that says so."""
    accepting: dict[str, Pairs] = defaultdict(list)
    honouring: dict[str, Pairs] = defaultdict(list)
    for case, result in pairs:
        if name := _sole_option(case):
            accepting[name].append((case, result))
        for name in catalogue.clauses[case.clause].honours if case.shows in (None, "honoured") else ():
            honouring[name].append((case, result))

    def in_shape(name: str, shape: str) -> ShapeResult:
        accepted, honoured = (
            [pair for pair in each[name] if pair[0].shape == shape] for each in (accepting, honouring)
        )
        judged = sorted((pair for pair in honoured if pair[1].status != "skip"), key=rank)
        telling = [result.id for _, result in (judged or sorted(accepted, key=rank))]
        evidence = _EVIDENCE[rank(judged[0])[1]] if judged else ""
        return ShapeResult(
            accepted=_worst(accepted), honoured=_worst(honoured), evidence=evidence, case="".join(telling[:1])
        )

    def rank(pair: tuple[Case, CaseResult]) -> tuple[int, int]:
        case, result = pair
        return WORST_FIRST.index(result.status), 2 if not case.jobs else 0 if own_workers else 1

    clause_of = {name: clause.id for clause in catalogue.clauses.values() for name in clause.honours}
    return [
        OptionResult(
            name=name,
            accepted=_worst(accepting[name]),
            honoured=_worst(honouring[name]),
            clause=clause_of.get(name, "options-accepted"),
            shapes={shape: in_shape(name, shape) for shape in catalogue.default.shapes},
        )
        for name in dict.fromkeys([*clause_of, *catalogue.vocabulary.declared])
    ]


def _worst(pairs: Pairs) -> Status:
    return worst(result.status for _, result in pairs)


def _sole_option(case: Case) -> str | None:
    """The option whose acceptance the case checks, if it sends that and nothing else."""
    match case.steps:
        case [step] if step.aim is Aim.ACCEPTED and step.endpoint is FRONT and len(horde_of(step.body)) == 1:
            return next(iter(horde_of(step.body))) if without(step.body or {}, "horde") == step.valid else None
    return None


def verdict(cases: list[CaseResult], strict: bool, finished: bool) -> Verdict:
    if any(fails(case.status, strict) for case in cases):
        return "nonconformant"
    return "conformant" if finished and worst(case.status for case in cases) in ("pass", "warn") else "inconclusive"
