"""--wait, and the look at /healthz."""

import time

import pytest
from starlette.responses import JSONResponse

from support.fronts import error, hang_up, html
from support.harness import suite

NO_MODELS = JSONResponse({"object": "list", "data": []})


@pytest.fixture
def until(network):
    """A gateway that gives this answer until the clock in memory has reached 40 s."""
    return lambda answer: lambda request: answer if network.now < 40 else None


@pytest.mark.parametrize("answer", [hang_up, html(502), html(503), html(404), error(500, "x"), NO_MODELS])
def test_a_run_waits_for_a_front_that_is_starting(start, run, until, network, answer):
    front = start(gateway=until(answer))
    outcome = run(front.url, *suite(), "--wait", 60, "--deadline", 10)
    assert outcome.code == 0
    assert outcome.text.count("Waiting up to 60 s for the front to start") == 1
    assert 40 < network.now < 43


def test_it_waits_for_the_native_route_too(start, run, until):
    front = start(native_gateway=until(html(502)))
    outcome = run(front.url, "--native-url", front.native_url, "-k", "native-dry-run", "--wait", 60)
    assert (outcome.code, "the native route" in outcome.text) == (0, True)


def test_a_front_that_never_starts_is_inconclusive_after_the_wait(network, run):
    outcome = run("http://127.0.0.1:9", *suite(), "--wait", 20)
    assert outcome.code == 3
    assert "connection refused" in outcome.results["reason"]
    assert outcome.results["run"]["notes"] == ["The front had not started after 20 s (--wait)."]
    assert 20 <= network.now < 22


def test_without_the_option_the_message_names_it(network, run):
    assert "add --wait SECONDS" in run("http://127.0.0.1:9", *suite()).results["reason"]


@pytest.mark.parametrize(("answer", "options", "code"), [(error(401, "x"), [], 3), (html(404), ["--model", "m"], 0)])
def test_it_does_not_wait_where_that_cannot_help(start, run, network, answer, options, code):
    front = start(gateway=lambda request: answer if request.method == "GET" else None)
    options = [front.deployment.registry.online()[0].model if word == "m" else word for word in options]
    assert run(front.url, *suite(), "--wait", 60, *options).code == code
    assert network.now < 5


def test_the_wait_shows_its_progress_on_a_real_socket(listen, run, monkeypatch):
    monkeypatch.setattr("horde_conformance.report.progress._SECONDS_BETWEEN_LOG_LINES", 0.2)
    up_at = []

    def starting(request):
        up_at.append(time.monotonic() + 0.5)
        return html(502) if time.monotonic() < up_at[0] else None

    outcome = run(listen(gateway=starting).url, *suite(), "--wait", 60)
    assert outcome.code == 0
    assert "s for the front to start: 502" in outcome.text


@pytest.mark.parametrize(
    ("health", "is_noted"),
    [
        (JSONResponse({"signal_subscribed": False}), True),
        (JSONResponse({"signal_subscribed": True}), False),
        (JSONResponse([]), False),
        (html(404), False),
        (html(503), False),
    ],
)
def test_a_front_without_its_signal_is_noted_before_own_workers_begin(start, run, keys, health, is_noted):
    front = start(empty=True, gateway=lambda request: health if request.path == "/healthz" else None)
    outcome = run(front.url, *front.own, *suite())
    assert outcome.code == 0
    assert front.seen[0].path == "/healthz"
    assert outcome.text.count("each reply will wait up to 15 s") == (2 if is_noted else 0)  # At once, and at the end.
