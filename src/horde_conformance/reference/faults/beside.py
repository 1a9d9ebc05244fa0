"""Composed faults, which lose one rule only in the requests that have certain traits.

A name such as `trusted-workers:stream+seed` has a key of `RULES`, a colon, and keys of `TRAITS` joined by `+`.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from starlette.requests import Request

from ..chat import Chat
from ..conditions import Lenient
from ..front import Front
from ..overrides import after
from ..refusal import Refusal
from ..schema import DEFAULTS
from ..validation import FrontValidator
from .options import loses
from .refusals import is_from_json_guard, is_list_conflict
from .registry import Fault, UnknownFault
from .traits import NEED_LENIENCY, TRAITS, Sent, body_as_sent

Applies = Callable[[], bool]  # Whether a fault applies to the request that is being answered.

_sent: ContextVar[Sent] = ContextVar("sent")


class _RemembersRequest(Front):
    def read(self, raw: bytes, request: Request) -> Chat:
        path, query = request.scope["raw_path"].decode(), request.url.query
        _sent.set(Sent(body_as_sent(raw), raw, f"{path}?{query}" if query else path, request.headers))
        return super().read(raw, request)


@dataclass(frozen=True)
class Rule:
    """A rule that a composed fault can lose."""

    own_fields: tuple[str, ...]  # The fields that the rule itself is about.
    lost_when: Callable[[Applies], type]  # Returns an override that loses the rule where the fault applies.


def _refusal_rule(is_this_refusal: Callable[[Refusal], bool], *own_fields: str) -> Rule:
    """Return a rule of the validator. When it is lost, the refusal is skipped."""

    def lost_when(applies: Applies) -> type:
        def objects_to(objects: bool, problem: Refusal, body: object) -> bool:
            return objects and not (is_this_refusal(problem) and applies())

        return after(FrontValidator, "objects_to", objects_to)

    return Rule(own_fields, lost_when)


def _is_unknown_option(problem: Refusal) -> bool:
    """Return whether the problem is an unknown key of `horde`. The native route's keys are not unknown."""
    parent, _, key = (problem.param or "").partition(".")
    return problem.code == "UnsupportedChatParameter" and parent == "horde" and key not in DEFAULTS


def _native_key_rule(key: str) -> Rule:
    """Return the rule that the front refuses a key which only the native route takes."""
    field = f"horde.{key}"
    return _refusal_rule(lambda problem: problem.param == field, field)


def _skips_colon_check(applies: Applies) -> type:
    def reserved(has_colon: bool, model: str, index: int, chat: Chat) -> bool:
        return has_colon and not applies()

    return after(Front, "reserved", reserved)


def _option_rule(option: str) -> Rule:
    """Return the rule that an option is honoured. When it is lost, the backend gets the option's default."""

    def lost_when(applies: Applies) -> type:
        return loses(option, when=lambda chat: applies())

    return Rule((f"horde.{option}",), lost_when)


RULES: dict[str, Rule] = {
    "unknown-key": _refusal_rule(_is_unknown_option),
    "only-ignore": _refusal_rule(is_list_conflict, "horde.only", "horde.ignore"),
    "colon-model": Rule(("model",), _skips_colon_check),
    "public-dry-run": _native_key_rule("dry_run"),
    "public-operation-key": _native_key_rule("operation_key"),
    "only-honoured": _option_rule("only"),
    "ignore-honoured": _option_rule("ignore"),
    "trusted-workers": _option_rule("trusted_workers"),
    "validated-backends": _option_rule("validated_backends"),
    "slow-workers": _option_rule("slow_workers"),
    "max-context-length": _option_rule("max_context_length"),
    "context-fit": _option_rule("context_fit"),
    "conformance": _option_rule("conformance"),
    # This option's one effect is a refusal, which comes before anything is forwarded.
    "openai-guards": _refusal_rule(is_from_json_guard, "horde.openai_guards", "response_format"),
    "availability-mode": _option_rule("availability_mode"),
    "max-kudos": _option_rule("max_kudos"),
    "include-reasoning": _option_rule("include_reasoning"),
}


def composed_fault(name: str) -> Fault:
    """Return the fault that a name of the form `RULE:FIELD+FIELD` stands for, or raise `UnknownFault`."""
    clause, _, joined_traits = name.partition(":")
    if clause not in RULES:
        raise UnknownFault("rule", clause, RULES)
    traits = joined_traits.split("+")
    for trait in traits:
        if trait not in TRAITS:
            raise UnknownFault("field", trait, TRAITS)

    def has_every_trait() -> bool:
        return all(TRAITS[trait](_sent.get()) for trait in traits)

    overrides: tuple[type, ...] = _RemembersRequest, RULES[clause].lost_when(has_every_trait)
    if NEED_LENIENCY.intersection(traits):
        overrides += (Lenient,)
    return Fault(name, clause, f"loses the rule {clause} beside {' and '.join(traits)}", overrides)
