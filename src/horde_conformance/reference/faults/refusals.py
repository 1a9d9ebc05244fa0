"""Ways to let through what the ADRs refuse, or to refuse what they allow."""

import re
from collections.abc import Callable
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response

from ..backend import Backend
from ..chat import Chat
from ..delivery import event
from ..front import Front
from ..overrides import Function, after, around, edited
from ..refusal import Json, Refusal, bad_request
from ..schema import DEFAULTS
from ..validation import FrontValidator, NativeValidator
from .registry import fault


def overlooks(param: str, when: Callable[[Json], object] = bool, validator: type = FrontValidator) -> type:
    """Let each problem pass whose param matches, in a body that `when` picks."""

    def objects(objection: bool, problem: Refusal, body: Json) -> bool:
        return objection and not (re.fullmatch(param, problem.param or "") and when(body))

    return after(validator, "objects_to", objects)


def rejects(param: str, when: Callable[[Json], object], validator: type = FrontValidator) -> type:
    def problems(found: list[Refusal], body: Json) -> list[Refusal]:
        return [bad_request(param, f"{param} is not allowed.")] if when(body) else found

    return after(validator, "problems", problems)


def _horde(body: Json) -> Json:
    return body["horde"] if isinstance(body.get("horde"), dict) else {}


def _tolerates(name: str, summary: str, tolerated: Callable[[str, object, Json], object]) -> None:
    def admits(known: bool, key: str, value: object, body: Json) -> bool:
        return known or (key not in DEFAULTS and bool(tolerated(key, value, body)))

    fault(name, "unknown-key", summary, after(FrontValidator, "admits", admits))


_tolerates("unknown-key-ignored", "ignores every unknown key", lambda key, value, body: True)
_tolerates("unknown-key-null", "drops null values before it checks keys", lambda key, value, body: value is None)
_tolerates("unknown-key-any-case", "matches keys in any case", lambda key, value, body: key.lower() in DEFAULTS)
_tolerates("unknown-key-streamed", "skips the check for streams", lambda key, value, body: body.get("stream"))
_tolerates("unknown-key-with-tools", "skips the check beside tools", lambda key, value, body: body.get("tools"))
_tolerates("unknown-key-not-first", "checks the first key alone", lambda key, _, body: key != next(iter(body["horde"])))
_tolerates("unknown-key-profile", "takes the profile that ADR 0021 rejects", lambda key, value, body: key == "profile")
_tolerates(
    "unknown-key-abbreviated",
    "takes a key that lacks its last letter",
    lambda key, value, body: any(option[:-1] == key for option in DEFAULTS if not option.endswith("s")),
)
_STRIPPED = after(FrontValidator, "parse", lambda body, raw: edited(body, "horde"))
fault("horde-stripped", "unknown-key", "sits behind a gateway that removes the horde object", _STRIPPED)
_ANY_KEY = after(NativeValidator, "admits", lambda *_: True)
fault("native-unknown-key", "native-vocabulary", "ignores unknown keys on the native route", _ANY_KEY)


def _as_event(response: Response, refusal: Refusal, request: Request) -> Response:
    streamed = re.search(rb'"stream":\s*true', getattr(request.state, "body", b""))
    return Response(event(refusal.envelope()), media_type="text/event-stream") if streamed else response


fault("refusal-as-event", "unknown-key", "refuses a stream with an event under 200", after(Front, "refuse", _as_event))


def _combines(name: str, summary: str, allowed: Callable[[Json, Json], object]) -> None:
    def objects(objection: bool, problem: Refusal, body: Json) -> bool:
        both = (problem.code, problem.param) == ("ChatRequestConflict", "horde.ignore")
        return objection and not (both and allowed(DEFAULTS | body["horde"], body))

    fault(name, "only-ignore", summary, after(FrontValidator, "objects_to", objects))


_combines("lists-combined", "takes both lists", lambda horde, body: True)
_combines("lists-disjoint", "refuses only lists that overlap", lambda o, _: not set(o["only"]) & set(o["ignore"]))
_combines("lists-equal", "takes two equal lists", lambda horde, body: horde["only"] == horde["ignore"])
_combines("lists-long", "checks lists of up to five ids alone", lambda horde, body: len(horde["only"]) > 5)
_combines("lists-with-tools", "skips the check beside tools", lambda horde, body: body.get("tools"))
_combines(
    "lists-with-options",
    "skips the check for one combination of other options",
    lambda horde, body: horde["context_fit"] == "grow" and not horde["slow_workers"],
)


def _lets_in(name: str, summary: str, when: Callable[[Json], object]) -> None:
    fault(name, "public-dry-run", summary, overlooks("horde.dry_run", when))


_lets_in("dry-run-public", "takes a public dry_run", bool)
_lets_in("dry-run-false", "takes dry_run: false", lambda body: body["horde"]["dry_run"] is False)
_lets_in("dry-run-null", "takes dry_run: null", lambda body: body["horde"]["dry_run"] is None)
_lets_in("dry-run-streamed", "takes dry_run in a stream", lambda body: body.get("stream"))
_lets_in("dry-run-with-tools", "takes dry_run beside tools", lambda body: body.get("tools"))
_lets_in("dry-run-with-ignore", "takes dry_run beside an ignore list", lambda body: body["horde"].get("ignore"))

