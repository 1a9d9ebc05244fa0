"""What a front's answers show about a job guard. `horde.guards` says what a guard is."""

import re
from dataclasses import dataclass, replace

from ..contract import codes
from ..contract.paths import value_at
from ..judge.answer import Observation, Outcome


@dataclass(frozen=True)
class Calibration:
    """How this front answers one job guard. A front may have its own codes, so that is learnt and not assumed."""

    upstream_code: str
    changes_model: bool
    answer: Observation
    by_wording: bool = False  # The front gives validation errors the same status, code and param as this answer.

    def halted(self, observation: Observation) -> bool:
        """Return whether `observation` is the front's answer to the guard, and so to a request that was valid."""
        if observation.code == self.upstream_code:
            return True
        if self.changes_model and observation.code == codes.UNKNOWN_MODEL:
            return True
        if self.by_wording:
            return same_in_every_word(observation, self.answer)
        return _signature(observation) == _signature(self.answer)

    def may_have_caused(self, observation: Observation) -> bool:
        """Return whether this refusal may be a complaint about the model id that the guard made up."""
        if not self.changes_model or observation.outcome is not Outcome.REFUSED:
            return False
        return observation.status == self.answer.status or "model" in str(observation.document["param"])

    def told_apart_from(self, validation_errors: list[Observation]) -> "Calibration":
        """Return a calibration that goes by the wording, if nothing else tells these errors from the guard's answer."""
        if self.answer.code == self.upstream_code:
            return self
        look_alike = [error for error in validation_errors if self.halted(error)]
        wording_differs = any(not same_in_every_word(error, self.answer) for error in look_alike)
        return replace(self, by_wording=wording_differs)


def same_in_every_word(observation: Observation, other: Observation) -> bool:
    """Compare by status, code, param and message."""
    return _signature(observation) == _signature(other) and _wording(observation) == _wording(other)


def same_status_and_code(observation: Observation, other: Observation) -> bool:
    """Compare by status and code alone. The param may differ, as `model` does from `models[0]`."""
    return observation.status == other.status and observation.document["code"] == other.document["code"]


def is_refusal_in_own_words(observation: Observation) -> bool:
    """Return whether the front refused with an error of its own: no gateway's page, and no code of the backend's."""
    if observation.is_page or observation.code in codes.BACKEND:
        return False
    return observation.outcome is Outcome.REFUSED


def may_be_renamed_backend_error(observation: Observation) -> bool:
    """Return whether this is a refusal with a code that upstream does not have."""
    if observation.outcome is not Outcome.REFUSED or observation.post_validation_code:
        return False
    return observation.code not in codes.VALIDATION | codes.BACKEND


def why_base_is_not_accepted(observation: Observation, model: str) -> str:
    summary = observation.summary
    if observation.code == codes.UNKNOWN_MODEL:
        return f"the model {model} is unknown to the backend ({summary})"
    if observation.code == codes.NO_WORKER:
        return f"the model {model} has no online worker ({summary}); --own-workers needs none"
    if observation.is_page and observation.outcome is Outcome.REFUSED:
        return f"a gateway answers with its own page in place of the front's errors; turn that off ({summary})"
    return observation.problem or f"a plain, valid request is not accepted ({summary})"


def _signature(observation: Observation) -> tuple[object, ...]:
    return observation.status, observation.document["code"], observation.document["param"]


def _wording(observation: Observation) -> list[str]:
    """Return the words of the message, without the model, ids and amounts, which vary between requests."""
    model = str(value_at(observation.document, "request.model"))
    words = observation.summary[:1000].replace(model, "").split()
    return [word for word in words if not re.search(r"\d", word)]
