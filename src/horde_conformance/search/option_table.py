"""Works out, for each option, with what it was shown to be accepted and with what it was shown to take effect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..cases.loader import Catalogue
from ..cases.steps import Aim, Case
from ..contract.bodies import horde_of, without
from ..contract.endpoints import FRONT
from ..contract.vocabulary import NATIVE_ONLY
from ..report.coverage import shows_whether_rule_holds
from ..results import (
    EXPLORED,
    JUDGED,
    PLAIN,
    SHAPES,
    WORST_FIRST,
    CaseResult,
    CauseResult,
    OptionResult,
    ShapeResult,
    Status,
    worst,
)

_AT_WORKER = "at the worker"
_IN_REPLY = "in the reply"
_IN_ERROR = "in an error"
_PLACES = (_AT_WORKER, _IN_REPLY, _IN_ERROR)  # Where an option's effect was seen, the strongest evidence first.

Rows = Sequence[frozenset[str]]  # Rows of an exploration, each as the factors that it set.


@dataclass(frozen=True)
class _Evidence:
    """What one case showed of one option beside one factor."""

    option: str
    factor: str
    status: Status
    case_id: str
    effect_seen: str = ""  # One of `_PLACES`. It is empty if the case shows only whether the option is accepted.


def option_results(
    catalogue: Catalogue,
    pairs: list[tuple[Case, CaseResult]],
    causes: list[CauseResult],
    rows: Mapping[str, Rows],
    own_workers: bool,
) -> list[OptionResult]:
    """Return a result for each option. `rows` has the rows that held, by the id of their explored case."""
    clause_of: dict[str, str] = {}
    for clause in catalogue.clauses.values():
        clause_of |= dict.fromkeys(clause.honours, clause.id)
    for option in without(catalogue.vocabulary.known, *NATIVE_ONLY):
        clause_of.setdefault(option, catalogue.default_suite.built_in.known_options)

    conditions: dict[str, list[list[str]]] = defaultdict(list)  # By case id: the `when` of each cause that fails it.
    for cause in causes:
        for case_id in cause.cases:
            conditions[case_id].append(cause.when)

    evidence: dict[str, list[_Evidence]] = defaultdict(list)  # By option.
    for case, result in pairs:
        if result.status in JUDGED:
            judged = _JudgedCase(case, result, rows.get(case.id, ()), conditions[case.id])
            for item in (*judged.acceptance(catalogue), *judged.effects(catalogue, own_workers)):
                evidence[item.option].append(item)
    shapes = list(catalogue.default_suite.shapes)
    return [_option_result(option, clause, evidence[option], shapes) for option, clause in clause_of.items()]


@dataclass(frozen=True)
class _JudgedCase:
    """A judged case, with all that is known of where it held and where it failed."""

    case: Case
    result: CaseResult
    rows: Rows
    conditions: list[list[str]]

    def effects(self, catalogue: Catalogue, own_workers: bool) -> Iterator[_Evidence]:
        """Yield what the case shows of the effect of each option that its clause `honours`."""
        if not shows_whether_rule_holds(self.result):
            return
        place = _IN_ERROR
        if self.case.jobs:
            place = _AT_WORKER if own_workers else _IN_REPLY
        for option in catalogue.clauses[self.case.clause].honours:
            for factor, status in self._statuses(option, self.rows, self.conditions):
                yield _Evidence(option, factor, status, self.case.id, place)

    def acceptance(self, catalogue: Catalogue) -> Iterator[_Evidence]:
        """Yield what the case shows of whether options are accepted."""
        if sole_option := _sole_option(self.case):
            for factor, status in self._statuses(sole_option, (), self.conditions):
                yield _Evidence(sole_option, factor, status, self.case.id)
        elif self.case.explore and self.case.clause == catalogue.default_suite.built_in.known_options:
            for option in catalogue.vocabulary.offered:
                rows = [row for row in self.rows if f"horde.{option}" in row]
                conditions = [when for when in self.conditions if f"horde.{option}" in when]
                for factor, status in self._statuses(option, rows, conditions):
                    yield _Evidence(option, factor, status, self.case.id)

    def _statuses(self, option: str, rows: Rows, conditions: list[list[str]]) -> Iterator[tuple[str, Status]]:
        """Yield each factor beside which the case tried the option, with how that ended."""
        itself = f"horde.{option}"
        own_paths = [path for path in self.result.paths if path != EXPLORED] or [PLAIN]
        if self.case.explore:  # The rows that held count, even if others failed the case.
            for factor in sorted(set().union(*rows) - {itself}):
                yield factor, "pass"
            if any(row.isdisjoint(SHAPES) for row in rows):
                yield own_paths[0], "pass"
        elif self.result.status != "fail":
            for factor in own_paths:
                yield factor, self.result.status
        for when in conditions:  # A failure counts against what its cause needs, or else against the case's own paths.
            for factor in [name for name in when if name != itself] or own_paths:
                yield factor, "fail"


def _sole_option(case: Case) -> str | None:
    """Return the option whose acceptance the case checks, if it sends that and nothing else."""
    if len(case.steps) != 1 or case.explore:
        return None
    [step] = case.steps
    options = list(horde_of(step.body))
    if step.aim is not Aim.ACCEPTED or step.endpoint is not FRONT or len(options) != 1:
        return None
    return options[0] if without(step.body or {}, "horde") == step.valid else None


def _option_result(option: str, clause: str, evidence: list[_Evidence], shapes: list[str]) -> OptionResult:
    by_factor: dict[str, list[_Evidence]] = defaultdict(list)
    for item in evidence:
        by_factor[item.factor].append(item)
    overall = _sum_up(evidence)
    return OptionResult(
        name=option,
        accepted=overall.accepted,
        honoured=overall.honoured,
        clause=clause,
        shapes={shape: _sum_up(by_factor[shape]) for shape in shapes},
        beside={factor: _sum_up(its_evidence) for factor, its_evidence in by_factor.items() if factor not in shapes},
    )


def _sum_up(evidence: list[_Evidence]) -> ShapeResult:
    """Return the worst that the evidence shows, with the case that a report should link to."""
    best = min(evidence, key=_failure_then_strongest, default=None)
    return ShapeResult(
        accepted=worst(item.status for item in evidence if not item.effect_seen),
        honoured=worst(item.status for item in evidence if item.effect_seen),
        evidence=best.effect_seen if best else "",
        case=best.case_id if best else "",
    )


def _failure_then_strongest(item: _Evidence) -> tuple[bool, int, int]:
    strength = (*_PLACES, "").index(item.effect_seen)
    return item.status != "fail", strength, WORST_FIRST.index(item.status)
