"""What the reference does to a worker that is not careful, and its order of validation."""

import json

import httpx
import pytest

from support.harness import UNTRUSTED, suite

LIMITS = {"max_context_length": 4096, "max_length": 512}
CHAT = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "horde": {"conformance": "best_effort"}}


@pytest.fixture
def front(listen):
    return listen(empty=True)


@pytest.fixture
def api(front):
    """A client of the native API, with an untrusted account's key."""
    with httpx.Client(base_url=f"{front.native_url}/v2", headers={"apikey": UNTRUSTED}, verify=False) as client:
        yield client


def pop(api, name="w"):
    """Poll for a job as the worker of that name, which also registers it, and return the answer."""
    declaration = {"name": name, "models": ["m"], "chat_jobs": True, "model_id": "m", "chat_limits": LIMITS}
    return api.post("/generate/text/pop", json=declaration).json()


def test_an_untrusted_account_has_four_workers(api):
    for name in ("first", "second", "third", "fourth"):
        assert "rc" not in pop(api, name)
    assert pop(api, "fifth")["rc"] == "TooManyWorkers"


def test_instant_replies_gather_suspicion_and_the_fifth_pauses_the_worker(front, api):
    pop(api)
    long_reply = {"message": {"content": "word " * 400}, "finish_reason": "stop", "model_id": "m"}
    for _ in range(5):
        api.post("/generate/chat/async", json=CHAT)
        job = pop(api)
        response = api.post("/generate/text/submit", json={"id": job["id"], **long_reply})
        assert response.json() == {"reward": 1}

    [worker] = front.workers
    assert worker.owner.suspicion == 5
    assert worker.paused
    assert api.delete(f"/workers/{worker.id}").status_code == 423


def test_the_list_conflict_comes_before_a_wrong_type_in_a_later_key(api):
    horde = {"slow_workers": "no", "only": ["a"], "ignore": ["b"]}
    response = api.post("/generate/chat/async", json=CHAT | {"horde": horde})
    assert response.json()["rc"] == "ChatRequestConflict"


MISTYPED = [{"models": 7}, {"messages": None}, {"messages": 7}, {"tools": 7}, {"horde": 7}]


@pytest.mark.parametrize("fault", ["values-first", "models-six", "messages-unbounded", "tools-unbounded"])
def test_a_fault_in_one_check_still_refuses_a_mistyped_body(start, check, fault):
    cases = [
        {"id": f"c{n}", "clause": "chat-served", "send": send, "expect": "refused"} for n, send in enumerate(MISTYPED)
    ]
    _, path = suite(json.dumps({"cases": cases}))
    assert check(start(fault), suite=path).counts == {"pass": len(MISTYPED)}
