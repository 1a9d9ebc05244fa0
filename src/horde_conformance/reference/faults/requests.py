"""Ways to break the front's promises, beyond the ADRs, about routes, keys and requests."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ..backend import Backend
from ..chat import Chat
from ..front import MAX_BODY, Front
from ..limits import Limits
from ..overrides import ABSENT, Function, after, always, around, edited
from ..refusal import Json, Refusal, json_response
from ..registry import ANONYMOUS, Registry
from ..replies import Replies
from ..routing import Router
from ..validation import FrontValidator
from .refusals import overlooks, rejects
from .registry import fault


def edits(name: str, clause: str, summary: str, part: type, method: str, path: str, value: object = ABSENT) -> None:
    """Register a fault that puts `value` at a dotted `path` in the JSON that a part's method returns.

    The value `ABSENT` removes the key.
    """
    fault(name, clause, summary, after(part, method, lambda result, *_: edited(result, path, value)))


def _has_more_than(field: str, limit: int) -> Callable[[Json], bool]:
    """Return a test for bodies whose `field` is a list of more than `limit` items."""
    return lambda body: isinstance(body.get(field), list) and len(body[field]) > limit


# Routes


def _lacks_route(path: str) -> type:
    return after(Front, "routes", lambda routes: [route for route in routes if route.path != path])


def _answers_get(path: str, content: Json) -> type:
    """Return an override that answers every GET of `path` with `content`."""

    async def handler(request: Request) -> Response:
        return json_response(content)

    class WithReplacedRoute(Front):
        def routes(self) -> list[Route]:
            others = [route for route in super().routes() if route.path != path]
            return [*others, self.route("GET", path, handler)]

    return WithReplacedRoute


fault(
    "healthz-status",
    "routes.healthz",
    "answers /healthz with a status alone",
    _answers_get("/healthz", {"status": "ok"}),
)
fault(
    "redoc-missing",
    "routes.docs",
    "has no /redoc",
    _lacks_route("/redoc"),
)
fault(
    "routing-exposed",
    "routes.routing",
    "shows /routing through a proxy",
    _answers_get("/routing", {"instances": [], "drain_agents": []}),
)
fault(
    "card-route-missing",
    "routes.model-get",
    "has no route for one card",
    _lacks_route("/v1/models/{id:path}"),
)
edits(
    "list-unnamed",
    "routes.model-list",
    "calls its model list a page",
    part=Front,
    method="model_list",
    path="object",
    value="page",
)
edits(
    "card-limits-differ",
    "routes.model-card",
    "states two context lengths",
    part=Replies,
    method="card",
    path="context_length",
    value=2048,
)
edits(
    "parameters-unlisted",
    "routes.model-parameters",
    "lists one parameter",
    part=Replies,
    method="card",
    path="supported_parameters",
    value=["stop"],
)
edits(
    "cors-hides-retry",
    "routes.cors",
    "exposes no header to a browser",
    part=Front,
    method="cors",
    path="expose_headers",
    value=ABSENT,
)
edits(
    "preflight-get-only",
    "routes.preflight",
    "allows no POST from a browser",
    part=Front,
    method="cors",
    path="allow_methods",
    value=["GET"],
)


# Keys


def _refuse_anonymous_chat(key: str, request: Request) -> str:
    if request.method == "POST" and "authorization" not in request.headers:
        raise Refusal(401, "InvalidAPIKey", None, "Send a key.")
    return key


def _malformed_header_as_anonymous(original: Function, request: Request) -> object:
    if request.headers.get("authorization", "").startswith("Bearer "):
        return original(request)
    return ANONYMOUS


fault(
    "anonymous-refused",
    "auth.anonymous",
    "wants a key for chat",
    after(Front, "key", _refuse_anonymous_chat),
)
fault(
    "any-authorization",
    "auth.malformed",
    "takes a malformed header for none",
    around(Front, "key", _malformed_header_as_anonymous),
)
fault(
    "any-key",
    "auth.unknown-key",
    "takes any key",
    around(Registry, "check_key", lambda original, key: key),
)


# `model` and `models`

fault(
    "model-with-models",
    "model.exactly-one",
    "takes model beside models",
    overlooks("models", when=lambda body: body.get("model")),
)
fault(
    "models-empty",
    "model.empty",
    "takes an empty models list",
    overlooks("models", when=lambda body: body["models"] == []),
)
fault(
    "models-six",
    "model.list-size",
    "takes six models",
    overlooks("models", when=_has_more_than("models", 5)),
)
fault(
    "models-repeated",
    "model.list-repeat",
    "takes a model twice",
    overlooks(r"models\[\d]"),
)


# Parameters

fault(
    "temperature-unchecked",
    "params.temperature-range",
    "takes any temperature",
    overlooks("temperature"),
)
fault(
    "temperature-below-two",
    "params.temperature-range",
    "refuses a temperature of 2",
    rejects("temperature", when=lambda body: body.get("temperature") == 2),
)
fault(
    "top-p-unchecked",
    "params.top-p-range",
    "takes any top_p",
    overlooks("top_p"),
)
fault(
    "presence-unchecked",
    "params.penalty-range",
    "takes any presence penalty",
    overlooks("presence_penalty"),
)
fault(
    "tokens-unbounded",
    "params.token-range",
    "takes 16,385 tokens",
    overlooks("max_tokens", when=lambda body: body["max_tokens"] == 16385),
)
fault(
    "limits-may-differ",
    "params.token-agree",
    "takes two different limits",
    overlooks("max_completion_tokens", when=lambda body: body.get("max_tokens")),
)
fault(
    "n-unchecked",
    "params.n",
    "takes any n",
    overlooks("n"),
)
fault(
    "stops-unbounded",
    "params.stop",
    "takes five stops",
    overlooks("stop"),
)
fault(
    "effort-unchecked",
    "params.reasoning-effort",
    "takes any reasoning effort",
    overlooks("reasoning_effort"),
)
fault(
    "seed-coerced",
    "params.types",
    "takes a seed with a fraction",
    overlooks("seed"),
)
fault(
    "null-parameter-dropped",
    "params.unknown",
    "takes an unknown key that is null",
    overlooks("top_k", when=lambda body: body["top_k"] is None),
)
fault(
    "logprobs-false-refused",
    "params.no-ops",
    "refuses logprobs: false",
    rejects("logprobs", when=lambda body: "logprobs" in body),
)
fault(
    "stream-options-alone",
    "params.stream-options",
    "takes stream_options without a stream",
    overlooks("stream_options"),
)
fault(
    "metadata-refused",
    "params.annotations",
    "refuses metadata",
    rejects("metadata", when=lambda body: body.get("metadata")),
)


# Messages

fault(
    "messages-empty",
    "messages.required",
    "takes an empty list of messages",
    overlooks("messages", when=lambda body: body.get("messages") == []),
)
fault(
    "any-role",
    "messages.roles",
    "takes any role",
    overlooks(r"messages\[\d+]\.role"),
)
fault(
    "content-optional",
    "messages.content",
    "takes a message without content",
    overlooks(r"messages\[\d+]\.content"),
)
fault(
    "any-part",
    "messages.part-types",
    "takes any type of part",
    overlooks(r".*\.type=.*"),
)
fault(
    "extra-keys-refused",
    "messages.extra-keys",
    "refuses a message's annotations",
    rejects("messages", when=lambda body: "annotations" in str(body)),
)


# Tools, formats and images

fault(
    "calls-from-anyone",
    "tools.calls-role",
    "takes tool calls from a user",
    overlooks(r"messages\[0]\.tool_calls"),
)
fault(
    "calls-left-open",
    "tools.history",
    "takes a history that ends in open calls",
    overlooks("messages", when=lambda body: "tool_calls" in str(body)),
)
fault(
    "any-tool-name",
    "tools.shape",
    "takes any name of a tool",
    overlooks(r"tools\[\d+]\.function\.name"),
)
fault(
    "choice-without-tools",
    "tools.choice",
    "takes tool_choice without tools",
    overlooks("tool_choice", when=lambda body: not body.get("tools")),
)
fault(
    "strict-unchecked",
    "tools.strict-schema",
    "takes an open schema as strict",
    overlooks(r"tools\[\d+]\.function\.parameters"),
)
fault(
    "format-extra-key",
    "format.shape",
    "takes an unknown key in a format",
    overlooks(r"response_format\.json_schema\.schema_"),
)
fault(
    "any-detail",
    "images.shape",
    "takes any detail of an image",
    overlooks(r".*\.detail"),
)


# How many of each a request may have

fault(
    "images-unbounded",
    "images.limits",
    "takes 21 images",
    overlooks("messages", when=lambda body: "image_url" in str(body)),
)
fault(
    "messages-unbounded",
    "limits.messages",
    "takes any number of messages",
    overlooks("messages", when=_has_more_than("messages", 1024)),
)
fault(
    "tools-unbounded",
    "limits.tools",
    "takes any number of tools",
    overlooks("tools", when=_has_more_than("tools", 0)),
)


# The backend's checks


class _SkipsUnknownModels(Backend):
    """Looks for unknown models only if no requested model has a worker."""

    def models(self, chat: Chat) -> list[str]:
        served = [name for name in chat.models if self.registry.online(name)]
        return served or super().models(chat)


fault(
    "seed-to-anyone",
    "params.features",
    "gives a seed to any worker",
    after(Router, "features", lambda needed, job: needed - {"seed"}),
)
fault(
    "unknown-entry-skipped",
    "model.unknown",
    "passes over an unknown entry",
    _SkipsUnknownModels,
)
fault(
    "images-unread",
    "images.backend",
    "reads no image",
    always(Backend, "check_images", None),
)


# Reading the body, and the front's limits


def _read_constants_as_one(original: Function, raw: bytes) -> object:
    return original(re.sub(rb"NaN|-?Infinity", b"1", raw))


class _ChecksValuesFirst(FrontValidator):
    """Reports a body's wrong values before its unknown keys."""

    def problems(self, body: Json) -> Iterator[Refusal]:
        yield from self.wrong_values(body)
        yield from super().problems(body)


fault(
    "nan-accepted",
    "errors.bad-json",
    "reads NaN as a number",
    around(FrontValidator, "parse", _read_constants_as_one),
)
fault(
    "values-first",
    "errors.order",
    "checks values before keys",
    _ChecksValuesFirst,
)
fault(
    "body-unbounded",
    "limits.body",
    "takes a body of any size",
    always(Front, "max_body", 2 * MAX_BODY),
)
fault(
    "capacity-wait-wrong",
    "limits.inflight",
    "asks for one second's wait at capacity",
    after(Limits, "refusal", lambda refusal, *_: replace(refusal, metadata={"retry_after": 1})),
)


# The defaults that workers are handed

edits(
    "rep-pen-default",
    "params.worker-defaults",
    "hands workers a repetition penalty",
    part=Router,
    method="payload",
    path="rep_pen",
    value=1.1,
)
edits(
    "limit-default-small",
    "params.token-default",
    "hands workers a limit of 80",
    part=Router,
    method="payload",
    path="max_length",
    value=80,
)
