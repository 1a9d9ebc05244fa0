"""What a worker is handed for a valid request, and what the client gets of that worker's reply."""

from typing import NamedTuple

from .bodies import Json, horde_of
from .chat import mappings_in
from .context import surely_fits
from .options import option
from .paths import value_at

_PASSED_ON = ("temperature", "top_p", "frequency_penalty", "presence_penalty", "seed", "reasoning_effort")


class Reply(NamedTuple):
    """What must survive of a worker's message on its way to the client."""

    content: object
    reasoning: object
    calls: list[tuple[object, object]]  # Each call's function and arguments.


def context_length(body: Json) -> int | None:
    """Return the context that the job must have. Return None if none is stated, or if the messages may not fit it."""
    stated: int | None = horde_of(body).get("max_context_length")
    if stated and (option(body, "context_fit") == "reject" or surely_fits(body, stated)):
        return stated
    return None


def may_be_truncated(body: Json) -> bool:
    truncates = option(body, "context_fit") == "truncate_oldest"
    return truncates and not surely_fits(body, option(body, "max_context_length"))


def parameters(body: Json) -> Json:
    """Return the stated parameters, as they must stand in the job."""
    stated = {name: body[name] for name in _PASSED_ON if body.get(name) is not None}
    if stop := body.get("stop"):
        stated["stop_sequence"] = [stop] if isinstance(stop, str) else stop
    return stated


def read_reply(message: Json) -> Reply:
    calls = [
        (value_at(call, "function.name"), value_at(call, "function.arguments"))
        for call in mappings_in(message.get("tool_calls"))
    ]
    return Reply(message.get("content") or "", message.get("reasoning_content") or "", calls)


def reply_for_client(body: Json, submitted: Json) -> Reply:
    """Return what the client must get when the worker has submitted this message."""
    reply = read_reply(submitted)
    if not option(body, "include_reasoning"):
        reply = reply._replace(reasoning="")
    if body.get("parallel_tool_calls") is False and option(body, "conformance") == "strict":
        reply = reply._replace(calls=reply.calls[:1])
    return reply
