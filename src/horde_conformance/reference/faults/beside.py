"""Composed faults, which lose one rule only in the requests that have certain fields.

A name such as `trusted-workers:stream+seed` has a key of `RULES`, a colon, and keys of `FIELDS` joined by `+`.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

from ..chat import Chat
from ..front import Front
from ..overrides import after
from ..refusal import Json, Refusal
from ..schema import DEFAULTS, NATIVE_ONLY
from ..validation import FrontValidator
from .options import loses
from .refusals import is_from_json_guard, is_list_conflict
from .registry import Fault, UnknownFault

LONG_TEXT = 16_000  # Characters, in all the messages together.

# A test of a body as the client sent it. That is before validation, so any value may have any type.
BodyTest = Callable[[Json], bool]


def body_as_sent(raw: bytes) -> Json:
    """Return the object in a raw body, untouched by any other fault. Anything else counts as an empty object."""
    try:
        body = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


# The fields


def _objects_in(value: object) -> list[Json]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _messages(body: Json) -> list[Json]:
    return _objects_in(body.get("messages"))


def _message_text(body: Json) -> str:
    """Return the text of all the messages, whether it is their whole content or stands in parts."""
    pieces = []
    for message in _messages(body):
        content = message.get("content")
        pieces.append(content)
        pieces.extend(part.get("text") for part in _objects_in(content))
    return "".join(piece for piece in pieces if isinstance(piece, str))


def _has_value(field: str) -> BodyTest:
    return lambda body: body.get(field) is not None


def _has_tools(body: Json) -> bool:
    tools = body.get("tools")
    return isinstance(tools, list) and len(tools) > 0


def _changes_option(option: str) -> BodyTest:
    """Return a test for bodies that state `option` with a value other than its default."""

    def test(body: Json) -> bool:
        horde = body.get("horde")
        if not isinstance(horde, dict) or option not in horde:
            return False
        return bool(horde[option] != DEFAULTS[option])

    return test


def _has_role(role: str) -> BodyTest:
    return lambda body: any(message.get("role") == role for message in _messages(body))


def _has_parts(body: Json) -> bool:
    return any(isinstance(message.get("content"), list) for message in _messages(body))


def _has_named_message(body: Json) -> bool:
    return any(message.get("name") is not None for message in _messages(body))


_PLAIN_FIELDS = (
    "models",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "stream_options",
    "max_completion_tokens",
    "temperature",
    "top_p",
    "frequency_penalty",
    "presence_penalty",
    "n",
    "seed",
    "stop",
    "reasoning_effort",
    "user",
    "metadata",
    "logprobs",
    "top_logprobs",
    "store",
    "service_tier",
)
_PUBLIC_OPTIONS = [option for option in DEFAULTS if option not in NATIVE_ONLY]

FIELDS: dict[str, BodyTest] = {
    "stream": lambda body: body.get("stream") is True,
    "tools": _has_tools,
    **{field: _has_value(field) for field in _PLAIN_FIELDS},
    **{f"horde.{option}": _changes_option(option) for option in _PUBLIC_OPTIONS},
    "messages.system": _has_role("system"),
    "messages.developer": _has_role("developer"),
    "messages.assistant": _has_role("assistant"),
    "messages.tool": _has_role("tool"),
    "messages.parts": _has_parts,
    "messages.non-ascii": lambda body: not _message_text(body).isascii(),
    "messages.name": _has_named_message,
    "messages.long": lambda body: len(_message_text(body)) > LONG_TEXT,
}


# The rules


@dataclass(frozen=True)
class Rule:
    """A rule that a composed fault can lose."""

    own_fields: tuple[str, ...]  # The fields that the rule itself is about.
    lost_when: Callable[[BodyTest], type]  # Returns an override that loses the rule in the bodies that pass the test.


def _refusal_rule(is_this_refusal: Callable[[Refusal], bool], *own_fields: str) -> Rule:
    """Return a rule of the validator. When it is lost, the refusal is skipped."""

    def lost_when(applies: BodyTest) -> type:
        class SkipsRefusal(FrontValidator):
            def read(self, raw: bytes) -> Chat:
                self.sent_body = body_as_sent(raw)  # Reading never awaits, so no other request can replace this.
                return super().read(raw)

            def objects_to(self, problem: Refusal, body: Json) -> bool:
                if is_this_refusal(problem) and applies(self.sent_body):
                    return False
                return super().objects_to(problem, body)

        return SkipsRefusal

    return Rule(own_fields, lost_when)


def _is_unknown_option(problem: Refusal) -> bool:
    """Return whether the problem is an unknown key of `horde`. The native route's keys are not unknown."""
    parent, _, key = (problem.param or "").partition(".")
    return problem.code == "UnsupportedChatParameter" and parent == "horde" and key not in DEFAULTS


def _native_key_rule(key: str) -> Rule:
    """Return the rule that the front refuses a key which only the native route takes."""
    field = f"horde.{key}"
    return _refusal_rule(lambda problem: problem.param == field, field)


def _skips_colon_check(applies: BodyTest) -> type:
    def reserved(has_colon: bool, model: str, index: int, chat: Chat) -> bool:
        return has_colon and not applies(body_as_sent(chat.raw))

    return after(Front, "reserved", reserved)


def _option_rule(option: str) -> Rule:
    """Return the rule that an option is honoured. When it is lost, the backend gets the option's default."""

    def lost_when(applies: BodyTest) -> type:
        return loses(option, when=lambda chat: applies(body_as_sent(chat.raw)))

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
    """Return the fault that a name of the form `CLAUSE:FIELD+FIELD` stands for, or raise `UnknownFault`."""
    clause, _, joined_fields = name.partition(":")
    if clause not in RULES:
        raise UnknownFault("fault clause", clause, RULES)
    fields = joined_fields.split("+")
    for field in fields:
        if field not in FIELDS:
            raise UnknownFault("fault field", field, FIELDS)

    def has_every_field(body: Json) -> bool:
        return all(FIELDS[field](body) for field in fields)

    summary = f"loses the rule {clause} beside {' and '.join(fields)}"
    return Fault(name, clause, summary, (RULES[clause].lost_when(has_every_field),))
