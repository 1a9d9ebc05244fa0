"""Reads from the history what our workers saw of one request: who got its job, and who was passed over.

Each function takes the events from the moment that the request was sent, those of other requests included.
"""

from dataclasses import replace

from ..contract import codes
from ..contract.bodies import Json
from ..contract.calls import PollPlan
from ..contract.paths import value_at
from .answer import Answer, HandOut, JobCreated, Outcome
from .history import (
    Answered,
    Event,
    Faulted,
    HandedOut,
    HeldBack,
    HungUp,
    MarkerFailed,
    MarkerQueued,
    MessageRefused,
    PolledEmpty,
    PollLost,
    ProgressPosted,
    Queued,
    RequestEvent,
    Submitted,
    of_kind,
)
from .reasoning import reasoning_as_written
from .signatures import signatures_in, without_signatures

POLL_LOST = "a poll by one of our workers met a 5xx or a lost connection, and may have taken this request's job"
POST_LOST = "the backend did not answer one of our workers while it held this request's job"
POST_REFUSED = "the backend refused a message of our worker"
HELD_BACK = "the front gave up waiting for a worker while we kept the eligible ones from polling"
ORDER_UNKNOWN = "nothing shows that the job was queued while the workers that go first were polling"
OVERTAKEN = f"{ORDER_UNKNOWN}: a later job was handed out before it"


def add_workers_side(answer: Answer, events: list[Event], token: str, plan: PollPlan) -> Answer:
    """Return `answer` with what our workers saw added to its document and its transcript."""
    own_events = _about(token, events)
    hand_outs = of_kind(HandedOut, own_events)
    passed = passed_over(events, token)

    submitted = _accepted_message(own_events)
    reasoning = _reasoning_received(answer, submitted)
    document = _without_own_signatures(answer.document | {"reasoning": reasoning}, own_events) | {
        "jobs": len(hand_outs),
        "passed_over": list(passed),
        "progress": [post.reply or {} for post in of_kind(ProgressPosted, own_events)],
        "submits": [{"status": submit.status, "code": submit.code} for submit in of_kind(Submitted, own_events)],
    }
    story = _story(own_events, passed)
    if not story and plan.counts_jobs:
        story = ["No job reached a worker."]
    answer = replace(
        answer,
        document=document,
        transcript=replace(answer.transcript, workers=tuple(story)),
        token=token,
        hand_outs=tuple(HandOut(event.worker, event.payload_without_token) for event in hand_outs),
        submitted=submitted,
        doubt=doubt(events, token, plan),
    )
    return with_hand_out(answer, hand_outs[-1]) if hand_outs else answer


def with_hand_out(answer: Answer, hand_out: HandedOut) -> Answer:
    """Return `answer` with this worker and this payload as the `worker` and the `job` that checks read."""
    return replace(
        answer,
        job_created=JobCreated.YES,
        document=answer.document | {"worker": hand_out.worker, "job": hand_out.payload_without_token},
        transcript=replace(answer.transcript, job=hand_out.payload),
    )


def as_workers_saw_it(answer: Answer, events: list[Event], token: str, plan: PollPlan) -> Answer:
    """Return the answer with the meaning that the fate of its job gives it, whatever its words."""
    was_handed_out = bool(of_kind(HandedOut, _about(token, events)))
    if answer.is_in_own_words and was_handed_out and not is_taken(events, token):
        return answer.understood_as(codes.FAULTED)
    waited_until_timeout = answer.was_cut_off and plan.excludes_everyone  # The ADR sets no end to the wait.
    if waited_until_timeout and not was_handed_out:
        return answer.understood_as(codes.NO_WORKER)
    return answer


def as_abandoned(answer: Answer) -> Answer:
    transcript = replace(answer.transcript, summary="the client hung up, as the case asks")
    return replace(answer, outcome=Outcome.ABANDONED, transcript=transcript)


def check_taker(control: Answer, plan: PollPlan) -> Answer:
    """Return the control as UNCLEAR if it was meant for an excluded worker, and another worker served it."""
    went_elsewhere = plan.first and value_at(control.document, "worker.id") not in plan.first
    if control.outcome is Outcome.SERVED and went_elsewhere:
        problem = "the excluded worker gets no job without the option either"
        return replace(control, outcome=Outcome.UNCLEAR, problem=problem)
    return control


def passed_over(events: list[Event], token: str) -> dict[str, str]:
    """Return, by id, the names of the workers that polled in vain while the request's job must have been queued."""
    takers = [hand_out.worker["id"] for hand_out in of_kind(HandedOut, _about(token, events))]
    polls = of_kind(PolledEmpty, _while_known_to_be_queued(events, token))
    return {poll.worker_id: poll.worker_name for poll in polls if poll.worker_id not in takers}


def is_taken(events: list[Event], token: str) -> bool:
    """Return whether a worker was handed the request's job, and has not given it back."""
    own_events = _about(token, events)
    return len(of_kind(HandedOut, own_events)) > len(of_kind(Faulted, own_events))