_KEY = "horde.operation_key"
fault("operation-key-public", "public-operation-key", "takes a public operation_key", overlooks(_KEY))
_IN_MODELS = overlooks(_KEY, lambda body: body.get("models"))
fault("operation-key-with-models", "public-operation-key", "takes operation_key beside a models list", _IN_MODELS)
_ANY_TEXT = overlooks(_KEY, validator=NativeValidator)
fault("operation-key-any-text", "operation-key-format", "takes any text as an operation key", _ANY_TEXT)


def _misses(name: str, summary: str, missed: Callable[[str, int, Chat], object]) -> None:
    fault(name, "colon-model", summary, after(Front, "reserved", lambda colon, *entry: colon and not missed(*entry)))


_misses("colon-not-reserved", "hands colon ids to the backend", lambda model, index, chat: True)
_misses("colon-first-entry", "checks the first entry of models alone", lambda model, index, chat: index > 0)
_misses("colon-trailing", "misses a colon with nothing after it", lambda model, index, chat: model.endswith(":"))
_misses("colon-streamed", "skips the check for streams", lambda model, index, chat: chat.body.get("stream"))
_misses("colon-with-tools", "skips the check beside tools", lambda model, index, chat: chat.tools)
_misses("colon-long-id", "looks at the first 64 characters alone", lambda model, index, chat: ":" not in model[:64])


class _ServesListed(Front):
    def reserved(self, model: str, index: int, chat: Chat) -> bool:
        return super().reserved(model, index, chat) and not self.backend.registry.online(model)


fault("colon-listed-served", "colon-model", "serves a colon id that is listed", _ServesListed)


def _strip_suffixes(check: Function, chat: Chat) -> None:
    chat.models = [model.partition(":")[0] for model in chat.models]


def _rewrite_code(refuse: Function, refusal: Refusal, request: Request) -> object:
    return refuse(replace(refusal, code="404") if refusal.code == "model_not_found" else refusal, request)


_CUT, _REWRITTEN = around(Front, "check_colon", _strip_suffixes), around(Front, "refuse", _rewrite_code)
fault("colon-suffix-stripped", "colon-model", "cuts the suffix off and serves the base model", _CUT)
fault("colon-code-rewritten", "colon-model", 'sits behind a gateway that rewrites the code to "404"', _REWRITTEN)
_RESERVED = rejects("model", lambda body: ":" in str(body.get("model")), NativeValidator)
fault("native-colon-reserved", "native-colon-model", "reserves the colon on the native route too", _RESERVED)


def _resolves(name: str, summary: str, resolve: Callable[[str, str], str]) -> None:
    class Resolving(Backend):
        def resolve(self, name: str) -> str:
            return name if self.registry.online(name) else resolve(name, self.registry.workers[0].model)

    fault(name, "exact-model", summary, Resolving)


_resolves("model-any-case", "matches model ids in any case", lambda model, usual: model.lower())
_resolves("model-trimmed", "trims spaces off a model id", lambda model, usual: model.strip())
_resolves("model-substituted", "serves another model for an unknown id", lambda model, usual: usual)


def _refuses(name: str, clause: str, summary: str, key: str, when: Callable[[Json, Json], object]) -> None:
    fault(name, clause, summary, rejects(f"horde.{key}", lambda body: key in _horde(body) and when(_horde(body), body)))


_OLDER = after(FrontValidator, "admits", lambda known, key, *_: known and key != "include_reasoning")
fault("option-missing", "options-accepted", "does not know include_reasoning", _OLDER)
_refuses(
    "truncate-refused",
    "options-accepted",
    "refuses an explicit truncate_oldest",
    "context_fit",
    lambda horde, body: horde["context_fit"] == "truncate_oldest",
)
_refuses(
    "slow-refused-streamed",
    "options-accepted",
    "refuses slow_workers in a stream",
    "slow_workers",
    lambda _, body: body.get("stream"),
)
_EMPTY = rejects("horde", lambda body: body.get("horde") == {})
fault("empty-object-refused", "defaults", "refuses an empty horde object", _EMPTY)
_ANY_FIT = overlooks("horde.context_fit", lambda body: isinstance(body["horde"]["context_fit"], str))
fault("choice-unchecked", "option-values", "takes any text as a context fit", _ANY_FIT)
_NO_GUARD = after(FrontValidator, "objects_to", lambda objection, problem, body: "word 'json'" not in problem.message)
fault("guards-ignored", "openai-guards", "accepts openai_guards and refuses nothing", _NO_GUARD)
_STREAM_UNGUARDED = overlooks("messages", lambda body: body.get("stream") and body.get("response_format"))
fault("guards-streamed", "openai-guards", "applies no guard to a stream", _STREAM_UNGUARDED)
