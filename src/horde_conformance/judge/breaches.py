"""Checks a request that our workers watched against the contract: who got its job, its payload, and the reply."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from ..cases.operators import same
from ..contract import exchange, rules
from ..contract.bodies import Json
from ..contract.chat import conversation
from ..contract.context import is_truncation, surely_overflows
from ..contract.options import default_options, option
from ..contract.paths import MISSING
from ..contract.refusals import Refusal, refusals
from ..contract.routing import exclusions, is_ruled_out_by_filters
from ..contract.vocabulary import Vocabulary
from ..support.text import count
from .answer import Answer, JobCreated, Outcome
from .match import show, worker_in_words
from .signatures import signatures_in

# For the rules that belong to no single option. An option's problem is that it "is ignored".
_PROBLEMS = {
    rules.UNKNOWN_KEY: "An unknown key in `horde` is not refused",
    rules.BOTH_LISTS: "`horde.only` together with `horde.ignore` is not refused",
    rules.COLON: "A model id with a colon is not refused with 404 `model_not_found`",
    "dry_run": "`horde.dry_run` is not refused on the public front",
    "operation_key": "`horde.operation_key` is not refused on the public front",
    rules.MODEL: "A worker of another model gets the job",
    rules.FEATURES: "A worker without a needed feature gets the job",
}


@dataclass(frozen=True)
class Breach:
    """One way in which a request's outcome breaks the contract."""

    rule: str
    check: str  # A name for what is wrong. It is the rule's own name if the rule simply has no effect.
    problem: str  # The same in words.
    evidence: str  # What was seen of this request.


def breach_of(rule: str, evidence: str) -> Breach:
    """Return the breach in which `rule` simply has no effect."""
    return Breach(rule, rule, _PROBLEMS.get(rule, f"`horde.{rule}` is ignored"), evidence)


def refusals_due(answer: Answer, body: Json, vocabulary: Vocabulary) -> list[Refusal]:
    return refusals(body, vocabulary, list(answer.pool), is_native=answer.endpoint.is_backend)


def breaches(answer: Answer, vocabulary: Vocabulary) -> list[Breach]:
    """Return how the answer breaks the contract. Nothing is judged unless our own workers watched the request."""
    body = answer.request
    if not answer.pool or body is None or not _may_show_something(answer):
        return []
    body = json.loads(json.dumps(body))  # This joins surrogate pairs, as the front's JSON parser does.
    if due := refusals_due(answer, body, vocabulary):
        found = list(_of_refusals(due, answer))
    else:
        found = [*_of_jobs(body, answer), *_of_answer(body, answer)]
    first_of_each_check: dict[str, Breach] = {}
    for breach in found:
        if breach.rule not in vocabulary.missing:
            first_of_each_check.setdefault(breach.check, breach)
    return list(first_of_each_check.values())


def _may_show_something(answer: Answer) -> bool:
    return bool(answer.hand_outs) or answer.job_created is JobCreated.YES or answer.outcome is Outcome.UNSERVED


def _of_refusals(due: list[Refusal], answer: Answer) -> Iterator[Breach]:
    """Yield each refusal that was due and did not come. `whole_run` reports a job that was made despite a refusal."""
    if not answer.hand_outs or answer.outcome in (Outcome.REFUSED, Outcome.HIDDEN_ERROR):
        return
    worker = worker_in_words(answer.hand_outs[0].worker)
    for refusal in due:
        if refusal.rule != rules.VALID_VALUES:
            yield breach_of(refusal.rule, f"the request was not refused, and its job went to {worker}")


def _of_jobs(body: Json, answer: Answer) -> Iterator[Breach]:
    for worker, payload in answer.hand_outs:
        for rule in exclusions(body, [worker])[0]:
            yield breach_of(rule, f"the job went to {worker_in_words(worker)}, which the request rules out")
        yield from _of_context(body, payload)
        yield from _of_messages(body, payload)
        for name, value in exchange.parameters(body).items():
            if not same(payload.get(name, MISSING), value):
                evidence = f"the job has {show(payload.get(name, MISSING))} in place of {show(value)}"
                yield Breach(rules.PARAMETERS, f"job.{name}", f"`{name}` does not reach the worker", evidence)


def _of_context(body: Json, payload: Json) -> Iterator[Breach]:
    wanted = exchange.context_length(body)
    handed = payload.get("max_context_length", MISSING)
    if isinstance(handed, int) and surely_overflows(payload, handed):
        problem = "The worker gets a context that the messages cannot fit"
        yield Breach("context_fit", "context-too-small", problem, f"the job has a context of {handed}")
    if wanted is None or same(handed, wanted):
        return
    is_default = same(handed, default_options()["max_context_length"])
    has_grown = isinstance(handed, int) and handed > wanted and not is_default
    grew_under_reject = has_grown and option(body, "context_fit") == "reject"
    rule = "context_fit" if grew_under_reject else "max_context_length"
    yield breach_of(rule, f"the job has a context of {show(handed)} in place of {wanted}")


