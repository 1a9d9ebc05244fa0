"""Ways to give a job to the wrong worker, to hand over the wrong job, or to queue what must not be."""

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
from ..replies import Replies
from ..routing import Router
from ..schema import DEFAULTS
from ..workers import Worker
from .registry import fault

_FILTERS = ("only", "ignore", "trusted_workers", "validated_backends", "slow_workers")


def _keeps(name: str, option: str, count: int, summary: str) -> None:
    def passes(original: Function, worker: Worker, options: Json) -> object:
        return original(worker, options | {option: (options[option] or [])[:count]})

    fault(name, f"{option}-honoured", summary, around(Router, "passes", passes))


_keeps("only-unused", "only", 0, "checks the ids in only, then picks any worker")
_keeps("only-first-id", "only", 1, "keeps the first id of only")
_keeps("only-first-five", "only", 5, "keeps the first five ids of only")
_keeps("ignore-unused", "ignore", 0, "checks the ids in ignore, then picks any worker")
_keeps("ignore-first-id", "ignore", 1, "keeps the first id of ignore")
_keeps("ignore-first-five", "ignore", 5, "keeps the first five ids of ignore")


def _without(job: Job, *options: str) -> Chat:
    return replace(job.chat, options=job.chat.options | {option: DEFAULTS[option] for option in options})


def _at_admission(name: str, clause: str, option: str) -> None:
    def offers(original: Function, worker: Worker, job: Job) -> object:
        return original(worker, replace(job, chat=_without(job, option)))

    fault(name, clause, f"checks {option} at admission, then queues without it", around(Router, "offers", offers))


_at_admission("only-at-admission", "only-honoured", "only")
_at_admission("trusted-at-admission", "trusted-workers", "trusted_workers")
_at_admission("slow-at-admission", "slow-workers", "slow_workers")


class _FallsBack(Delivery):
    def nobody_came(self, job: Job) -> None:
        if (anyone := _without(job, "trusted_workers")) == job.chat:
            super().nobody_came(job)
        job.chat = anyone
        self.backend.simulator.work(job)


def _any_filter(passes: Function, worker: Worker, options: Json) -> bool:
    stated = [name for name in _FILTERS if options[name] != DEFAULTS[name]]
    return not stated or any(passes(worker, DEFAULTS | {name: options[name]}) for name in stated)


fault("trusted-falls-back", "trusted-workers", "serves from anyone when no trusted worker comes", _FallsBack)
fault("filters-any-of", "options-combine", "joins the filters with 'or'", around(Router, "passes", _any_filter))


def _needs(name: str, summary: str, change: Function) -> None:
    fault(name, "conformance", summary, after(Router, "features", change))


_needs("strict-skips-overflow", "strict needs no overflow guarantee", lambda n, job: n - {"prompt_overflow_refused"})
_needs("strict-skips-schema", "strict needs no schema guarantee", lambda n, job: n - {"structured_output_enforced"})
_needs("best-effort-waives-features", "best_effort waives features too", lambda n, job: n if n & GUARANTEES else set())


def _fits(name: str, clause: str, summary: str, change: Function) -> None:
    fault(name, clause, summary, after(Fitter, "fit", lambda fit, chat, *limits: change(fit, chat)))


def _records(name: str, summary: str, change: Function) -> None:
    _fits(name, "truncation-recorded", summary, lambda fit, chat: replace(fit, adjustments=change(fit.adjustments)))


def _one_more(adjustments: list[Json]) -> list[Json]:
    return [a | {"dropped_messages": a["dropped_messages"] + 1} if "dropped_messages" in a else a for a in adjustments]


def _bare(fit: Fit, chat: Chat) -> Fit:
    dropped = len(fit.messages) < len(chat.body["messages"])
    return replace(fit, messages=[fit.messages[0], fit.messages[-1]]) if dropped else fit


def _without_system(fit: Fit, chat: Chat) -> Fit:
    return replace(fit, messages=fit.messages[len(fit.messages) < len(chat.body["messages"]) :])


