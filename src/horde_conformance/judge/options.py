"""Notices an option that the front refuses whenever it is sent, as a release that lacks it would."""

from collections.abc import Iterable

from ..contract.bodies import horde_of
from .answer import Answer, Outcome
from .finding import Kind
from .result import TrialResult


class OptionAnswers:
    """Collects which of the offered options the front has accepted, and which it has refused in a valid request."""

    def __init__(self, offered: Iterable[str]) -> None:
        self._offered = set(offered)
        self._accepted: set[str] = set()
        self._refused: set[str] = set()

    def add(self, result: TrialResult) -> None:
        for control in result.controls:
            self._add_answer(control, was_valid=True)
        if result.answer:
            self._add_answer(result.answer, was_valid=result.finding.kind is Kind.WRONGLY_REFUSED)

    def always_refused(self) -> list[str]:
        if not self._accepted:
            return []  # A front that accepts no option at all lacks more than an option.
        return sorted(self._refused - self._accepted)

    def _add_answer(self, answer: Answer, was_valid: bool) -> None:
        options = horde_of(answer.request).keys() & self._offered
        if answer.passed_validation:
            self._accepted |= options
        elif was_valid and answer.outcome is Outcome.REFUSED:
            for name in options:
                is_to_blame = len(options) == 1 or answer.document["param"] == f"horde.{name}"
                if is_to_blame:
                    self._refused.add(name)
