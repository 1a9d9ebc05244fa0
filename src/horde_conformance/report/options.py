"""The table of options: whether each one was only accepted, or was seen to take effect."""

from typing import NamedTuple

from ..results import JUDGED, OptionResult
from .picture import Picture


class OptionRow(NamedTuple):
    option: OptionResult
    tone: str
    verdict: str


def option_rows(picture: Picture) -> list[OptionRow]:
    """Return a row for each option that the run judged."""
    judged = [option for option in picture.results.options if option.accepted in JUDGED or option.honoured in JUDGED]
    return [_row(picture, option) for option in judged]


def _row(picture: Picture, option: OptionResult) -> OptionRow:
    if "fail" in (option.accepted, option.honoured):
        return OptionRow(option, "fail", "fails")
    if option.honoured not in JUDGED:
        return OptionRow(option, "skip", "only accepted")
    rule = picture.rules.get(option.clause)
    if rule and rule.state == "holds":
        return OptionRow(option, "pass", "takes effect")
    return OptionRow(option, "partial", "partly checked")
