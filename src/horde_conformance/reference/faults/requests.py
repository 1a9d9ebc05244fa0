"""Ways to break the front's other promises about routes, keys and requests."""

import re
from collections.abc import Callable
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ..backend import Backend
from ..chat import Chat
from ..front import MAX_BODY, Front
from ..limits import Limits
from ..overrides import Function, after, always, around, edited
from ..refusal import Json, Refusal, json_response
from ..registry import ANONYMOUS, Registry
from ..replies import Replies
from ..routing import Router
from ..validation import FrontValidator
from .refusals import overlooks, rejects
from .registry import fault


def _answers(name: str, clause: str, summary: str, path: str, content: Json | None) -> None:
    """Answer one GET route with `content`, or not at all."""

    async def handler(request: Request) -> Response:
        return json_response(content)

    def routes(original: Function) -> list[Route]:
        others = [route for route in original() if route.path != path]
        return others + [original.__self__.route("GET", path, handler)] * bool(content)  # type: ignore[attr-defined]

    fault(name, clause, summary, around(Front, "routes", routes))


def edits(name: str, clause: str, summary: str, part: type, method: str, path: str, value: object = ...) -> None:
    fault(name, clause, summary, after(part, method, lambda result, *_: edited(result, path, value)))


_answers("healthz-status", "routes.healthz", "answers /healthz with a status alone", "/healthz", {"status": "ok"})
_answers("redoc-missing", "routes.docs", "has no /redoc", "/redoc", None)
_answers(
    "routing-exposed",
    "routes.routing",
    "shows /routing through a proxy",
    "/routing",
    {"instances": [], "drain_agents": []},
)
_answers("card-route-missing", "routes.model-get", "has no route for one card", "/v1/models/{id:path}", None)
edits("list-unnamed", "routes.model-list", "calls its model list a page", Front, "model_list", "object", "page")
edits("card-limits-differ", "routes.model-card", "states two context lengths", Replies, "card", "context_length", 2048)
edits(
    "parameters-unlisted",
    "routes.model-parameters",
    "lists one parameter",
    Replies,
    "card",
    "supported_parameters",
    ["stop"],
)
edits("cors-hides-retry", "routes.cors", "exposes no header to a browser", Front, "cors", "expose_headers")
edits(
    "preflight-get-only", "routes.preflight", "allows no POST from a browser", Front, "cors", "allow_methods", ["GET"]
)


def _needs_key(key: str, request: Request) -> str:
    if request.method == "POST" and "authorization" not in request.headers:
        raise Refusal(401, "InvalidAPIKey", None, "Send a key.")
    return key


def _any_header(key: Function, request: Request) -> object:
    return key(request) if request.headers.get("authorization", "").startswith("Bearer ") else ANONYMOUS


fault("anonymous-refused", "auth.anonymous", "wants a key for chat", after(Front, "key", _needs_key))
fault("any-authorization", "auth.malformed", "takes a malformed header for none", around(Front, "key", _any_header))
fault("any-key", "auth.unknown-key", "takes any key", around(Registry, "check_key", lambda original, key: key))


def _lets(name: str, clause: str, summary: str, param: str, when: Callable[[Json], object] = bool) -> None:
    fault(name, clause, f"takes {summary}", overlooks(param, when))


def _refuses(name: str, clause: str, summary: str, param: str, when: Callable[[Json], object]) -> None:
    fault(name, clause, f"refuses {summary}", rejects(param, when))


