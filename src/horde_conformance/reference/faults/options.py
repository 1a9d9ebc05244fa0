"""Ways to lose or change an option between the front and the backend."""

from collections.abc import Callable
from typing import Any

from ..chat import Chat
from ..front import Front
from ..overrides import after, edited
from ..refusal import Json
from ..schema import DEFAULTS
from ..validation import FrontValidator
from .registry import fault


def forwards(change: Callable[[Chat], Json]) -> type:
    """Return an override that lays `change(chat)` over the options that the backend gets."""

    def forward(forwarded: Chat, received: Chat) -> Chat:
        return forwarded.with_options(change(forwarded))

    return after(Front, "forward", forward)


def loses(option: str, when: Callable[[Chat], object] = lambda chat: True) -> type:
    """Return an override that forwards an option's default in place of its value, in the requests that `when` picks."""
    return forwards(lambda chat: {option: DEFAULTS[option]} if when(chat) else {})


# Wrong defaults


def _wrong_default(option: str, value: object) -> type:
    return after(FrontValidator, "defaults", lambda defaults: defaults | {option: value})


fault(
    "trusted-by-default",
    "defaults",
    "defaults trusted_workers to true",
    _wrong_default("trusted_workers", value=True),
)
fault(
    "validated-by-default",
    "defaults",
    "defaults validated_backends to true",
    _wrong_default("validated_backends", value=True),
)
fault(
    "fast-by-default",
    "defaults",
    "defaults slow_workers to false",
    _wrong_default("slow_workers", value=False),
)
fault(
    "context-by-default",
    "params.context-default",
    "defaults max_context_length to 4096",
    _wrong_default("max_context_length", value=4096),
)
fault(
    "grow-by-default",
    "context-fit",
    "defaults context_fit to grow",
    _wrong_default("context_fit", value="grow"),
)
fault(
    "guards-by-default",
    "openai-guards",
    "defaults openai_guards to true",
    _wrong_default("openai_guards", value=True),
)
fault(
    "reasoning-off-by-default",
    "include-reasoning",
    "defaults include_reasoning to false",
    _wrong_default("include_reasoning", value=False),
)
fault(
    "fail-fast-by-default",
    "availability-mode",
    "defaults availability_mode to fail_fast",
    _wrong_default("availability_mode", value="fail_fast"),
)
fault(
    "best-effort-by-default",
    "conformance",
    "defaults conformance to best_effort",
    _wrong_default("conformance", value="best_effort"),
)


# Options that are accepted and not forwarded


def _dropped_option_faults(name: str, option: str, clause: str, *, clause_if_always: str | None = None) -> None:
    """Register four faults: one that always loses the option, and three that lose it in one kind of request.

    All four break `clause`, unless `clause_if_always` names another for the first.
    """
    fault(
        name,
        clause_if_always or clause,
        f"accepts {option} and does not forward it",
        loses(option),
    )
    fault(
        f"{name}-stream",
        clause,
        f"loses {option} in a stream",
        loses(option, when=lambda chat: chat.body.get("stream")),
    )
    fault(
        f"{name}-models",
        clause,
        f"loses {option} beside a models list",
        loses(option, when=lambda chat: chat.body.get("models")),
    )
    fault(
        f"{name}-tools",
        clause,
        f"loses {option} beside tools",
        loses(option, when=lambda chat: chat.body.get("tools")),
    )


_dropped_option_faults("only-dropped", option="only", clause="only-honoured", clause_if_always="lists-forwarded")
_dropped_option_faults("ignore-dropped", option="ignore", clause="ignore-honoured", clause_if_always="lists-forwarded")
_dropped_option_faults("trusted-dropped", option="trusted_workers", clause="trusted-workers")
_dropped_option_faults("validated-dropped", option="validated_backends", clause="validated-backends")
_dropped_option_faults("slow-dropped", option="slow_workers", clause="slow-workers")
_dropped_option_faults("context-length-dropped", option="max_context_length", clause="max-context-length")
_dropped_option_faults("context-fit-dropped", option="context_fit", clause="context-fit")
_dropped_option_faults("conformance-dropped", option="conformance", clause="conformance")
_dropped_option_faults("fail-fast-dropped", option="availability_mode", clause="availability-mode")
_dropped_option_faults("max-kudos-dropped", option="max_kudos", clause="max-kudos")
_dropped_option_faults("reasoning-switch-dropped", option="include_reasoning", clause="include-reasoning")


# One option displaces another


def _displaced(option: str, *, by: str) -> type:
    """Return an override that loses `option` whenever the option `by` differs from its default."""
    return loses(option, when=lambda chat: chat.options[by] != DEFAULTS[by])


fault(
    "only-displaces-trust",
    "options-combine",
    "loses trusted_workers beside only",
    _displaced("trusted_workers", by="only"),
)
fault(
    "ignore-displaces-bridge",
    "validated-backends",
    "loses validated_backends beside ignore",
    _displaced("validated_backends", by="ignore"),
)
fault(
    "trust-displaces-speed",
    "options-combine",
    "loses slow_workers beside trusted_workers",
    _displaced("slow_workers", by="trusted_workers"),
)
fault(
    "cap-displaces-trust",
    "options-combine",
    "loses trusted_workers beside max_kudos",
    _displaced("trusted_workers", by="max_kudos"),
)
fault(
    "fit-displaces-reasoning",
    "options-combine",
    "loses include_reasoning beside context_fit",
    _displaced("include_reasoning", by="context_fit"),
)
fault(
    "best-effort-displaces-bridge",
    "options-combine",
    "loses validated_backends beside conformance",
    _displaced("validated_backends", by="conformance"),
)


# Values that are misread


def _lower_cap_by_one(chat: Chat) -> Json:
    cap = chat.options["max_kudos"]
    if not cap:
        return {}
    return {"max_kudos": max(cap - 1, 1)}


def _read_stated_false_as_true(body: Json, raw: bytes) -> object:
    horde = body.get("horde")
    if isinstance(horde, dict) and horde.get("trusted_workers") is False:
        return edited(body, "horde.trusted_workers", value=True)
    return body


fault(
    "cap-only-at-one",
    "max-kudos",
    "holds a request to a cap of 1, and to no other",
    loses("max_kudos", when=lambda chat: chat.options["max_kudos"] != 1),
)
fault(
    "cap-off-by-one",
    "max-kudos",
    "refuses a request that costs exactly its cap",
    forwards(_lower_cap_by_one),
)
fault(
    "stated-false-is-true",
    "defaults",
    "takes trusted_workers: false for true",
    after(FrontValidator, "parse", _read_stated_false_as_true),
)


# Options that outlive their request


def _sticks(option: str) -> type:
    """Return an override that carries a value of `option`, other than its default, over to the next request."""

    class Sticky(Front):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self.last_values = dict(DEFAULTS)  # By option, since several of these overrides may share a front.

        def forward(self, chat: Chat) -> Chat:
            chat = super().forward(chat)
            previous_value = self.last_values[option]
            self.last_values[option] = chat.options[option]
            if previous_value == DEFAULTS[option]:
                return chat
            return chat.with_options({option: previous_value})

    return Sticky


fault(
    "filter-sticks",
    "options-per-request",
    "applies validated_backends to the next request too",
    _sticks("validated_backends"),
)
fault(
    "reasoning-switch-sticks",
    "options-per-request",
    "hides the next reply's reasoning too",
    _sticks("include_reasoning"),
)