def _of_messages(body: Json, payload: Json) -> Iterator[Breach]:
    sent = conversation(body)
    handed = conversation(payload)
    if handed == sent:
        return
    evidence = f"the worker got {count(len(handed), 'message')} of {len(sent)}"
    if len(handed) >= len(sent):
        unsent = next((message for message in handed if message not in sent), handed[0])
        evidence = f"the job has {count(len(handed), 'message')}, among them {show(unsent)}"
        yield Breach(rules.SERVED, "other-messages", "The worker gets other messages than the client sent", evidence)
    elif option(body, "context_fit") != "truncate_oldest":
        yield breach_of("context_fit", evidence)
    elif not exchange.may_be_truncated(body):
        yield Breach("context_fit", "needless-truncation", "Messages that fit are dropped", evidence)
    elif not is_truncation(sent, handed):
        problem = "Truncation drops other messages than the oldest turns"
        yield Breach("context_fit", "wrong-truncation", problem, evidence)


def _of_answer(body: Json, answer: Answer) -> Iterator[Breach]:
    if answer.endpoint.is_backend:
        return  # The native route answers with the job's id alone.
    if answer.outcome is Outcome.UNSERVED:
        yield from _of_waiting(body, answer)
    elif answer.outcome is Outcome.SERVED and answer.submitted:
        yield from _of_reply(body, answer, answer.submitted)
    elif answer.outcome is Outcome.SERVED and not answer.hand_outs and signatures_in(answer.received):
        evidence = "no worker was handed this request, and the client got the reply to an earlier one"
        problem = "An old reply is sent in place of a new one"
        yield Breach(rules.OWN_REPLY, "earlier-reply", problem, evidence)


def _of_waiting(body: Json, answer: Answer) -> Iterator[Breach]:
    waited = answer.document.get("waited")
    if waited is None or not is_ruled_out_by_filters(body, list(answer.pool)):
        return
    fails_fast = option(body, "availability_mode") == "fail_fast"
    took = f"{answer.transcript.seconds:.1f} s"
    if fails_fast and waited:
        yield breach_of("availability_mode", f"no worker could take it, and the answer took {took}, as a wait does")
    if not (fails_fast or waited):
        problem = "A request that should wait is refused at once"
        yield Breach("availability_mode", "no-wait", problem, f"the answer took {took}, as under fail_fast")


def _of_reply(body: Json, answer: Answer, submitted: Json) -> Iterator[Breach]:
    wanted = exchange.reply_for_client(body, submitted)
    got = exchange.read_reply(answer.received)
    if answer.document["reasoning"] and not got.reasoning:  # The front has a field of its own for it.
        got = got._replace(reasoning=submitted.get("reasoning_content"))
    has_foreign_text = not set(signatures_in(answer.received)) <= set(signatures_in(submitted))
    if has_foreign_text:
        yield Breach(rules.SERVED, "foreign-reply", "A client gets another client's reply", _difference(wanted, got))
        return
    hides_reasoning = not option(body, "include_reasoning")
    if hides_reasoning and (got.reasoning or _has_reasoning_anywhere(answer, submitted)):
        yield breach_of("include_reasoning", "the worker's reasoning is in the answer")
        return
    if not got.reasoning and wanted.reasoning:
        if body.get("reasoning_effort") != "none":  # The ADR does not say what such a request gets.
            evidence = "the worker had submitted some"
            yield Breach("include_reasoning", "no-reasoning", "The reasoning is not returned", evidence)
        wanted = wanted._replace(reasoning="")
    if got != wanted:
        yield Breach(rules.SERVED, "altered-reply", "A reply reaches the client altered", _difference(wanted, got))


def _has_reasoning_anywhere(answer: Answer, submitted: Json) -> bool:
    """Look for the reasoning's signature, which nothing else in a reply has."""
    signatures = signatures_in(submitted.get("reasoning_content"))
    return any(signature in answer.transcript.response for signature in signatures)


def _difference(wanted: exchange.Reply, got: exchange.Reply) -> str:
    for part, wanted_value, got_value in zip(wanted._fields, wanted, got, strict=True):
        if wanted_value != got_value:
            return f"its {part} is {show(got_value)} in place of {show(wanted_value)}"
    return "it has text from another request's reply"
