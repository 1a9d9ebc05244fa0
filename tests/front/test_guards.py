"""The job guards as tables: what each adds to a request, and what a front's answers show about it."""

import pytest

from horde_conformance.contract.endpoints import FRONT, NATIVE
from horde_conformance.front.base_control import why_not_accepted
from horde_conformance.front.guard_answer import GuardAnswer
from horde_conformance.front.guards import ABSENT_MODEL, COLON_ID, KUDOS_CAP, suitable_guards, with_guards
from horde_conformance.front.request import Depth

from support.fronts import COMPLETION
from support.observe import observe

M = {"model": "m"}


@pytest.mark.parametrize(
    ("guard", "body", "guarded"),
    [
        (COLON_ID, M, {"model": "m:guard"}),
        (COLON_ID, {"models": ["m"]}, {"models": ["m:guard"]}),
        (COLON_ID, {"models": ["m", "n"]}, None),
        (COLON_ID, {"model": 7}, None),
        (ABSENT_MODEL, M, {"model": "m.absent"}),
        (KUDOS_CAP, M, M | {"horde": {"max_kudos": 1}}),
        (KUDOS_CAP, {"horde": {"a": 1}}, {"horde": {"a": 1, "max_kudos": 1}}),
        (KUDOS_CAP, {"horde": {"max_kudos": 1}}, {"horde": {"max_kudos": 1}}),
        (KUDOS_CAP, {"horde": {"max_kudos": 50}}, None),
        (KUDOS_CAP, {"horde": None}, None),
    ],
)
def test_a_guard_never_overwrites_what_a_request_is_about(guard, body, guarded):
    assert guard.add_to(body) == guarded


@pytest.mark.parametrize(
    ("body", "endpoint", "depth", "suitable"),
    [
        (M, FRONT, Depth.FRONT, [COLON_ID, KUDOS_CAP, ABSENT_MODEL]),
        (M, FRONT, Depth.FIELDS, [KUDOS_CAP, ABSENT_MODEL]),
        (M, FRONT, Depth.ALL, [KUDOS_CAP]),
        (M, NATIVE, Depth.FRONT, [KUDOS_CAP, ABSENT_MODEL]),
        ({"model": "another"}, FRONT, Depth.FRONT, [KUDOS_CAP]),
        (M | {"horde": {"max_kudos": 9}}, FRONT, Depth.FIELDS, [ABSENT_MODEL]),
        (M | {"horde": {"max_kudos": 9}}, FRONT, Depth.ALL, []),
    ],
)
def test_which_guards_suit_a_request(body, endpoint, depth, suitable):
    assert suitable_guards(body, endpoint, depth, usual_models=["m"]) == suitable


def refusal(status, code, message="No.", param=None):
    return observe(status, {"error": {"code": code, "message": message, "param": param}})


OWN_CAP = GuardAnswer(KUDOS_CAP, refusal(400, "invalid", "It costs 12 kudos."))
BAD_KEY = refusal(400, "invalid", "No such key.")
BAD_CAP = refusal(400, "invalid", "max_kudos must be a number.")
BY_WORDING = OWN_CAP.told_apart_from([BAD_CAP])
COLON = GuardAnswer(COLON_ID, refusal(404, "model_not_found", param="model"))


@pytest.mark.parametrize(
    ("learnt", "answer", "halted"),
    [
        (OWN_CAP, refusal(400, "max_kudos_exceeded"), True),
        (OWN_CAP, BAD_KEY, False),
        (OWN_CAP, BAD_CAP, True),
        (OWN_CAP, refusal(422, "invalid"), False),
        (OWN_CAP, refusal(400, "other"), False),
        (OWN_CAP, refusal(400, "invalid", param="seed"), False),
        (OWN_CAP, refusal(404, "UnknownChatModel"), False),
        (BY_WORDING, BAD_CAP, False),
        (BY_WORDING, refusal(400, "invalid", "It costs 7 kudos."), True),
        (BY_WORDING, refusal(422, "invalid", "It costs 12 kudos."), False),
        (COLON, refusal(404, "UnknownChatModel"), True),
        (COLON, refusal(404, "model_not_found", param="models[0]"), True),
        (COLON, observe(200, COMPLETION), False),
    ],
)
def test_whether_the_guard_halted_a_request(learnt, answer, halted):
    assert learnt.matches(answer) is halted


@pytest.mark.parametrize(
    ("learnt", "errors", "by_wording"),
    [
        (OWN_CAP, [BAD_CAP], True),
        (OWN_CAP, [refusal(422, "invalid", "max_kudos must be a number.")], False),
        (OWN_CAP, [refusal(400, "invalid", "It costs 3 kudos.")], False),
        (COLON, [refusal(404, "model_not_found", "Other words.", "model")], False),
    ],
)
def test_the_wording_counts_only_where_nothing_else_tells_errors_apart(learnt, errors, by_wording):
    assert learnt.told_apart_from(errors).by_wording is by_wording


@pytest.mark.parametrize(
    ("learnt", "answer", "caused"),
    [
        (COLON, refusal(404, "other"), True),
        (COLON, refusal(400, "BadRequest", param="models[0]"), True),
        (COLON, refusal(400, "BadRequest", param="seed"), False),
        (COLON, refusal(429, "slow", param="model"), False),
        (OWN_CAP, BAD_KEY, False),
    ],
)
def test_whether_a_made_up_model_may_have_drawn_the_refusal(learnt, answer, caused):
    assert learnt.may_be_about_model_id(answer) is caused


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (refusal(404, "UnknownChatModel"), "is unknown to the backend"),
        (refusal(503, "no_eligible_worker"), "has no online worker"),
        (observe(400, text="<html>"), "a gateway answers with its own page"),
        (refusal(401, "InvalidAPIKey"), "the key was rejected"),
        (BAD_KEY, "a plain, valid request is not accepted"),
    ],
)
def test_why_the_base_control_is_not_accepted(answer, words):
    assert words in why_not_accepted(answer, "m")


def test_guards_are_added_where_they_fit():
    body = {"model": 7}
    assert with_guards(body, [COLON_ID, KUDOS_CAP]) == body | {"horde": {"max_kudos": 1}}
