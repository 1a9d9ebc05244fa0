"""Ways to let through what the ADRs refuse, or to refuse what they allow."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response

from ..backend import Backend
from ..chat import Chat
from ..delivery import event
from ..front import Front
from ..overrides import Function, after, always, around, edited
from ..refusal import Json, Refusal, bad_request
from ..rules import json_is_asked_for
from ..schema import DEFAULTS
from ..validation import FrontValidator, NativeValidator
from .registry import fault


def overlooks(param: str, when: Callable[[Json], object] = lambda body: True, validator: type = FrontValidator) -> type:
    """Return an override that lets a problem pass if its whole param matches the regular expression `param`.

    `when` picks the bodies for which it does so. It is called only for a body that has such a problem.
    """

    def objects_to(would_object: bool, problem: Refusal, body: Json) -> bool:
        if re.fullmatch(param, problem.param or "") and when(body):
            return False
        return would_object

    return after(validator, "objects_to", objects_to)


def rejects(param: str, when: Callable[[Json], object], validator: type = FrontValidator) -> type:
    """Return an override that refuses the bodies which `when` picks, with a 400 that names `param`."""

    def problems(real_problems: Iterable[Refusal], body: Json) -> Iterable[Refusal]:
        if when(body):
            return [bad_request(param, f"{param} is not allowed.")]
        return real_problems

    return after(validator, "problems", problems)


# Unknown keys in the `horde` object


def _admits_unknown_key(when: Callable[[str, object, Json], object]) -> type:
    """Return an override that takes an unknown key if `when(key, value, body)` holds. Native keys stay refused."""

    def admits(admitted: bool, key: str, value: object, body: Json) -> bool:
        if key not in DEFAULTS and when(key, value, body):
            return True
        return admitted

    return after(FrontValidator, "admits", admits)


def _lacks_last_letter(key: str) -> bool:
    """Return whether the key is an option's name without its last letter. The singular of a plural does not count."""
    return any(key == option[:-1] for option in DEFAULTS if not option.endswith("s"))


def _refusal_as_event(response: Response, refusal: Refusal, request: Request) -> Response:
    raw_body = getattr(request.state, "body", b"")
    if re.search(rb'"stream":\s*true', raw_body):
        return Response(event(refusal.envelope()), media_type="text/event-stream")
    return response


fault(
    "unknown-key-ignored",
    "unknown-key",
    "ignores every unknown key",
    _admits_unknown_key(when=lambda key, value, body: True),
)
fault(
    "unknown-key-null",
    "unknown-key",
    "drops null values before it checks keys",
    _admits_unknown_key(when=lambda key, value, body: value is None),
)
fault(
    "unknown-key-any-case",
    "unknown-key",
    "matches keys in any case",
    _admits_unknown_key(when=lambda key, value, body: key.lower() in DEFAULTS),
)
fault(
    "unknown-key-streamed",
    "unknown-key",
    "skips the check for streams",
    _admits_unknown_key(when=lambda key, value, body: body.get("stream")),
)
fault(
    "unknown-key-with-tools",
    "unknown-key",
    "skips the check beside tools",
    _admits_unknown_key(when=lambda key, value, body: body.get("tools")),
)
fault(
    "unknown-key-not-first",
    "unknown-key",
    "checks the first key alone",
    _admits_unknown_key(when=lambda key, value, body: key != next(iter(body["horde"]))),
)
fault(
    "unknown-key-profile",
    "unknown-key",
    "takes the profile that ADR 0021 rejects",
    _admits_unknown_key(when=lambda key, value, body: key == "profile"),
)
fault(
    "unknown-key-abbreviated",
    "unknown-key",
    "takes a key that lacks its last letter",
    _admits_unknown_key(when=lambda key, value, body: _lacks_last_letter(key)),
)
fault(
    "horde-stripped",
    "unknown-key",
    "sits behind a gateway that removes the horde object",
    after(FrontValidator, "parse", lambda body, raw: edited(body, "horde")),
)
fault(
    "native-unknown-key",
    "native-vocabulary",
    "ignores unknown keys on the native route",
    always(NativeValidator, "admits", result=True),
)
fault(
    "refusal-as-event",
    "unknown-key",
    "refuses a stream with an event under 200",
    after(Front, "refuse", _refusal_as_event),
)


# `only` together with `ignore`


def is_list_conflict(problem: Refusal) -> bool:
    return problem.code == "ChatRequestConflict" and problem.param == "horde.ignore"


