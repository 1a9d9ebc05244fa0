"""The table of options by what each was tried with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..results import PLAIN, SHAPES, OptionResult, ShapeResult, Status
from .failures import Failure
from .picture import Picture
from .rules import Rule

Outcome = Literal["fails", "holds", "accepted", "untried"]


class Look(NamedTuple):
    tone: str
    glyph: str
    words: str


# Where runs differ, the first of these outcomes counts.
OUTCOMES: dict[Outcome, Look] = {
    "fails": Look("fail", "✕", "fails"),
    "holds": Look("pass", "✓", "takes effect"),
    "accepted": Look("partial", "○", "accepted; no effect was checked"),
    "untried": Look("skip", "·", "not checked"),
}
_CIRCUMSTANCES = ("sender", "headers", "spelling", "route", "history", "concurrency", "worker")
_GROUPS = ("Shape", "Request field", "Other option", "Messages", "Other")


@dataclass(frozen=True)
class Cell:
    outcome: Outcome = "untried"
    case_id: str = ""
    failure: Failure | None = None

    @property
    def look(self) -> Look:
        return OUTCOMES[self.outcome]


@dataclass(frozen=True)
class Row:
    option: str
    rule: Rule | None
    cells: dict[str, Cell]  # By factor.
    overall: Outcome

    def cell(self, factor: str) -> Cell:
        return self.cells.get(factor, Cell())

    @property
    def verdict(self) -> tuple[str, str]:
        """A tone, and the words for the whole row. It is green only if the option's rule holds in full."""
        if self.overall == "holds" and not (self.rule and self.rule.state == "holds"):
            return "partial", "partly checked"
        if self.overall == "accepted":
            return "skip", "only accepted"
        return OUTCOMES[self.overall].tone, OUTCOMES[self.overall].words


@dataclass(frozen=True)
class Matrix:
    rows: list[Row]
    columns: dict[str, list[str]]  # The factors, under the title of their group.


def matrix_of(picture: Picture) -> Matrix:
    rows = [_row(picture, option) for option in picture.results.options]
    factors = dict.fromkeys([PLAIN, *SHAPES, *sorted(factor for row in rows for factor in row.cells)])
    columns = {group: [factor for factor in factors if _group_of(factor) == group] for group in _GROUPS}
    return Matrix(rows, {group: its_factors for group, its_factors in columns.items() if its_factors})


def column_label(factor: str) -> str:
    return "any" if factor == "horde.*" else factor.removeprefix("horde.").removeprefix("messages.")


def _row(picture: Picture, option: OptionResult) -> Row:
    cells: dict[str, Cell] = {}
    for factor, shown in _standing_results(picture, option.name):
        cell = _cell(picture, factor, shown)
        if factor not in cells or _rank(cell.outcome) < _rank(cells[factor].outcome):
            cells[factor] = cell
    cells |= dict(_open_failures(picture, option))
    outcomes = [_outcome(option.accepted, option.honoured), *(cell.outcome for cell in cells.values())]
    return Row(option.name, picture.rules.get(option.clause), cells, overall=min(outcomes, key=_rank))


def _standing_results(picture: Picture, name: str) -> Iterator[tuple[str, ShapeResult]]:
    """Yield what each run showed of the option beside each factor, if the case that showed it still stands."""
    for run in picture.runs:
        for option in run.options:
            if option.name != name:
                continue
            for factor, shown in (option.shapes | option.beside).items():
                entry = picture.entries.get(shown.case)
                if entry and entry.source is run:
                    yield factor, shown


def _open_failures(picture: Picture, option: OptionResult) -> Iterator[tuple[str, Cell]]:
    """Yield a cell for each earlier failure of the option's effect. A later pass of another case must not hide it."""
    rule = picture.rules.get(option.clause)
    if rule is None or rule.clause.shows == "accepted":  # That rule is about all the options together.
        return
    for entry in rule.entries:
        if entry.is_earlier and entry.case.status == "fail":
            for failure in picture.failures_by_case[entry.case.id]:
                conditions = failure.cause.when if failure.cause else []
                shapes = [path for path in entry.case.paths if path in SHAPES] or [PLAIN]
                for factor in conditions or shapes:
                    yield factor, Cell("fails", entry.case.id, failure)


def _cell(picture: Picture, factor: str, shown: ShapeResult) -> Cell:
    outcome = _outcome(shown.accepted, shown.honoured)
    if outcome == "untried":
        return Cell()
    failures = picture.failures_by_case.get(shown.case, []) if outcome == "fails" else []
    naming_factor = [failure for failure in failures if failure.cause and factor in failure.cause.when]
    return Cell(outcome, shown.case, next(iter(naming_factor or failures), None))


def _outcome(accepted: Status, honoured: Status) -> Outcome:
    if "fail" in (accepted, honoured):
        return "fails"
    if honoured in ("pass", "warn"):
        return "holds"
    return "accepted" if accepted in ("pass", "warn") else "untried"


def _rank(outcome: Outcome) -> int:
    return list(OUTCOMES).index(outcome)


def _group_of(factor: str) -> str:
    if factor in (PLAIN, *SHAPES):
        return "Shape"
    if factor.startswith("horde."):
        return "Other option"
    if factor.startswith("messages."):
        return "Messages"
    return "Other" if factor in _CIRCUMSTANCES else "Request field"
