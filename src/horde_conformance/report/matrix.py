"""The table with a row for each option, and a column for each factor that options were tried with."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..results import PLAIN, SHAPES, OptionResult, ShapeResult, Status
from .failures import Failure
from .picture import Picture
from .rules import Rule

CellOutcome = Literal["fails", "holds", "accepted", "untried"]


class Look(NamedTuple):
    tone: str
    glyph: str
    words: str


# A row's overall outcome is the first of these that any of its cells has.
OUTCOMES: dict[CellOutcome, Look] = {
    "fails": Look("fail", "✕", "fails"),
    "holds": Look("pass", "✓", "takes effect"),
    "accepted": Look("partial", "○", "accepted; no effect was checked"),
    "untried": Look("skip", "·", "not checked"),
}
_CIRCUMSTANCES = (
    *("sender", "headers", "spelling", "path", "pad_to", "gzip", "chunked", "new_connection"),
    *("route", "history", "concurrency", "worker"),
)
_GROUPS = ("Shape", "Request field", "Other option", "Messages", "Other")


@dataclass(frozen=True)
class OptionCell:
    outcome: CellOutcome = "untried"
    case_id: str = ""
    failure: Failure | None = None

    @property
    def look(self) -> Look:
        return OUTCOMES[self.outcome]


@dataclass(frozen=True)
class OptionRow:
    option: str
    rule: Rule | None
    cells: dict[str, OptionCell]  # By factor.
    overall: CellOutcome

    def cell(self, factor: str) -> OptionCell:
        return self.cells.get(factor, OptionCell())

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
    rows: list[OptionRow]
    columns: dict[str, list[str]]  # The factors, under the title of their group.


def matrix_of(picture: Picture) -> Matrix:
    rows = [_row(picture, option) for option in picture.results.options]
    factors = dict.fromkeys([PLAIN, *SHAPES, *sorted(factor for row in rows for factor in row.cells)])
    columns = {group: [factor for factor in factors if _group_of(factor) == group] for group in _GROUPS}
    return Matrix(rows, {group: its_factors for group, its_factors in columns.items() if its_factors})


def column_label(factor: str) -> str:
    return (
        "any"
        if factor == "horde.*"
        else factor.removeprefix("horde.").removeprefix("messages.").removeprefix("headers.")
    )


def _row(picture: Picture, option: OptionResult) -> OptionRow:
    tried = {factor: shown for factor, shown in (option.shapes | option.beside).items() if shown.case}
    cells = {factor: _cell(picture, factor, shown) for factor, shown in tried.items()}
    outcomes = [_outcome(option.accepted, option.honoured), *(cell.outcome for cell in cells.values())]
    return OptionRow(option.name, picture.rules.get(option.clause), cells, overall=min(outcomes, key=_rank))


def _cell(picture: Picture, factor: str, shown: ShapeResult) -> OptionCell:
    outcome = _outcome(shown.accepted, shown.honoured)
    if outcome == "untried":
        return OptionCell()
    failures = picture.failures_by_case.get(shown.case, []) if outcome == "fails" else []
    naming_factor = [failure for failure in failures if failure.cause and factor in failure.cause.when]
    return OptionCell(outcome, shown.case, next(iter(naming_factor or failures), None))


def _outcome(accepted: Status, honoured: Status) -> CellOutcome:
    if "fail" in (accepted, honoured):
        return "fails"
    if honoured in ("pass", "warn"):
        return "holds"
    return "accepted" if accepted in ("pass", "warn") else "untried"


def _rank(outcome: CellOutcome) -> int:
    return list(OUTCOMES).index(outcome)


def _group_of(factor: str) -> str:
    if factor in (PLAIN, *SHAPES):
        return "Shape"
    if factor.startswith("horde."):
        return "Other option"
    if factor.startswith("messages."):
        return "Messages"
    is_no_field = factor in _CIRCUMSTANCES or factor.startswith("headers.")
    return "Other" if is_no_field else "Request field"