def _takes_both_lists(when: Callable[[Json, Json], object]) -> type:
    """Return an override that takes `only` beside `ignore` if `when(options, body)` holds."""

    def objects_to(would_object: bool, problem: Refusal, body: Json) -> bool:
        if is_list_conflict(problem) and when(DEFAULTS | body["horde"], body):
            return False
        return would_object

    return after(FrontValidator, "objects_to", objects_to)


fault(
    "lists-combined",
    "only-ignore",
    "takes both lists",
    _takes_both_lists(when=lambda options, body: True),
)
fault(
    "lists-disjoint",
    "only-ignore",
    "refuses only lists that overlap",
    _takes_both_lists(when=lambda options, body: set(options["only"]).isdisjoint(options["ignore"])),
)
fault(
    "lists-equal",
    "only-ignore",
    "takes two equal lists",
    _takes_both_lists(when=lambda options, body: options["only"] == options["ignore"]),
)
fault(
    "lists-long",
    "only-ignore",
    "checks lists of up to five ids alone",
    _takes_both_lists(when=lambda options, body: len(options["only"]) > 5),
)
fault(
    "lists-with-tools",
    "only-ignore",
    "skips the check beside tools",
    _takes_both_lists(when=lambda options, body: body.get("tools")),
)
fault(
    "lists-with-options",
    "only-ignore",
    "skips the check for one combination of other options",
    _takes_both_lists(when=lambda options, body: options["context_fit"] == "grow" and not options["slow_workers"]),
)


# The keys that only the native route takes

fault(
    "dry-run-public",
    "public-dry-run",
    "takes a public dry_run",
    overlooks("horde.dry_run"),
)
fault(
    "dry-run-false",
    "public-dry-run",
    "takes dry_run: false",
    overlooks("horde.dry_run", when=lambda body: body["horde"]["dry_run"] is False),
)
fault(
    "dry-run-null",
    "public-dry-run",
    "takes dry_run: null",
    overlooks("horde.dry_run", when=lambda body: body["horde"]["dry_run"] is None),
)
fault(
    "dry-run-streamed",
    "public-dry-run",
    "takes dry_run in a stream",
    overlooks("horde.dry_run", when=lambda body: body.get("stream")),
)
fault(
    "dry-run-with-tools",
    "public-dry-run",
    "takes dry_run beside tools",
    overlooks("horde.dry_run", when=lambda body: body.get("tools")),
)
fault(
    "dry-run-with-ignore",
    "public-dry-run",
    "takes dry_run beside an ignore list",
    overlooks("horde.dry_run", when=lambda body: body["horde"].get("ignore")),
)
fault(
    "operation-key-public",
    "public-operation-key",
    "takes a public operation_key",
    overlooks("horde.operation_key"),
)
fault(
    "operation-key-with-models",
    "public-operation-key",
    "takes operation_key beside a models list",
    overlooks("horde.operation_key", when=lambda body: body.get("models")),
)
fault(
    "operation-key-any-text",
    "operation-key-format",
    "takes any text as an operation key",
    overlooks("horde.operation_key", validator=NativeValidator),
)


# Model ids with a colon


def _misses_colon(when: Callable[[str, int, Chat], object]) -> type:
    """Return an override that hands a colon id to the backend if `when(model, index, chat)` holds."""

    def reserved(has_colon: bool, model: str, index: int, chat: Chat) -> bool:
        return has_colon and not when(model, index, chat)

    return after(Front, "reserved", reserved)


class _ServesListedColonId(Front):
    """Reserves a colon id only while no worker serves it."""

    def reserved(self, model: str, index: int, chat: Chat) -> bool:
        return super().reserved(model, index, chat) and not self.backend.registry.online(model)


class _StripsColonSuffix(Front):
    """Cuts each model id at its colon, so that the check finds none."""

    def check_colon(self, chat: Chat) -> None:
        chat.models = [model.partition(":")[0] for model in chat.models]
        super().check_colon(chat)


def _rewrite_not_found_code(original: Function, refusal: Refusal, request: Request) -> object:
    if refusal.code == "model_not_found":
        refusal = replace(refusal, code="404")
    return original(refusal, request)


