"""Ways to give a job to the wrong worker, to hand over the wrong job, or to queue what must not be."""

from collections.abc import Callable
from dataclasses import replace

from starlette.responses import Response

from ..backend import Backend
from ..chat import GUARANTEES, Chat
from ..context import Fit, Fitter
from ..delivery import Delivery
from ..front import Front
from ..jobs import Job, Quote
from ..native import Native
from ..overrides import Function, after, always, around, edited
from ..refusal import Json, Refusal
from ..registry import ANONYMOUS
from ..replies import Replies
from ..routing import Router
from ..schema import DEFAULTS
from ..workers import Worker
from .registry import fault

# Lists of worker ids


def _routes_by_first_ids(option: str, count: int) -> type:
    """Return an override that routes by the first `count` ids in `only` or `ignore`. With 0, the list has no effect."""

    def passes(original: Function, worker: Worker, options: Json) -> object:
        ids = options[option] or []
        return original(worker, options | {option: ids[:count]})

    return around(Router, "passes", passes)


fault(
    "only-unused",
    "only-honoured",
    "checks the ids in only, then picks any worker",
    _routes_by_first_ids("only", count=0),
)
fault(
    "only-first-id",
    "only-honoured",
    "keeps the first id of only",
    _routes_by_first_ids("only", count=1),
)
fault(
    "only-first-five",
    "only-honoured",
    "keeps the first five ids of only",
    _routes_by_first_ids("only", count=5),
)
fault(
    "ignore-unused",
    "ignore-honoured",
    "checks the ids in ignore, then picks any worker",
    _routes_by_first_ids("ignore", count=0),
)
fault(
    "ignore-first-id",
    "ignore-honoured",
    "keeps the first id of ignore",
    _routes_by_first_ids("ignore", count=1),
)
fault(
    "ignore-first-five",
    "ignore-honoured",
    "keeps the first five ids of ignore",
    _routes_by_first_ids("ignore", count=5),
)


# Filters

FILTERS = ("only", "ignore", "trusted_workers", "validated_backends", "slow_workers")


def _checks_only_at_admission(option: str) -> type:
    """Return an override under which a filter decides whether a request is refused, but not who is handed its job."""

    def offers(original: Function, worker: Worker, job: Job) -> object:
        unfiltered_chat = job.chat.with_options({option: DEFAULTS[option]})
        return original(worker, replace(job, chat=unfiltered_chat))

    return around(Router, "offers", offers)


class _FallsBackToUntrusted(Delivery):
    """Drops `trusted_workers` from a job that no worker came for, and lets it wait again."""

    def nobody_came(self, job: Job) -> None:
        if job.chat.options["trusted_workers"]:
            job.chat = job.chat.with_options({"trusted_workers": False})
            self.backend.simulator.work(job)
        else:
            super().nobody_came(job)


class _QueuesAfterGivingUp(Delivery):
    """Tells the client that no worker came, and then leaves the job in the queue without `trusted_workers`."""

    def ended(self, job: Job, refusal: Refusal) -> Refusal:
        answer = super().ended(job, refusal)
        if job.chat.options["trusted_workers"]:
            job.chat = job.chat.with_options({"trusted_workers": False})
            job.cancelled = False
        return answer


def _passes_any_filter(original: Function, worker: Worker, options: Json) -> bool:
    active_filters = [name for name in FILTERS if options[name] != DEFAULTS[name]]
    if not active_filters:
        return True
    return any(original(worker, DEFAULTS | {name: options[name]}) for name in active_filters)


fault(
    "only-at-admission",
    "only-honoured",
    "checks only at admission, then queues without it",
    _checks_only_at_admission("only"),
)
fault(
    "trusted-at-admission",
    "trusted-workers",
    "checks trusted_workers at admission, then queues without it",
    _checks_only_at_admission("trusted_workers"),
)
fault(
    "slow-at-admission",
    "slow-workers",
    "checks slow_workers at admission, then queues without it",
    _checks_only_at_admission("slow_workers"),
)
fault(
    "trusted-served-late",
    "trusted-workers",
    "says that no trusted worker came, and then gives the job to an untrusted one",
    _QueuesAfterGivingUp,
)
fault(
    "trusted-falls-back",
    "trusted-workers",
    "serves from anyone when no trusted worker comes",
    _FallsBackToUntrusted,
)
fault(
    "filters-any-of",
    "options-combine",
    "joins the filters with 'or'",
    around(Router, "passes", _passes_any_filter),
)


# What a worker must declare


