"""What a front's answers show about a job guard. `horde.guards` says what a guard is."""

import re
from dataclasses import dataclass, replace

from ..contract import codes
from ..contract.paths import value_at
from ..judge.answer import Answer, Outcome


@dataclass(frozen=True)
class Calibration:
    """How this front answers one job guard. A front may have its own codes, so that is learnt and not assumed."""

    upstream_code: str
    changes_model: bool
    answer: Answer
    by_wording: bool = False  # The front gives validation errors the same status, code and param as this answer.

    def halted(self, answer: Answer) -> bool:
        """Return whether `answer` is the front's answer to the guard, and so to a request that was valid."""
        if answer.code == self.upstream_code:
            return True
        if self.changes_model and answer.code == codes.UNKNOWN_MODEL:
            return True
        if self.by_wording:
            return same_in_every_word(answer, self.answer)
        return _signature(answer) == _signature(self.answer)

    def may_have_caused(self, answer: Answer) -> bool:
        """Return whether this refusal may be a complaint about the model id that the guard made up."""
        if not self.changes_model or answer.outcome is not Outcome.REFUSED:
            return False
        return answer.status == self.answer.status or "model" in str(answer.document["param"])

    def told_apart_from(self, validation_errors: list[Answer]) -> "Calibration":
        """Return a calibration that goes by the wording, if nothing else tells these errors from the guard's answer."""
        if self.answer.code == self.upstream_code:
            return self
        look_alike = [error for error in validation_errors if self.halted(error)]
        wording_differs = any(not same_in_every_word(error, self.answer) for error in look_alike)
        return replace(self, by_wording=wording_differs)


def same_in_every_word(answer: Answer, other: Answer) -> bool:
    """Compare by status, code, param and message."""
    return _signature(answer) == _signature(other) and _wording(answer) == _wording(other)


def same_status_and_code(answer: Answer, other: Answer) -> bool:
    """Compare by status and code alone. The param may differ, as `model` does from `models[0]`."""
    return answer.status == other.status and answer.document["code"] == other.document["code"]


def is_refusal_in_own_words(answer: Answer) -> bool:
    """Return whether the front refused with an error of its own: no gateway's page, and no code of the backend's."""
    if answer.is_page or answer.code in codes.BACKEND:
        return False
    return answer.outcome is Outcome.REFUSED


def may_be_renamed_backend_error(answer: Answer) -> bool:
    """Return whether this is a refusal with a code that upstream does not have."""
    if answer.outcome is not Outcome.REFUSED or answer.post_validation_code:
        return False
    return answer.code not in codes.VALIDATION | codes.BACKEND


def why_base_is_not_accepted(answer: Answer, model: str) -> str:
    summary = answer.summary
    if answer.code == codes.UNKNOWN_MODEL:
        return f"the model {model} is unknown to the backend ({summary})"
    if answer.code == codes.NO_WORKER:
        return f"the model {model} has no online worker ({summary}); --own-workers needs none"
    if answer.is_page and answer.outcome is Outcome.REFUSED:
        return f"a gateway answers with its own page in place of the front's errors; turn that off ({summary})"
    return answer.problem or f"a plain, valid request is not accepted ({summary})"


def _signature(answer: Answer) -> tuple[object, ...]:
    return answer.status, answer.document["code"], answer.document["param"]


def _wording(answer: Answer) -> list[str]:
    """Return the words of the message, without the model, ids and amounts, which vary between requests."""
    model = str(value_at(answer.document, "request.model"))
    words = answer.summary[:1000].replace(model, "").split()
    return [word for word in words if not re.search(r"\d", word)]
