"""What a history shows of one request, as tables: who was passed over, and when nothing can be relied on."""

import pytest

from horde_conformance.contract.calls import PollPlan
from horde_conformance.judge import routing
from horde_conformance.judge.answer import JobCreated, Outcome
from horde_conformance.judge.history import (
    Faulted,
    HeldBack,
    MarkerFailed,
    MarkerQueued,
    MessageRefused,
    PollLost,
    PollRefused,
    ProgressPosted,
    Queued,
    Submitted,
)

from support.events import answered, empty, handed
from support.fronts import COMPLETION
from support.observe import envelope, observe

# The request "r" excludes worker X, and worker E may take it. The marker "m" is pinned to E.
MARKER = MarkerQueued("r", "m", "E")
LOST = PollLost("X")

HISTORIES = {
    "request before marker": ([MARKER, empty("X"), handed("r", "E")], ["X"]),
    "no marker": ([empty("X"), handed("r", "E")], []),
    "polled only before the marker": ([empty("X"), MARKER, handed("r", "E")], []),
    "marker before request": ([MARKER, empty("X"), handed("m", "E"), handed("r", "E")], []),
    "second marker shows it": (
        [MARKER, empty("Y"), handed("m", "E"), MarkerQueued("r", "n", "E"), empty("X"), handed("r", "E")],
        ["X"],
    ),
    "marker of another request": ([MarkerQueued("other", "m", "E"), empty("X"), handed("r", "E")], []),
    "taken by a worker that could not take the marker": ([MARKER, empty("X"), handed("r", "F")], []),
    "marker was not there": ([MARKER, empty("X"), empty("E"), handed("r", "E")], []),
    "a lost poll may have taken the marker": ([MARKER, empty("X"), LOST, handed("r", "E")], []),
    "a refused poll took nothing": ([MARKER, empty("X"), PollRefused("E"), handed("r", "E")], ["X"]),
    "another job in between": ([MARKER, empty("X"), handed("other", "E"), handed("r", "E")], ["X"]),
    "marker, and never taken": ([MARKER, empty("X")], []),
    "polled after the hand-out": ([MARKER, handed("r", "E"), empty("X")], []),
    "native job": ([empty("Y"), Queued("r"), empty("X"), handed("r", "E")], ["X"]),
    "another native job": ([Queued("other"), empty("X"), handed("r", "E")], []),
    "passed over and then handed": ([Queued("r"), empty("X"), handed("r", "X")], []),
    "unserved": ([empty("Y"), answered("r", Outcome.UNSERVED), empty("X")], ["X"]),
}


@pytest.mark.parametrize(("events", "workers"), HISTORIES.values(), ids=HISTORIES)
def test_who_was_passed_over(events, workers):
    assert list(routing.passed_over(events, "r")) == workers


JOB = PollPlan(expects_job=True)
COUNTED = PollPlan(counts_jobs=True)
POSTS = PollPlan(expects_job=True, checks_posts=True)
X_FIRST = PollPlan(expects_job=True, first=("X",))
TAKEN = handed("r", "E")

