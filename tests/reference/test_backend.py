"""What the reference does to a worker that is not careful, and its order of validation."""

import json

import httpx
import pytest

from support.harness import UNTRUSTED, suite

LIMITS = {"max_context_length": 4096, "max_length": 512}
CHAT = {"model": "model", "messages": [{"role": "user", "content": "Hi"}], "horde": {"conformance": "best_effort"}}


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
    declaration = {"name": name, "models": ["model"], "chat_jobs": True, "model_id": "model", "chat_limits": LIMITS}
    return api.post("/generate/text/pop", json=declaration).json()


def test_an_untrusted_account_has_four_workers(api):
    for name in ("first", "second", "third", "fourth"):
        assert "rc" not in pop(api, name)
    assert pop(api, "fifth")["rc"] == "TooManyWorkers"


def test_instant_replies_gather_suspicion_and_the_fifth_pauses_the_worker(front, api):
    pop(api)
    long_reply = {"message": {"content": "word " * 400}, "finish_reason": "stop", "model_id": "model"}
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


def submit(api, job, **fields):
    reply = {"id": job["id"], "model_id": "model", "message": {"content": "Hi"}, "finish_reason": "stop"}
    return api.post("/generate/text/submit", json=reply | fields)


def queue(api, key=UNTRUSTED, **fields):
    """Queue a job, and return the path of its status."""
    job = api.post("/generate/chat/async", json=CHAT | fields, headers={"apikey": key}).json()
    return f"/generate/chat/status/{job['id']}"


def test_a_progress_post_needs_content_and_the_next_seq(api):
    pop(api)
    queue(api, stream=True)
    job = pop(api)

    def post(seq, **delta):
        return api.post("/generate/text/progress", json={"id": job["id"], "seq": seq, "delta": delta}).status_code

    assert [post(1, reasoning_content="Hm"), post(2, content="Hi"), post(1, content="")] == [400, 409, 400]
    assert [post(1, content="", reasoning_content="Hm"), post(2, content="Hi"), post(2, content="Hi")] == [200] * 3
    assert [post(2, content="Ho"), post(3, content="x" * 9000)] == [409, 413]


def test_a_worker_takes_its_owners_jobs_first_and_in_maintenance_no_others(front, api):
    pop(api)
    for key, temperature in [("another-key", 0.1), (UNTRUSTED, 0.2), (UNTRUSTED, 0.3)]:
        queue(api, key, temperature=temperature)
    assert pop(api)["payload"]["temperature"] == 0.2
    api.put(f"/workers/{front.workers[0].id}", json={"maintenance": True})
    assert pop(api)["payload"]["temperature"] == 0.3
    assert pop(api)["rc"] == "WorkerMaintenance"


def test_a_status_has_what_a_front_needs(api):
    pop(api)
    path = queue(api)
    assert api.get(path).json().items() >= {"done": False, "waiting": 1, "is_possible": True}.items()
    job = pop(api)
    assert submit(api, job, generation="Hi").json()["rc"] == "ChatSubmitInvalid"
    submit(api, job, prompt_tokens=7)
    status = api.get(path).json()
    wanted = {"finish_reason": "stop", "prompt_tokens": 7, "completion_tokens": None, "worker_name": "w"}
    assert status["done"] and status["kudos"] > 1 and status["generations"][0].items() >= wanted.items()


def test_a_status_says_why_nobody_can_serve(front, api):
    pop(api)
    excluded = api.get(queue(api, horde=CHAT["horde"] | {"trusted_workers": True})).json()
    assert (excluded["is_possible"], excluded["impossible_reason"]) == (False, None)
    with_seed = api.get(queue(api, seed=1)).json()
    assert (with_seed["is_possible"], with_seed["impossible_reason"]["missing_declarations"]) == (False, ["seed"])


def test_the_models_with_a_worker_are_listed(api):
    pop(api)
    [entry] = api.get("/status/models?type=text&chat=true").json()
    assert (entry["name"], entry["chat"]["workers"], entry["chat"]["max_context_length"]) == ("model", 1, 4096)
    assert api.get("/status/models?chat=true").status_code == 400


MISTYPED = [{"models": 7}, {"messages": None}, {"messages": 7}, {"tools": 7}, {"horde": 7}]


@pytest.mark.parametrize("fault", ["values-first", "models-six", "messages-unbounded", "tools-unbounded"])
def test_a_fault_in_one_check_still_refuses_a_mistyped_body(start, check, fault):
    cases = [
        {"id": f"c{n}", "clause": "chat-served", "send": send, "expect": "refused"} for n, send in enumerate(MISTYPED)
    ]
    _, path = suite(json.dumps({"cases": cases}))
    assert check(start(fault), suite=path).counts == {"pass": len(MISTYPED)}
