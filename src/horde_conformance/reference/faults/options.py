"""Ways to refuse a valid option, take an invalid one, or lose one on the way to the backend."""

from dataclasses import replace
from typing import Any

from ..front import Front
from ..refusal import Json, bad_request
from ..screen import OPTIONS, Chat, FrontScreen
from .registry import fault


@fault("option-missing", "options-accepted", "does not know include_reasoning")
class OptionMissing(FrontScreen):
    def admits(self, key: str, value: object, body: Json) -> bool:
        return super().admits(key, value, body) and key != "include_reasoning"


@fault("truncate-refused", "options-accepted", "refuses an explicit truncate_oldest")
class TruncateRefused(FrontScreen):
    def check_value(self, key: str, value: Any) -> None:
        if value == "truncate_oldest":
            raise bad_request(f"horde.{key}", "Choose grow or reject.")
        super().check_value(key, value)


@fault("choice-unchecked", "option-values", "takes any text as a context fit")
class ChoiceUnchecked(FrontScreen):
    def check_value(self, key: str, value: Any) -> None:
        if not (key == "context_fit" and isinstance(value, str)):
            super().check_value(key, value)


@fault("empty-object-refused", "defaults", "refuses an empty horde object")
class EmptyRefused(FrontScreen):
    def options(self, body: Json) -> Json:
        if body.get("horde") == {}:
            raise bad_request("horde", "horde is empty.")
        return super().options(body)


def _defaults(name: str, clause: str, option: str, wrong: object) -> None:
    @fault(name, clause, f"defaults {option} to {str(wrong).lower()}")
    class WrongDefault(FrontScreen):
        def default(self, key: str) -> object:
            return wrong if key == option else super().default(key)


_defaults("trusted-by-default", "defaults", "trusted_workers", True)
_defaults("grow-by-default", "context-fit", "context_fit", "grow")
_defaults("guards-by-default", "openai-guards", "openai_guards", True)
_defaults("reasoning-off-by-default", "include-reasoning", "include_reasoning", False)
_defaults("fail-fast-by-default", "availability-mode", "availability_mode", "fail_fast")
_defaults("best-effort-by-default", "conformance", "conformance", "best_effort")


def _drops(name: str, clause: str, option: str) -> None:
    @fault(name, clause, f"accepts {option} and does not forward it")
    class Dropping(Front):
        def forward(self, chat: Chat) -> Chat:
            return replace(chat, options=chat.options | {option: OPTIONS[option][1]})


_drops("only-dropped", "lists-forwarded", "only")
_drops("ignore-dropped", "lists-forwarded", "ignore")
_drops("trusted-dropped", "trusted-workers", "trusted_workers")
_drops("validated-dropped", "validated-backends", "validated_backends")
_drops("slow-dropped", "slow-workers", "slow_workers")
_drops("context-length-dropped", "max-context-length", "max_context_length")
_drops("context-fit-dropped", "context-fit", "context_fit")
_drops("conformance-dropped", "conformance", "conformance")
_drops("fail-fast-dropped", "availability-mode", "availability_mode")
_drops("max-kudos-dropped", "max-kudos", "max_kudos")
_drops("reasoning-switch-dropped", "include-reasoning", "include_reasoning")


@fault("guards-ignored", "openai-guards", "accepts openai_guards and refuses nothing")
class GuardsIgnored(FrontScreen):
    def check_guards(self, chat: Chat) -> None:
        return