_PHANTOM = {"from": 1, "to": 1, "reason": "truncate_oldest", "dropped_messages": 2}
_records("truncation-unrecorded", "drops turns without saying so", lambda all: [a for a in all if len(a) == 3])
_records("truncation-miscounted", "records one more dropped message than there was", _one_more)
_records("truncation-invented", "records a truncation that did not happen", lambda all: all or [_PHANTOM])
_fits("truncation-greedy", "context-fit", "drops more turns than it must", _bare)
_fits("truncation-drops-system", "context-fit", "drops the system message too", _without_system)
fault("truncation-newest-first", "context-fit", "drops the newest turns", after(Fitter, "turns", lambda t, _: t[::-1]))
_LARGEST = after(Fitter, "grown", lambda needed, _, largest: largest)
fault("grow-to-largest", "context-fit", "grows to the largest context (a warning: the ADR allows it)", _LARGEST)
_FIXED_CONTEXT = after(Router, "payload", lambda payload, *_: payload | {"max_context_length": 2048})
fault("context-length-unsent", "max-context-length", "hands every worker a context of 2048", _FIXED_CONTEXT)


def _reasoning_elsewhere(provenance: Json, job: Job, reply: Json) -> Json:
    return provenance | {"debug": reply["message"].get("reasoning_content") or ""}


def _relays_all(shown: Json, job: Job, said: Json) -> Json:
    return said if any(said is posted for posted in job.progress) else shown


_ELSEWHERE, _RELAYED = after(Replies, "provenance", _reasoning_elsewhere), after(Replies, "visible", _relays_all)
fault("reasoning-elsewhere", "include-reasoning", "repeats hidden reasoning in x_horde", _ELSEWHERE)
fault("reasoning-relayed", "include-reasoning", "relays hidden reasoning while the worker writes", _RELAYED)
_CUT = after(Replies, "closing_chunks", lambda chunks, *_: [each for each in chunks if "x_horde" not in each])
fault("stream-cut-short", "chat-served", "ends a stream before its finish chunk", _CUT)
fault("stream-empty", "chat-served", "sends a stream without a chunk", always(Replies, "closing_chunks", []))
_NO_CHOICES = after(
    Replies, "completion", lambda whole, job: whole if job.chat.body.get("stream") else edited(whole, "choices")
)
fault("completion-without-choices", "chat-served", "answers JSON that is no completion", _NO_CHOICES)


class _QueuesOverCap(Backend):
    def check_cost(self, chat: Chat, quote: Quote) -> None:
        try:
            super().check_cost(chat, quote)
        except Refusal:
            self.create(chat, quote, "")
            raise


class _QueuesBeforeColon(Front):
    def check_colon(self, chat: Chat) -> None:
        if chat.models[0].endswith(":free") and self.backend.registry.online(base := chat.models[0][:-5]):
            self.backend.create(chat, Quote([base], self.backend.fit(chat, [base]), 2), "")
        super().check_colon(chat)


class _DryRunQueues(Native):
    def accept(self, chat: Chat, quote: Quote, key: str) -> Response:
        return super().accept(replace(chat, options=chat.options | {"dry_run": False}), quote, key)


class _QueuesUnseen(Native):
    """Answers as it should, and queues a job all the same."""

    option = "dry_run"

    def accept(self, chat: Chat, quote: Quote, key: str) -> Response:
        response = super().accept(chat, quote, key)
        if response.status_code == 200 and chat.options[self.option]:
            self.backend.create(chat, quote, key)
        return response


class _ReplayQueues(_QueuesUnseen):
    option = "operation_key"


class _NoConflict(Native):
    def replayed(self, chat: Chat, key: str) -> Job | None:
        return self.operations.get((key, chat.options["operation_key"]))


fault("cap-queues-anyway", "refusal-queues-nothing", "queues a request that it refuses for its cost", _QueuesOverCap)
fault("colon-queues-anyway", "refusal-queues-nothing", "queues a request before its colon check", _QueuesBeforeColon)
fault("native-dry-run-queues", "native-dry-run", "queues a native dry run", _DryRunQueues)
fault("native-dry-run-queues-unseen", "native-dry-run", "quotes a dry run, and queues it too", _QueuesUnseen)
_FORGOTTEN = always(Native, "replayed", None)
fault("operation-key-forgotten", "operation-key-replay", "creates a second job for a repeated key", _FORGOTTEN)
fault("operation-key-no-conflict", "operation-key-replay", "replays the first job for another request", _NoConflict)
fault("operation-key-replay-queues", "operation-key-replay", "gives the first id, and queues again", _ReplayQueues)
_IDLE = after(Router, "offers", lambda offered, worker, job: offered and ":" not in worker.model)
fault("colon-name-unserved", "colon-registration", "hands no job to a worker with a colon name", _IDLE)