_lets("model-with-models", "model.exactly-one", "model beside models", "models", lambda body: body.get("model"))
_lets("models-empty", "model.empty", "an empty models list", "models", lambda body: body["models"] == [])
_lets("models-six", "model.list-size", "six models", "models", lambda body: len(body["models"]) > 5)
_lets("models-repeated", "model.list-repeat", "a model twice", r"models\[\d]")
_lets("temperature-unchecked", "params.temperature-range", "any temperature", "temperature")
_refuses(
    "temperature-below-two",
    "params.temperature-range",
    "a temperature of 2",
    "temperature",
    lambda b: b.get("temperature") == 2,
)
_lets("top-p-unchecked", "params.top-p-range", "any top_p", "top_p")
_lets("presence-unchecked", "params.penalty-range", "any presence penalty", "presence_penalty")
_lets("tokens-unbounded", "params.token-range", "16,385 tokens", "max_tokens", lambda body: body["max_tokens"] == 16385)
_lets(
    "limits-may-differ",
    "params.token-agree",
    "two different limits",
    "max_completion_tokens",
    lambda b: b.get("max_tokens"),
)
_lets("n-unchecked", "params.n", "any n", "n")
_lets("stops-unbounded", "params.stop", "five stops", "stop")
_lets("effort-unchecked", "params.reasoning-effort", "any reasoning effort", "reasoning_effort")
_lets("seed-coerced", "params.types", "a seed with a fraction", "seed")
_lets(
    "null-parameter-dropped",
    "params.unknown",
    "an unknown key that is null",
    "top_k",
    lambda body: body["top_k"] is None,
)
_refuses("logprobs-false-refused", "params.no-ops", "logprobs: false", "logprobs", lambda body: "logprobs" in body)
_lets("stream-options-alone", "params.stream-options", "stream_options without a stream", "stream_options")
_refuses("metadata-refused", "params.annotations", "metadata", "metadata", lambda body: body.get("metadata"))
_lets(
    "messages-empty",
    "messages.required",
    "an empty list of messages",
    "messages",
    lambda body: body.get("messages") == [],
)
_lets("any-role", "messages.roles", "any role", r"messages\[\d+]\.role")
_lets("content-optional", "messages.content", "a message without content", r"messages\[\d+]\.content")
_lets("any-part", "messages.part-types", "any type of part", r".*\.type=.*")
_refuses(
    "extra-keys-refused",
    "messages.extra-keys",
    "a message's annotations",
    "messages",
    lambda b: "annotations" in str(b),
)
_lets("calls-from-anyone", "tools.calls-role", "tool calls from a user", r"messages\[0]\.tool_calls")
_lets(
    "calls-left-open",
    "tools.history",
    "a history that ends in open calls",
    "messages",
    lambda b: "tool_calls" in str(b),
)
_lets("any-tool-name", "tools.shape", "any name of a tool", r"tools\[\d+]\.function\.name")
_lets(
    "choice-without-tools",
    "tools.choice",
    "tool_choice without tools",
    "tool_choice",
    lambda body: not body.get("tools"),
)
_lets("strict-unchecked", "tools.strict-schema", "an open schema as strict", r"tools\[\d+]\.function\.parameters")
_lets("format-extra-key", "format.shape", "an unknown key in a format", r"response_format\.json_schema\.schema_")
_lets("any-detail", "images.shape", "any detail of an image", r".*\.detail")
_lets("images-unbounded", "images.limits", "21 images", "messages", lambda body: "image_url" in str(body))
_lets(
    "messages-unbounded",
    "limits.messages",
    "any number of messages",
    "messages",
    lambda b: len(b.get("messages", "")) > 1024,
)
_lets("tools-unbounded", "limits.tools", "any number of tools", "tools")


def _skips_unknown(models: Function, chat: Chat) -> object:
    known = [name for name in chat.models if models.__self__.registry.online(name)]  # type: ignore[attr-defined]
    return known or models(chat)


def _reads_constants(parse: Function, raw: bytes) -> object:
    return parse(re.sub(rb"NaN|-?Infinity", b"1", raw))


def _values_first(problems: Function, body: Json) -> list[Refusal]:
    return [*problems.__self__.wrong_values(body), *problems(body)]  # type: ignore[attr-defined]


_NO_SEED = after(Router, "features", lambda needed, job: needed - {"seed"})
fault("seed-to-anyone", "params.features", "gives a seed to any worker", _NO_SEED)
fault(
    "unknown-entry-skipped", "model.unknown", "passes over an unknown entry", around(Backend, "models", _skips_unknown)
)
fault("images-unread", "images.backend", "reads no image", always(Backend, "check_images", None))
fault("nan-accepted", "errors.bad-json", "reads NaN as a number", around(FrontValidator, "parse", _reads_constants))
fault("values-first", "errors.order", "checks values before keys", around(FrontValidator, "problems", _values_first))
fault("body-unbounded", "limits.body", "takes a body of any size", always(Front, "max_body", 2 * MAX_BODY))
_LONGER = after(Limits, "refusal", lambda refusal, *_: replace(refusal, metadata={"retry_after": 1}))
fault("capacity-wait-wrong", "limits.inflight", "asks for one second's wait at capacity", _LONGER)
edits(
    "rep-pen-default", "params.worker-defaults", "hands workers a repetition penalty", Router, "payload", "rep_pen", 1.1
)
edits("limit-default-small", "params.token-default", "hands workers a limit of 80", Router, "payload", "max_length", 80)
