"""How to tell a job guard's answer from other errors. A front may have its own codes, so that is learnt."""

from dataclasses import dataclass, replace
from typing import Self

from ..contract import codes
from ..judge.answer import Answer, Outcome
from ..judge.wording import same_in_every_word, same_kind_of_error, speaks_of_kudos
from .guards import KUDOS_CAP, Guard


@dataclass(frozen=True)
class GuardAnswer:
    """What this front answers when `guard` halts a valid request."""

    guard: Guard
    sample: Answer
    by_wording: bool = False  # The front gives validation errors the same status, code and param as the sample.

    def matches(self, answer: Answer) -> bool:
        if answer.meaning == self.guard.upstream_code:
            return True
        if self.guard.changes_model and answer.meaning == codes.UNKNOWN_MODEL:
            return True
        # A front may give one code to all of the backend's refusals. The cap's is the one that speaks of kudos.
        needs_same_words = self.by_wording or (self.guard is KUDOS_CAP and not speaks_of_kudos(answer))
        compare = same_in_every_word if needs_same_words else same_kind_of_error
        return compare(answer, self.sample)

    def may_be_about_model_id(self, answer: Answer) -> bool:
        """Return whether `answer` may be a refusal of the model id that the guard made up."""
        if not self.guard.changes_model or answer.outcome is not Outcome.REFUSED:
            return False
        return answer.status == self.sample.status or "model" in str(answer.document["param"])

    def told_apart_from(self, validation_errors: list[Answer]) -> Self:
        """Return a copy that goes by the wording, if nothing else tells these errors from the guard's answer."""
        if self.sample.code == self.guard.upstream_code:
            return self
        look_alike = [error for error in validation_errors if self.matches(error)]
        wording_differs = any(not same_in_every_word(error, self.sample) for error in look_alike)
        return replace(self, by_wording=wording_differs)