def doubt(events: list[Event], token: str, plan: PollPlan) -> str:
    """Return why no verdict may rest on what our workers saw of the request, or "" if one may."""
    own_events = _about(token, events)
    rests_on_empty_polls = plan.counts_jobs or (plan.expects_job and not is_taken(events, token))
    if rests_on_empty_polls and of_kind(PollLost, events):
        return POLL_LOST
    if _a_post_was_lost(own_events, plan):
        return POST_LOST
    refusals = of_kind(MessageRefused, own_events)
    if refusals and not plan.checks_posts:
        return f"{POST_REFUSED} ({refusals[0].summary})"
    if of_kind(HeldBack, own_events):
        return HELD_BACK
    if _was_taken_out_of_turn(events, token, plan):
        failures = of_kind(MarkerFailed, own_events)
        if failures:
            return f"{ORDER_UNKNOWN}: {failures[0].reason}"
        return OVERTAKEN if of_kind(MarkerQueued, own_events) else ORDER_UNKNOWN
    return ""


def _accepted_message(own_events: list[Event]) -> Json | None:
    """Return the message that the backend accepted. If it accepted several, nobody knows which the client must get."""
    accepted = [submit.message for submit in of_kind(Submitted, own_events) if submit.was_accepted]
    return accepted[0] if len(accepted) == 1 else None


def _reasoning_received(answer: Answer, submitted: Json | None) -> object:
    """Where we know what the worker reasoned, only that counts as reasoning, wherever the front has put it."""
    written = (submitted or {}).get("reasoning_content")
    return reasoning_as_written(answer.document.get("reply"), written) if written else answer.document["reasoning"]


def _without_own_signatures(document: Json, own_events: list[Event]) -> Json:
    numbers = signatures_in([submit.message for submit in of_kind(Submitted, own_events)])
    parts = [part for part in ("text", "reply", "reasoning", "events", "stream") if part in document]
    return document | {part: without_signatures(document[part], numbers) for part in parts}


def _was_taken_out_of_turn(events: list[Event], token: str, plan: PollPlan) -> bool:
    """Return whether another worker got the job before each of those that go first was shown to be passed over."""
    hand_outs = of_kind(HandedOut, _about(token, events))
    if not hand_outs or any(hand_out.worker["id"] in plan.first for hand_out in hand_outs):
        return False
    passed = passed_over(events, token)
    return any(worker_id not in passed for worker_id in plan.first)


def _a_post_was_lost(own_events: list[Event], plan: PollPlan) -> bool:
    posts = of_kind(ProgressPosted, own_events)
    submits = of_kind(Submitted, own_events)
    if any(post.reply is None for post in posts) or any(submit.was_lost for submit in submits):
        return True
    # If the first try took effect, the repeat's answer is not the one that the case is about.
    was_repeated = any(post.was_repeated for post in posts) or any(submit.was_repeated for submit in submits)
    return was_repeated and plan.checks_posts


def _while_known_to_be_queued(events: list[Event], token: str) -> list[Event]:
    """Return the events between the moment that the job was surely in the queue and its first hand-out."""
    hand_outs = of_kind(HandedOut, _about(token, events))
    taker: Json | None = None
    if hand_outs:
        taker = hand_outs[0].worker
        events = events[: events.index(hand_outs[0])]
    for index, event in enumerate(events):
        if not (isinstance(event, Queued | Answered | MarkerQueued) and event.token == token):
            continue
        later = events[index + 1 :]
        # Once the backend gives an id or the front answers, any job has been queued. A marker proves that only if
        # the request was ahead of it in the queue.
        if not isinstance(event, MarkerQueued) or _came_before_marker(event, taker, later):
            return later
    return []


def _came_before_marker(marker: MarkerQueued, taker: Json | None, until_hand_out: list[Event]) -> bool:
    """Return whether the marker's worker got the request while the marker still waited, so the request is the older."""
    if taker is None or taker["id"] != marker.worker_id:
        return False
    for event in until_hand_out:
        if isinstance(event, HandedOut) and event.token == marker.marker_token:
            return False
        if isinstance(event, PollLost):
            return False  # It may have taken the marker.
        if isinstance(event, PolledEmpty) and event.worker_id == marker.worker_id:
            return False  # So the marker was not there for this worker to take.
    return True


def _story(own_events: list[Event], passed: dict[str, str]) -> list[str]:
    """Return what happened at our workers, as sentences for the report."""
    story = [f"{name} ({worker_id}) polled and got nothing." for worker_id, name in passed.items()]
    was_answered = False
    was_handed_out = False
    for event in own_events:
        match event:
            case Answered():
                was_answered = True
            case HandedOut(worker=worker):
                when = " after the request had ended" if was_answered else ""
                again = " again" if was_handed_out else ""
                story.append(f"{worker['name']} ({worker['id']}) was handed the job{again}{when}.")
                was_handed_out = True
            case MessageRefused():
                story.append(f"The backend refused its message: {event.summary}")
            case Faulted():
                story.append("It gave the job back.")
            case HungUp():
                story.append("The client hung up.")
    return story


def _about(token: str, events: list[Event]) -> list[Event]:
    return [event for event in events if isinstance(event, RequestEvent) and event.token == token]
