"""What a request can have, as a front sees it. A composed fault loses its rule beside some of these.

A name is that of the harness's factor. After `=` comes a kind of value, if only that kind counts.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..front import CHAT_PATH
from ..refusal import Json
from ..schema import DEFAULTS, NATIVE_ONLY
from ..workers import BETA

LONG_TEXT = 16_000  # Characters, in all the messages together.


class Sent(NamedTuple):
    """A request before validation, so any value in its body may have any type."""

    body: Json
    raw: bytes
    target: str  # The path and the query, as they were written.
    headers: Mapping[str, str]


Test = Callable[[Sent], bool]


def body_as_sent(raw: bytes) -> Json:
    """Return the object in a raw body, untouched by any other fault. Anything else counts as an empty object."""
    try:
        body = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _objects_in(value: object) -> list[Json]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _messages(sent: Sent) -> list[Json]:
    return _objects_in(sent.body.get("messages"))


def _parts(sent: Sent) -> list[Json]:
    return [part for message in _messages(sent) for part in _objects_in(message.get("content"))]


def _message_text(sent: Sent) -> str:
    """Return the text of all the messages, whether it is their whole content or stands in parts."""
    pieces = [message.get("content") for message in _messages(sent)] + [part.get("text") for part in _parts(sent)]
    return "".join(piece for piece in pieces if isinstance(piece, str))


def _options(sent: Sent) -> Json:
    horde = sent.body.get("horde")
    return horde if isinstance(horde, dict) else {}


def _has_value(field: str) -> Test:
    return lambda sent: sent.body.get(field) is not None


def _is(field: str, value: object) -> Test:
    return lambda sent: field in sent.body and repr(sent.body[field]) == repr(value)


def _is_between(field: str, low: float, high: float) -> Test:
    return lambda sent: type(sent.body.get(field)) in (int, float) and low < sent.body[field] < high


def _has_tools(sent: Sent) -> bool:
    tools = sent.body.get("tools")
    return isinstance(tools, list) and len(tools) > 0


def _changes_option(option: str) -> Test:
    return lambda sent: bool(_options(sent).get(option, DEFAULTS[option]) != DEFAULTS[option])


def _has_message(test: Callable[[Json], Any]) -> Test:
    return lambda sent: any(map(test, _messages(sent)))


def _has_role(role: str) -> Test:
    return _has_message(lambda message: message.get("role") == role)


def _has_system_after_user(sent: Sent) -> bool:
    roles = [message.get("role") for message in _messages(sent)]
    return "user" in roles and "system" in roles[roles.index("user") :]


def _ends_with_assistant(sent: Sent) -> bool:
    return [message.get("role") for message in _messages(sent)[-1:]] == ["assistant"]


def _header_matches(name: str, pattern: str = "") -> Test:
    return lambda sent: name in sent.headers and re.search(pattern, sent.headers[name]) is not None


def _lacks_header(name: str) -> Test:
    return lambda sent: name not in sent.headers


def _names_other_model(sent: Sent) -> bool:
    return str(sent.body.get("models") or sent.body.get("model")).lstrip("['").startswith(BETA)


_PLAIN_FIELDS = (
    *("models", "tool_choice", "parallel_tool_calls", "response_format", "stream_options", "max_completion_tokens"),
    *("temperature", "top_p", "frequency_penalty", "presence_penalty", "n", "seed", "stop", "reasoning_effort"),
    *("user", "metadata", "logprobs", "top_logprobs", "store", "service_tier"),
)
_PUBLIC_OPTIONS = [option for option in DEFAULTS if option not in NATIVE_ONLY]

# The harness tries these beside every rule.
FIELDS: dict[str, Test] = {
    "stream": _is("stream", value=True),
    "tools": _has_tools,
    **{field: _has_value(field) for field in _PLAIN_FIELDS},
    **{f"horde.{option}": _changes_option(option) for option in _PUBLIC_OPTIONS},
    "messages.system": _has_role("system"),
    "messages.developer": _has_role("developer"),
    "messages.assistant": _has_role("assistant"),
    "messages.tool": _has_role("tool"),
    "messages.parts": lambda sent: any("text" in part for part in _parts(sent)),
    "messages.non-ascii": lambda sent: not _message_text(sent).isascii(),
    "messages.name": _has_message(lambda message: message.get("name") is not None),
    "messages.long": lambda sent: len(_message_text(sent)) > LONG_TEXT,
}

# It tries these beside the rules that a front keeps by itself.
FURTHER_TRAITS: dict[str, Test] = {
    # Values
    "temperature=ordinary": _is_between("temperature", 0, 1),
    "top_p=ordinary": _is_between("top_p", 0.1, 1),
    "presence_penalty=negative": _is_between("presence_penalty", -2, 0),
    "seed=large": _is_between("seed", 2**32, 2**64),
    "max_tokens=large": _is_between("max_tokens", 4096, 2**64),
    "max_tokens=absent": lambda sent: "max_tokens" not in sent.body and "max_completion_tokens" not in sent.body,
    "stream=false": _is("stream", value=False),
    "tools=null": _is("tools", None),
    "stop=empty": _is("stop", []),
    "top_k": _has_value("top_k"),
    # The conversation
    "messages.many": lambda sent: len(_messages(sent)) > 100,
    "messages.image": lambda sent: any("image_url" in part for part in _parts(sent)),
    "messages.empty": _has_message(lambda message: message.get("content") == ""),
    "messages.code": lambda sent: '"horde"' in _message_text(sent),
    "messages.extra-key": _has_message(lambda message: "cache_control" in message),
    "messages.late-system": _has_system_after_user,
    "messages.prefill": _ends_with_assistant,
    # The model
    "other_model": _names_other_model,
    # The invalid key of `horde`
    "key=reserved": lambda sent: not _options(sent).keys().isdisjoint(("__proto__", "constructor", "prototype")),
    "key=null": lambda sent: None in _options(sent).values(),
    # The HTTP request
    "path=query": lambda sent: "?" in sent.target,
    "path=slash": lambda sent: sent.target == f"{CHAT_PATH}/",
    "chunked": _lacks_header("content-length"),
    "gzip": _header_matches("content-encoding"),
    "pad_to": lambda sent: len(sent.raw) > 2**16,
    "spelling=escaped": lambda sent: b"\\u0068orde" in sent.raw or b"\\u006dodel" in sent.raw,
    "spelling=indented": lambda sent: b"\n" in sent.raw,
    "headers.content-type=charset": _header_matches("content-type", "(?i)json.*charset"),
    "headers.content-type=text": _header_matches("content-type", "^text/"),
    "headers.content-type=absent": _lacks_header("content-type"),
    "headers.user-agent=sdk": _header_matches("user-agent", "^OpenAI/"),
    "headers.user-agent=browser": _header_matches("user-agent", "^Mozilla/"),
    "headers.accept=stream": _header_matches("accept", "event-stream"),
    "headers.origin": _header_matches("origin"),
    "headers.expect": _header_matches("expect"),
    "headers.x-forwarded-for": _header_matches("x-forwarded-for"),
    "headers.x-stainless-retry-count": _header_matches("x-stainless-retry-count"),
    "headers.idempotency-key": _header_matches("idempotency-key"),
}

TRAITS = FIELDS | FURTHER_TRAITS
NEED_LENIENCY = {"top_k", "gzip", "path=slash"}  # The reference itself refuses these.
