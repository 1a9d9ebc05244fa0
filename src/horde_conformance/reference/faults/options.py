"""Ways to lose or bend an option between the front and the backend."""

from collections.abc import Callable
from dataclasses import replace

from ..chat import Chat
from ..front import Front
from ..overrides import after
from ..refusal import Json
from ..schema import DEFAULTS
from ..validation import FrontValidator
from .registry import fault

_CLAUSES = {
    "only": "only-honoured",
    "ignore": "ignore-honoured",
    "trusted_workers": "trusted-workers",
    "validated_backends": "validated-backends",
    "slow_workers": "slow-workers",
    "max_context_length": "max-context-length",
    "context_fit": "context-fit",
    "conformance": "conformance",
    "openai_guards": "openai-guards",
    "availability_mode": "availability-mode",
    "max_kudos": "max-kudos",
    "include_reasoning": "include-reasoning",
}
_PATHS = {"stream": "in a stream", "models": "beside a models list", "tools": "beside tools"}


def forwards(change: Callable[[Chat], Json]) -> type:
    """Lay `change(chat)` over the options that the backend gets."""
    return after(Front, "forward", lambda chat, _: replace(chat, options=chat.options | change(chat)))


def _defaults(name: str, option: str, wrong: object, clause: str = "") -> None:
    changed = after(FrontValidator, "defaults", lambda defaults: defaults | {option: wrong})
    fault(name, clause or _CLAUSES[option], f"defaults {option} to {str(wrong).lower()}", changed)


_defaults("trusted-by-default", "trusted_workers", True, "defaults")
_defaults("validated-by-default", "validated_backends", True, "defaults")
_defaults("fast-by-default", "slow_workers", False, "defaults")
_defaults("context-by-default", "max_context_length", 4096, "params.context-default")
_defaults("grow-by-default", "context_fit", "grow")
_defaults("guards-by-default", "openai_guards", True)
_defaults("reasoning-off-by-default", "include_reasoning", False)
_defaults("fail-fast-by-default", "availability_mode", "fail_fast")
_defaults("best-effort-by-default", "conformance", "best_effort")


def _drops(name: str, option: str, clause: str = "") -> None:
    """On every path, and on each path alone."""
    reset = {option: DEFAULTS[option]}
    fault(name, clause or _CLAUSES[option], f"accepts {option} and does not forward it", forwards(lambda chat: reset))
    for key, words in _PATHS.items():
        lost = forwards(lambda chat, key=key: reset if chat.body.get(key) else {})  # type: ignore[misc]
        fault(f"{name}-{key}", _CLAUSES[option], f"loses {option} {words}", lost)


_drops("only-dropped", "only", "lists-forwarded")
_drops("ignore-dropped", "ignore", "lists-forwarded")
_drops("trusted-dropped", "trusted_workers")
_drops("validated-dropped", "validated_backends")
_drops("slow-dropped", "slow_workers")
_drops("context-length-dropped", "max_context_length")
_drops("context-fit-dropped", "context_fit")
_drops("conformance-dropped", "conformance")
_drops("fail-fast-dropped", "availability_mode")
_drops("max-kudos-dropped", "max_kudos")
_drops("reasoning-switch-dropped", "include_reasoning")


def _displaces(name: str, winner: str, loser: str) -> None:
    lost = forwards(lambda chat: {loser: DEFAULTS[loser]} if chat.options[winner] != DEFAULTS[winner] else {})
    fault(name, "options-combine", f"loses {loser} beside {winner}", lost)


_displaces("only-displaces-trust", "only", "trusted_workers")
_displaces("ignore-displaces-bridge", "ignore", "validated_backends")
_displaces("trust-displaces-speed", "trusted_workers", "slow_workers")
_displaces("cap-displaces-trust", "max_kudos", "trusted_workers")
_displaces("fit-displaces-reasoning", "context_fit", "include_reasoning")
_displaces("best-effort-displaces-bridge", "conformance", "validated_backends")

_LAX_CAP = forwards(lambda chat: {"max_kudos": 1 if chat.options["max_kudos"] == 1 else None})
fault("cap-only-at-one", "max-kudos", "holds a request to a cap of 1, and to no other", _LAX_CAP)
_LOW_CAP = forwards(lambda chat: {"max_kudos": max(cap - 1, 1)} if (cap := chat.options["max_kudos"]) else {})
fault("cap-off-by-one", "max-kudos", "refuses a request that costs exactly its cap", _LOW_CAP)


def _stated_is_on(body: Json, raw: bytes) -> Json:
    stated = isinstance(body.get("horde"), dict) and body["horde"].get("trusted_workers") is False
    return body | {"horde": body["horde"] | {"trusted_workers": True}} if stated else body


_PRESENCE = after(FrontValidator, "parse", _stated_is_on)
fault("stated-false-is-true", "defaults", "takes trusted_workers: false for true", _PRESENCE)


class _Sticky(Front):
    """Remembers a switch for the next request."""

    option = "validated_backends"
    last: object = None

    def forward(self, chat: Chat) -> Chat:
        before, self.last = self.last, chat.options[self.option]
        changed = before not in (None, DEFAULTS[self.option])
        return replace(chat, options=chat.options | {self.option: before}) if changed else chat


class _StickyReasoning(_Sticky):
    option = "include_reasoning"


fault("filter-sticks", "options-per-request", "applies validated_backends to the next request too", _Sticky)
fault("reasoning-switch-sticks", "options-per-request", "hides the next reply's reasoning too", _StickyReasoning)