def _waive_features_unless_strict(needed: set[str], job: Job) -> set[str]:
    needs_guarantee = bool(needed & GUARANTEES)  # Only a strict request does.
    return needed if needs_guarantee else set()


fault(
    "strict-skips-overflow",
    "conformance",
    "strict needs no overflow guarantee",
    after(Router, "features", lambda needed, job: needed - {"prompt_overflow_refused"}),
)
fault(
    "strict-skips-schema",
    "conformance",
    "strict needs no schema guarantee",
    after(Router, "features", lambda needed, job: needed - {"structured_output_enforced"}),
)
fault(
    "best-effort-waives-features",
    "conformance",
    "best_effort waives features too",
    after(Router, "features", _waive_features_unless_strict),
)


# The record of a truncation


def _changes_adjustments(change: Callable[[list[Json]], list[Json]]) -> type:
    return after(Fitter, "fit", lambda fit, *_: replace(fit, adjustments=change(fit.adjustments)))


def _omit_truncation(adjustments: list[Json]) -> list[Json]:
    return [adjustment for adjustment in adjustments if adjustment["reason"] != "truncate_oldest"]


def _count_one_more_dropped(adjustments: list[Json]) -> list[Json]:
    miscounted = []
    for adjustment in adjustments:
        if adjustment["reason"] == "truncate_oldest":
            miscounted.append(adjustment | {"dropped_messages": adjustment["dropped_messages"] + 1})
        else:
            miscounted.append(adjustment)
    return miscounted


def _invent_truncation(adjustments: list[Json]) -> list[Json]:
    if adjustments:
        return adjustments
    return [{"from": 1, "to": 1, "reason": "truncate_oldest", "dropped_messages": 2}]


fault(
    "truncation-unrecorded",
    "truncation-recorded",
    "drops turns without saying so",
    _changes_adjustments(_omit_truncation),
)
fault(
    "truncation-miscounted",
    "truncation-recorded",
    "records one more dropped message than there was",
    _changes_adjustments(_count_one_more_dropped),
)
fault(
    "truncation-invented",
    "truncation-recorded",
    "records a truncation that did not happen",
    _changes_adjustments(_invent_truncation),
)


# Fitting the context


def _truncates_further(keep: Callable[[list[Json]], list[Json]]) -> type:
    """Return an override that, after a correct truncation, cuts what is left down to `keep(messages)`."""

    def truncate(fit: Fit, chat: Chat, largest_context: int, longest_reply: int) -> Fit:
        was_truncated = len(fit.messages) < len(chat.body["messages"])
        if was_truncated:
            return replace(fit, messages=keep(fit.messages))
        return fit

    return after(Fitter, "fit", truncate)


fault(
    "truncation-greedy",
    "context-fit",
    "drops more turns than it must",
    _truncates_further(keep=lambda messages: [messages[0], messages[-1]]),
)
fault(
    "truncation-drops-system",
    "context-fit",
    "drops the system message too",
    _truncates_further(keep=lambda messages: messages[1:]),
)
fault(
    "truncation-drops-last-message",
    "context-fit",
    "drops the newest message too",
    _truncates_further(keep=lambda messages: messages[:-1]),
)
fault(
    "truncation-newest-first",
    "context-fit",
    "drops the newest turns",
    after(Fitter, "turns", lambda turns, messages: turns[::-1]),
)
fault(
    "grow-to-largest",
    "context-fit",
    "grows to the largest context (a warning: the ADR allows it)",
    after(Fitter, "grown", lambda next_size, context, largest_context: largest_context),
)
fault(
    "context-length-unsent",
    "max-context-length",
    "hands every worker a context of 2048",
    after(Router, "payload", lambda payload, worker, job: payload | {"max_context_length": 2048}),
)


# Hidden reasoning


def _add_reasoning(provenance: Json, job: Job, reply: Json) -> Json:
    return provenance | {"debug": reply["message"].get("reasoning_content") or ""}


def _show_progress_unfiltered(shown: Json, job: Job, message: Json) -> Json:
    is_progress_post = any(message is post for post in job.progress)
    return message if is_progress_post else shown


fault(
    "reasoning-elsewhere",
    "include-reasoning",
    "repeats hidden reasoning in x_horde",
    after(Replies, "provenance", _add_reasoning),
)
fault(
    "reasoning-relayed",
    "include-reasoning",
    "relays hidden reasoning while the worker writes",
    after(Replies, "visible", _show_progress_unfiltered),
)


# Answers that are no reply


def _omit_finish_chunk(chunks: list[Json], job: Job, sent: Json) -> list[Json]:
    return [chunk for chunk in chunks if "x_horde" not in chunk]  # Only the finish chunk has `x_horde`.


