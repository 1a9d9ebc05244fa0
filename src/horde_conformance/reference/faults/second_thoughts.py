"""Ways to lose a rule by deciding twice: two copies of a key, a second model, a fallback, or an early price."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from starlette.requests import Request

from ..backend import Backend, price_in_kudos
from ..chat import Chat
from ..context import DEFAULT_CONTEXT
from ..front import Front
from ..jobs import Job, Quote
from ..overrides import Function, after, around, edited
from ..queue import Attempt, Queue
from ..refusal import Json
from ..routing import Router
from ..schema import DEFAULTS
from ..validation import FrontValidator
from ..workers import Worker
from .options import forwards, loses
from .registry import fault
from .serving import FILTERS
from .traits import body_as_sent

# Two copies of a key


def _first_copies(raw: bytes) -> bytes:
    """Return the body as a parser reads it that keeps the first of a repeated key."""
    last_copies = body_as_sent(raw)
    if not last_copies:
        return raw
    first_copies = json.loads(raw, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    return raw if first_copies == last_copies else json.dumps(first_copies).encode()


def _check_first_horde_and_use_last(original: Function, raw: bytes, request: Request) -> object:
    checked = _first_copies(raw)
    chat: Chat = original(checked, request)
    return chat if checked == raw else replace(chat, options=DEFAULTS | body_as_sent(raw).get("horde", {}))


def _check_first_model(has_colon: bool, model: str, index: int, chat: Chat) -> bool:
    first_model = body_as_sent(_first_copies(chat.raw)).get("model")
    return ":" in first_model if isinstance(first_model, str) and first_model != model else has_colon


fault(
    "first-horde-checked",
    "public-dry-run",
    "checks the first of two horde objects, and uses the last",
    around(Front, "read", _check_first_horde_and_use_last),
)
fault(
    "first-model-checked",
    "colon-model",
    "looks for a colon in the first of two model keys, and uses the last",
    after(Front, "reserved", _check_first_model),
)


# A second model, and a fallback


def _offers_despite_filters(when: Callable[[Queue, Worker, Job], bool]) -> type:
    """Return an override that hands a worker a job that the filters keep from it, if `when` holds."""

    class OffersDespiteFilters(Queue):
        def pop(self, worker: Worker) -> Attempt | None:
            for job in self.jobs.values():
                unfiltered = replace(job, chat=job.chat.with_options({name: DEFAULTS[name] for name in FILTERS}))
                if job.waiting and self.router.offers(worker, unfiltered) and when(self, worker, job):
                    return self.hand(job, worker)
            return super().pop(worker)

    return OffersDespiteFilters


def _has_second_model(queue: Queue, worker: Worker, job: Job) -> bool:
    return worker.model in job.chat.models[1:]


def _alone_declares_features(queue: Queue, worker: Worker, job: Job) -> bool:
    others = [other for other in queue.registry.online(worker.model) if other is not worker]
    return not any(queue.router.declares(other, job) for other in others)


def _served_this_user_last(queue: Queue, worker: Worker, job: Job) -> bool:
    user = job.chat.body.get("user")
    earlier = [each.worker for each in queue.jobs.values() if each.reply and each.chat.body.get("user") == user]
    return bool(user) and earlier[-1:] == [worker]


fault(
    "second-model-unfiltered",
    "options-combine",
    "applies the filters only to the workers of the first of models",
    _offers_despite_filters(_has_second_model),
)
fault(
    "capable-worker-unfiltered",
    "options-combine",
    "hands a job to an excluded worker if no other has its features",
    _offers_despite_filters(_alone_declares_features),
)
fault(
    "user-sticks-to-worker",
    "options-per-request",
    "hands a user's job to the worker of the last one, whatever its filters",
    _offers_despite_filters(_served_this_user_last),
)


def _requeue_without_lists(original: Function, attempt: Attempt) -> None:
    original(attempt)
    attempt.job.chat = attempt.job.chat.with_options({"only": None, "ignore": None})


fault(
    "requeued-without-lists",
    "options-combine",
    "requeues a failed job without only and ignore",
    around(Queue, "fault", _requeue_without_lists),
)


# A price or a context that is settled too early


def _checks_cap_against(price: Callable[[Quote], int]) -> type:
    def check_cost(original: Function, chat: Chat, quote: Quote) -> None:
        original(chat, replace(quote, kudos=price(quote)))

    return around(Backend, "check_cost", check_cost)


def _price_before_growing(quote: Quote) -> int:
    fit = replace(quote.fit, context=min(quote.fit.context, DEFAULT_CONTEXT))
    return max(price_in_kudos(fit, model) for model in quote.models)


def _default_context_unless_stated(payload: Json, worker: Worker, job: Job) -> Any:
    return payload if job.chat.options["max_context_length"] else edited(payload, "max_context_length", DEFAULT_CONTEXT)


fault(
    "cap-for-first-model",
    "max-kudos",
    "checks max_kudos against the first of models",
    _checks_cap_against(lambda quote: price_in_kudos(quote.fit, quote.models[0])),
)
fault(
    "cap-before-growing",
    "max-kudos",
    "checks max_kudos before it grows the context",
    _checks_cap_against(_price_before_growing),
)
fault(
    "grown-context-not-handed",
    "context-fit",
    "records a grown context, and hands the worker the default one",
    after(Router, "payload", _default_context_unless_stated),
)


# The forms of "unset"


def _has_null_option(chat: Chat) -> bool:
    return None in (body_as_sent(chat.raw).get("horde") or {}).values()


def _zero_values_for_empty_object(chat: Chat) -> Json:
    return {"slow_workers": False, "include_reasoning": False} if body_as_sent(chat.raw).get("horde") == {} else {}


def _without_zero_cap(body: Json, raw: bytes) -> Any:
    horde = body.get("horde")
    return edited(body, "horde.max_kudos") if isinstance(horde, dict) and horde.get("max_kudos") == 0 else body


fault(
    "null-list-wins",
    "ignore-honoured",
    "loses ignore beside an option that is null",
    loses("ignore", when=_has_null_option),
)
fault(
    "empty-object-is-false",
    "defaults",
    "reads each flag of an empty horde object as false",
    forwards(_zero_values_for_empty_object),
)
fault(
    "zero-cap-is-none",
    "max-kudos",
    "reads max_kudos: 0 as no cap",
    after(FrontValidator, "parse", _without_zero_cap),
)