DOUBTS = {
    "served": (JOB, [TAKEN], ""),
    "lost poll, and no hand-out": (JOB, [LOST], routing.POLL_LOST),
    "lost poll, and another's hand-out": (JOB, [LOST, handed("other", "E")], routing.POLL_LOST),
    "lost poll, but handed out": (JOB, [LOST, TAKEN], ""),
    "lost poll, and jobs are counted": (COUNTED, [TAKEN, LOST], routing.POLL_LOST),
    "lost poll, and a plain refusal": (PollPlan(), [LOST], ""),
    "lost poll after a fault": (JOB, [TAKEN, Faulted("r"), LOST], routing.POLL_LOST),
    "given up while held back": (X_FIRST, [HeldBack("r"), answered("r", Outcome.UNSERVED)], routing.HELD_BACK),
    "given up although offered": (X_FIRST, [answered("r", Outcome.UNSERVED)], ""),
    "message refused": (JOB, [TAKEN, MessageRefused("r", "400")], f"{routing.POST_REFUSED} (400)"),
    "message refused, and checked": (POSTS, [TAKEN, MessageRefused("r", "400")], ""),
    "overtaken": (X_FIRST, [MARKER, empty("X"), handed("m", "E"), TAKEN], routing.OVERTAKEN),
    "refused poll": (COUNTED, [PollRefused("E")], ""),
    "post never answered": (JOB, [TAKEN, ProgressPosted("r", None)], routing.POST_LOST),
    "post repeated": (JOB, [TAKEN, ProgressPosted("r", {}, was_repeated=True)], ""),
    "post repeated, and checked": (POSTS, [TAKEN, ProgressPosted("r", {}, was_repeated=True)], routing.POST_LOST),
    "post answered, and checked": (POSTS, [TAKEN, ProgressPosted("r", {})], ""),
    "submit never answered": (JOB, [TAKEN, Submitted("r", None)], routing.POST_LOST),
    "submit drew a 500": (JOB, [TAKEN, Submitted("r", 500)], routing.POST_LOST),
    "submit refused": (POSTS, [TAKEN, Submitted("r", 400)], ""),
    "submit repeated, and checked": (POSTS, [TAKEN, Submitted("r", 400, was_repeated=True)], routing.POST_LOST),
    "exclusion shown": (X_FIRST, [MARKER, empty("X"), TAKEN], ""),
    "exclusion not shown": (X_FIRST, [empty("X"), TAKEN], routing.ORDER_UNKNOWN),
    "shown for one of two": (PollPlan(first=("X", "Y")), [MARKER, empty("X"), TAKEN], routing.OVERTAKEN),
    "no marker to be had": (X_FIRST, [MarkerFailed("r", "why"), TAKEN], f"{routing.ORDER_UNKNOWN}: why"),
    "the first worker took it": (X_FIRST, [handed("r", "X")], ""),
    "nobody took it": (X_FIRST, [empty("X")], ""),
}


@pytest.mark.parametrize(("plan", "events", "doubt"), DOUBTS.values(), ids=DOUBTS)
def test_when_nothing_may_rest_on_the_workers(plan, events, doubt):
    assert routing.doubt(events, "r", plan) == doubt


def test_the_document_has_the_requests_own_events_and_its_last_worker():
    events = [
        handed("r", "A"),
        Submitted("r", 400, "ChatSubmitInvalid"),
        Faulted("r"),
        handed("other", "C"),
        handed("r", "B"),
        ProgressPosted("r", {"cancelled": False}),
        Submitted("r", 200),
    ]
    answer = routing.add_workers_side(observe(400, envelope("BadRequest")), events, "r", JOB)
    document = answer.document
    assert (document["jobs"], document["worker"]["id"], document["job"]) == (2, "B", {"text": "Hi"})
    assert document["submits"] == [{"status": 400, "code": "ChatSubmitInvalid"}, {"status": 200, "code": None}]
    assert document["progress"] == [{"cancelled": False}]
    assert (answer.job_created, answer.transcript.job) == (JobCreated.YES, {"text": "Hi r"})


@pytest.mark.parametrize(("taker", "outcome"), [("X", Outcome.SERVED), ("E", Outcome.UNCLEAR)])
def test_a_control_for_an_excluded_worker_must_go_to_that_worker(taker, outcome):
    control = routing.with_hand_out(observe(200, COMPLETION), handed("r", taker))
    assert routing.check_taker(control, X_FIRST).outcome is outcome
    assert routing.check_taker(control, JOB).outcome is Outcome.SERVED


@pytest.mark.parametrize(
    ("events", "story", "progress"),
    [([], "No job reached a worker.", []), ([TAKEN, ProgressPosted("r", None)], "E (E) was handed the job.", [{}])],
)
def test_what_the_report_says_of_a_request_whose_jobs_were_counted(events, story, progress):
    answer = routing.add_workers_side(observe(400, envelope("BadRequest")), events, "r", COUNTED)
    assert (answer.transcript.workers, answer.document["progress"]) == ((story,), progress)
