"""The job guards as tables: what each adds to a request, and what a front's answers show about it."""

import pytest

from horde_conformance.contract.endpoints import FRONT, NATIVE
from horde_conformance.contract.fixed_values import UNKNOWN_WORKER_ID
from horde_conformance.front import wording as guards
from horde_conformance.front.guards import (
    COLON_ID,
    KUDOS_CAP,
    NO_SUCH_MODEL,
    NO_SUCH_WORKER,
    ValidRequests,
    suitable_guards,
    with_guards,
)
from horde_conformance.front.wording import Calibration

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
        (NO_SUCH_MODEL, M, {"model": "m.absent"}),
        (KUDOS_CAP, M, M | {"horde": {"max_kudos": 1}}),
        (KUDOS_CAP, {"horde": {"a": 1}}, {"horde": {"a": 1, "max_kudos": 1}}),
        (KUDOS_CAP, {"horde": {"max_kudos": 1}}, {"horde": {"max_kudos": 1}}),
        (KUDOS_CAP, {"horde": {"max_kudos": 50}}, None),
        (KUDOS_CAP, {"horde": None}, None),
        (NO_SUCH_WORKER, M, M | {"horde": {"only": [UNKNOWN_WORKER_ID]}}),
        (NO_SUCH_WORKER, {"horde": {"ignore": ["w"]}}, {"horde": {"ignore": [UNKNOWN_WORKER_ID, "w"]}}),
        (NO_SUCH_WORKER, {"horde": {"only": []}}, None),
        (NO_SUCH_WORKER, {"horde": {"ignore": "w"}}, None),
        (NO_SUCH_WORKER, {"horde": []}, None),
    ],
)
def test_a_guard_never_overwrites_what_a_request_is_about(guard, body, guarded):
    assert guard.add_to(body) == guarded


@pytest.mark.parametrize(
    ("body", "endpoint", "has_model", "keep_model", "suitable"),
    [
        (
            M | {"horde": {}},
            FRONT,
            True,
            False,
            [COLON_ID, KUDOS_CAP, NO_SUCH_WORKER, NO_SUCH_MODEL],
        ),
        (M | {"seed": 1}, FRONT, True, False, [KUDOS_CAP, NO_SUCH_WORKER, NO_SUCH_MODEL]),
        (M, NATIVE, True, False, [KUDOS_CAP, NO_SUCH_WORKER, NO_SUCH_MODEL]),
        (M, FRONT, True, True, [KUDOS_CAP, NO_SUCH_WORKER]),
        (M, FRONT, False, False, [COLON_ID, NO_SUCH_MODEL]),
    ],
)
def test_which_guards_suit_a_request(body, endpoint, has_model, keep_model, suitable):
    valid = ValidRequests(M, [M], "m", has_model, frozenset())
    assert suitable_guards(body, endpoint, valid, keep_model) == suitable


def refusal(status, code, message="No.", param=None):
    return observe(status, {"error": {"code": code, "message": message, "param": param}})


OWN_CAP = Calibration("max_kudos_exceeded", False, refusal(400, "invalid", "It costs 12 kudos."))
BAD_KEY = refusal(400, "invalid", "No such key.")
BY_WORDING = OWN_CAP.told_apart_from([BAD_KEY])
COLON = Calibration("model_not_found", True, refusal(404, "model_not_found", param="model"))


@pytest.mark.parametrize(
    ("calibration", "answer", "halted"),
    [
        (OWN_CAP, refusal(400, "max_kudos_exceeded"), True),
        (OWN_CAP, BAD_KEY, True),
        (OWN_CAP, refusal(422, "invalid"), False),
        (OWN_CAP, refusal(400, "other"), False),
        (OWN_CAP, refusal(400, "invalid", param="seed"), False),
        (OWN_CAP, refusal(404, "UnknownChatModel"), False),
        (BY_WORDING, BAD_KEY, False),
        (BY_WORDING, refusal(400, "invalid", "It costs 7 kudos."), True),
        (BY_WORDING, refusal(422, "invalid", "It costs 12 kudos."), False),
        (COLON, refusal(404, "UnknownChatModel"), True),
        (COLON, refusal(404, "model_not_found", param="models[0]"), True),
        (COLON, observe(200, COMPLETION), False),
    ],
)
def test_whether_the_guard_halted_a_request(calibration, answer, halted):
    assert calibration.halted(answer) is halted


@pytest.mark.parametrize(
    ("calibration", "errors", "by_wording"),
    [
        (OWN_CAP, [BAD_KEY], True),
        (OWN_CAP, [refusal(422, "invalid", "No such key.")], False),
        (OWN_CAP, [refusal(400, "invalid", "It costs 3 kudos.")], False),
        (COLON, [refusal(404, "model_not_found", "Other words.", "model")], False),
    ],
)
def test_the_wording_counts_only_where_nothing_else_tells_errors_apart(calibration, errors, by_wording):
    assert calibration.told_apart_from(errors).by_wording is by_wording


@pytest.mark.parametrize(
    ("calibration", "answer", "caused"),
    [
        (COLON, refusal(404, "other"), True),
        (COLON, refusal(400, "BadRequest", param="models[0]"), True),
        (COLON, refusal(400, "BadRequest", param="seed"), False),
        (COLON, refusal(429, "slow", param="model"), False),
        (OWN_CAP, BAD_KEY, False),
    ],
)
def test_whether_a_made_up_model_may_have_drawn_the_refusal(calibration, answer, caused):
    assert calibration.may_have_caused(answer) is caused


@pytest.mark.parametrize(
    ("answer", "own_words", "renamed"),
    [
        (BAD_KEY, True, True),
        (refusal(400, "BadRequest"), True, False),
        (refusal(400, "max_kudos_exceeded"), False, False),
        (refusal(400, "ChatKudosCapExceeded"), True, False),
        (observe(400, text="<html>"), False, True),
        (observe(200, COMPLETION), False, False),
    ],
)
def test_whose_refusal_it_is(answer, own_words, renamed):
    assert guards.is_refusal_in_own_words(answer) is own_words
    assert guards.may_be_renamed_backend_error(answer) is renamed


def test_errors_are_the_same_by_status_and_code():
    assert guards.same_status_and_code(BAD_KEY, refusal(400, "invalid", "Other words.", "seed"))
    assert not guards.same_status_and_code(BAD_KEY, refusal(422, "invalid"))
    assert not guards.same_status_and_code(BAD_KEY, refusal(400, "other"))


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
    assert words in guards.why_base_is_not_accepted(answer, "m")


def test_guards_are_added_where_they_fit():
    body = {"model": 7}
    assert with_guards(body, [COLON_ID, KUDOS_CAP]) == body | {"horde": {"max_kudos": 1}}