def _crash(original: Function, job: Job) -> Json:
    raise Refusal(500, "InternalError", None, "The reply could not be read.", {"request_id": job.id})


def _omit_choices(completion: Json, job: Job) -> object:
    if job.chat.body.get("stream"):  # A stream's closing chunks are built from the choices.
        return completion
    return edited(completion, "choices")


fault(
    "stream-cut-short",
    "chat-served",
    "ends a stream before its finish chunk",
    after(Replies, "closing_chunks", _omit_finish_chunk),
)
fault(
    "stream-empty",
    "chat-served",
    "sends a stream without a chunk",
    always(Replies, "closing_chunks", []),
)
fault(
    "crash-after-reply",
    "chat-served",
    "answers 500 once the worker has replied",
    around(Replies, "completion", _crash),
)
fault(
    "completion-without-choices",
    "chat-served",
    "answers JSON that is no completion",
    after(Replies, "completion", _omit_choices),
)


# Jobs behind a refusal


class _QueuesOverCap(Backend):
    """Queues a job just before it refuses the request for its cost."""

    def check_cost(self, chat: Chat, quote: Quote) -> None:
        try:
            super().check_cost(chat, quote)
        except Refusal:
            self.create(chat, quote, "")
            raise


class _QueuesBeforeColonCheck(Front):
    """Queues a job for the base model of a `:free` id, and then refuses the id."""

    def check_colon(self, chat: Chat) -> None:
        model = chat.models[0]
        base_model = model.removesuffix(":free")
        if model.endswith(":free") and self.backend.registry.online(base_model):
            fit = self.backend.fit(chat, [base_model])
            self.backend.create(chat, Quote([base_model], fit, kudos=2), "")
        super().check_colon(chat)


class _QueuesTwice(Front):
    """Queues a spare job for each request, ahead of the real one. Nobody waits for the spare."""

    def forward(self, chat: Chat) -> Chat:
        chat = super().forward(chat)
        spare = self.backend.create(chat, self.backend.quote(chat, ANONYMOUS), ANONYMOUS)
        try:
            self.backend.check_servable(spare)
        except Refusal:
            self.backend.queue.cancel(spare)
        return chat


fault(
    "queued-twice",
    "one-job",
    "makes two jobs of each request",
    _QueuesTwice,
)
fault(
    "cap-queues-anyway",
    "refusal-queues-nothing",
    "queues a request that it refuses for its cost",
    _QueuesOverCap,
)
fault(
    "colon-queues-anyway",
    "refusal-queues-nothing",
    "queues a request before its colon check",
    _QueuesBeforeColonCheck,
)


# Dry runs and operation keys on the native route


class _IgnoresDryRun(Native):
    """Treats a dry run as a real request."""

    def accept(self, chat: Chat, quote: Quote, key: str) -> Response:
        return super().accept(chat.with_options({"dry_run": False}), quote, key)


def _queues_silently_with(option: str) -> type:
    """Return an override that answers a request with `option` as it should, and queues a job all the same."""

    class QueuesSilently(Native):
        def accept(self, chat: Chat, quote: Quote, key: str) -> Response:
            response = super().accept(chat, quote, key)
            claims_no_job = response.status_code == 200  # A new job is answered with 202.
            if claims_no_job and chat.options[option]:
                self.backend.create(chat, quote, key)
            return response

    return QueuesSilently


class _ReplaysAnyBody(Native):
    """Finds the earlier job by its operation key, without comparing the two requests."""

    def replayed(self, chat: Chat, key: str) -> Job | None:
        return self.operations.get((key, chat.options["operation_key"]))


fault(
    "native-dry-run-queues",
    "native-dry-run",
    "queues a native dry run",
    _IgnoresDryRun,
)
fault(
    "native-dry-run-queues-unseen",
    "native-dry-run",
    "quotes a dry run, and queues it too",
    _queues_silently_with("dry_run"),
)
fault(
    "operation-key-forgotten",
    "operation-key-replay",
    "creates a second job for a repeated key",
    always(Native, "replayed", None),
)
fault(
    "operation-key-no-conflict",
    "operation-key-replay",
    "replays the first job for another request",
    _ReplaysAnyBody,
)
fault(
    "operation-key-replay-queues",
    "operation-key-replay",
    "gives the first id, and queues again",
    _queues_silently_with("operation_key"),
)


# Workers whose model has a colon

fault(
    "colon-name-unserved",
    "colon-registration",
    "hands no job to a worker with a colon name",
    after(Router, "offers", lambda offered, worker, job: offered and ":" not in worker.model),
)