fault(
    "colon-not-reserved",
    "colon-model",
    "hands colon ids to the backend",
    _misses_colon(when=lambda model, index, chat: True),
)
fault(
    "colon-first-entry",
    "colon-model",
    "checks the first entry of models alone",
    _misses_colon(when=lambda model, index, chat: index > 0),
)
fault(
    "colon-trailing",
    "colon-model",
    "misses a colon with nothing after it",
    _misses_colon(when=lambda model, index, chat: model.endswith(":")),
)
fault(
    "colon-streamed",
    "colon-model",
    "skips the check for streams",
    _misses_colon(when=lambda model, index, chat: chat.body.get("stream")),
)
fault(
    "colon-with-tools",
    "colon-model",
    "skips the check beside tools",
    _misses_colon(when=lambda model, index, chat: chat.tools),
)
fault(
    "colon-long-id",
    "colon-model",
    "looks at the first 64 characters alone",
    _misses_colon(when=lambda model, index, chat: ":" not in model[:64]),
)
fault(
    "colon-listed-served",
    "colon-model",
    "serves a colon id that is listed",
    _ServesListedColonId,
)
fault(
    "colon-suffix-stripped",
    "colon-model",
    "cuts the suffix off and serves the base model",
    _StripsColonSuffix,
)
fault(
    "colon-code-rewritten",
    "colon-model",
    'sits behind a gateway that rewrites the code to "404"',
    around(Front, "refuse", _rewrite_not_found_code),
)
fault(
    "native-colon-reserved",
    "native-colon-model",
    "reserves the colon on the native route too",
    rejects("model", when=lambda body: ":" in str(body.get("model")), validator=NativeValidator),
)


# Model ids that match inexactly


def _resolves_unserved_id(to: Callable[[str, str], str]) -> type:
    """Return an override that replaces a model id which no worker serves with `to(model, first_model)`.

    `first_model` is the model of the first registered worker.
    """

    class Guessing(Backend):
        def resolve(self, name: str) -> str:
            name = super().resolve(name)
            if self.registry.online(name):
                return name
            return to(name, self.registry.workers[0].model)

    return Guessing


fault(
    "model-any-case",
    "exact-model",
    "matches model ids in any case",
    _resolves_unserved_id(to=lambda model, first_model: model.lower()),
)
fault(
    "model-trimmed",
    "exact-model",
    "trims spaces off a model id",
    _resolves_unserved_id(to=lambda model, first_model: model.strip()),
)
fault(
    "model-substituted",
    "exact-model",
    "serves another model for an unknown id",
    _resolves_unserved_id(to=lambda model, first_model: first_model),
)


# Valid options that are refused


def _rejects_option(option: str, when: Callable[[object, Json], object]) -> type:
    """Return an override that refuses a request which states `option`, if `when(value, body)` holds."""

    def applies(body: Json) -> object:
        horde = body.get("horde")
        if not isinstance(horde, dict) or option not in horde:
            return False
        return when(horde[option], body)

    return rejects(f"horde.{option}", when=applies)


fault(
    "option-missing",
    "options-accepted",
    "does not know include_reasoning",
    after(FrontValidator, "admits", lambda admitted, key, value, body: admitted and key != "include_reasoning"),
)
fault(
    "truncate-refused",
    "options-accepted",
    "refuses an explicit truncate_oldest",
    _rejects_option("context_fit", when=lambda value, body: value == "truncate_oldest"),
)
fault(
    "slow-refused-streamed",
    "options-accepted",
    "refuses slow_workers in a stream",
    _rejects_option("slow_workers", when=lambda value, body: body.get("stream")),
)
fault(
    "empty-object-refused",
    "defaults",
    "refuses an empty horde object",
    rejects("horde", when=lambda body: body.get("horde") == {}),
)


# Options whose checks are skipped


def is_from_json_guard(problem: Refusal) -> bool:
    return "word 'json'" in problem.message  # Only its message tells that rule from the others.


def _objects_unless_json_guard(would_object: bool, problem: Refusal, body: Json) -> bool:
    return would_object and not is_from_json_guard(problem)


fault(
    "choice-unchecked",
    "option-values",
    "takes any text as a context fit",
    overlooks("horde.context_fit", when=lambda body: isinstance(body["horde"]["context_fit"], str)),
)
fault(
    "guards-ignored",
    "openai-guards",
    "accepts openai_guards and refuses nothing",
    after(FrontValidator, "objects_to", _objects_unless_json_guard),
)
fault(
    "guards-streamed",
    "openai-guards",
    "applies no guard to a stream",
    overlooks("messages", when=lambda body: body.get("stream") and body.get("response_format")),
)


class _GuardsMissParts(FrontValidator):
    """Applies the guard on the word "json" once more, to the messages whose content is a string."""

    def problems(self, body: Json) -> Iterator[Refusal]:
        yield from super().problems(body)
        plain_messages = [message for message in body["messages"] if not isinstance(message.get("content"), list)]
        yield from json_is_asked_for(self._normalised(body) | {"messages": plain_messages})


fault(
    "guards-miss-parts",
    "openai-guards",
    "misses the word json in a text part, and so refuses the request",
    _GuardsMissParts,
)
