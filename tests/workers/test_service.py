"""The `workers` command, as a process on real sockets."""

import re
import signal
import subprocess
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import httpx
import pytest

from horde_conformance.reference.workers import Worker
from horde_conformance.workers.tokens import new_token

from support.fronts import html
from support.harness import COMMAND, TRUSTED, one_case, program, spawn, sweep
from support.interruption import assert_cleaned_up

pytestmark = pytest.mark.usefixtures("keys")

PROMPT = "a private prompt"


@contextmanager
def serving_workers(front):
    """Give the process, and what it has printed by the time that it serves."""
    command = [*COMMAND, "workers", "--native-url", front.native_url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            opening = ""
            for line in process.stdout:
                opening += line
                if "Ctrl-C" in line:
                    break
            yield process, opening
        finally:
            process.kill()


def ask(front, model, content=PROMPT, **fields):
    body = {"model": model, "messages": [{"role": "user", "content": content}], "max_tokens": 16, **fields}
    return httpx.post(f"{front.url}/v1/chat/completions", json=body, timeout=30, trust_env=False)


@pytest.mark.parametrize("stop", sweep([signal.SIGTERM, signal.SIGINT], quick=[signal.SIGTERM]))
def test_any_client_is_served_and_a_signal_retires_the_workers(listen, stop):
    front = listen(empty=True)
    with serving_workers(front) as (process, opening):
        model = opening.split()[3]
        assert all(worker.id in opening for worker in front.workers)
        assert ask(front, model).json()["choices"][0]["message"]["content"].startswith("Hello.")
        assert "Hello" in ask(front, model, stream=True).text
        # They take turns, except that a job which comes in the middle of a round goes to whoever polls next.
        while len({job.worker.id for job in front.jobs}) == 1 and len(front.jobs) < 8:
            ask(front, model)
        process.send_signal(stop)
        text = opening + process.stdout.read()
        assert process.wait() == 0
    assert_cleaned_up(front)
    assert "was handed a job: 1 message, max_length 16" in text
    assert text.count("was handed") == len(front.jobs) < 8
    assert not any(secret in text for secret in (PROMPT, TRUSTED))


@pytest.mark.seeds
def test_the_curl_line_of_a_failure_can_be_replayed(listen, run):
    front = listen("reasoning-switch-dropped", empty=True)
    hidden = "send: {horde: {include_reasoning: false}}, expect: {observed: {text: {lacks: reasoning_content}}}"
    assert run(front.url, *front.own, *one_case(hidden, "include-reasoning")).code == 1
    page = Path("reports/report.html").read_text()
    assert f"Start them first with: horde-conformance workers --native-url {front.native_url}" in page
    curl = unescape(re.search(r'<pre class="copyable curl">(.*?)</pre>', page)[1])
    with serving_workers(front):
        assert "reasoning_content" in spawn("sh", "-c", curl.replace("curl", program("curl"), 1)).text


def test_it_stops_for_a_run_that_has_the_same_key(listen):
    front = listen(empty=True)
    with serving_workers(front) as (process, opening):
        ask(front, opening.split()[3], f"Say hello.{new_token()}")
        assert "another run with the same key" in process.stdout.read()
        assert process.wait() == 3
    assert not front.deployment.registry.online()


def test_delete_frees_the_account_and_leaves_other_workers_alone(start, run, cli):
    front = start(empty=True)
    assert run(front.url, *front.own, *one_case("expect: served")).code == 0
    kept = [worker.name for worker in front.workers]
    front.workers.append(Worker("id", "model", name="my-own-gpu", owner=front.workers[0].owner))
    delete = ("workers", "--native-url", front.native_url, "--delete")

    too_soon = cli(*delete)
    assert too_soon.code == 3
    assert all(f"Kept {name}: a recent request" in too_soon.text for name in kept)

    front.deployment.queue.jobs.clear()  # As the backend does after twenty minutes.
    later = cli(*delete)
    assert (later.code, later.text.splitlines()) == (0, [f"Deleted {name}" for name in kept])
    assert [worker.name for worker in front.workers] == ["my-own-gpu"]
    assert (cli(*delete).text, len(front.workers)) == ("No worker of ours is registered.\n", 1)


@pytest.mark.parametrize("delete", [[], ["--delete"]])
def test_a_backend_that_is_down_is_exit_3(start, cli, delete):
    front = start(native_gateway=lambda request: html(502))
    outcome = cli("workers", "--native-url", front.native_url, *delete)
    assert (outcome.code, outcome.text.startswith("error: "), "502" in outcome.text) == (3, True, True)


@pytest.mark.parametrize(
    ("arguments", "key", "cause"),
    [
        ([], TRUSTED, "--native-url URL"),
        (["--native-url", "http://127.0.0.1:9/api"], "0000000000", "registered key"),
        (["--native-url", "http://backend.example:9/api"], TRUSTED, "unencrypted"),
    ],
)
def test_bad_usage_is_exit_2(network, cli, monkeypatch, arguments, key, cause):
    monkeypatch.setenv("HORDE_API_KEY", key)
    outcome = cli("workers", *arguments)
    assert (outcome.code, cause in outcome.text) == (2, True)


def test_it_takes_its_backend_and_its_header_from_a_profile(start, cli, monkeypatch, tmp_path):
    front = start(empty=True)
    monkeypatch.setenv("TOKEN", "open-sesame")
    profile = f'[profiles.a]\nnative-url = "{front.native_url}"\nheader = "X-Access: ${{TOKEN}}"\nmodel = "m"'
    (tmp_path / "horde-conformance.toml").write_text(profile)
    assert cli("workers", "--profile", "a", "--delete").code == 0
    assert {request.headers["x-access"] for request in front.native_seen} == {"open-sesame"}


def test_another_backend_does_not_get_the_settings_files_secret(start, cli, tmp_path):
    usual, other = start(empty=True), start(empty=True)
    settings = f'url = "{usual.url}"\nnative-url = "{usual.native_url}"\nheader = "X-Access: open-sesame"'
    (tmp_path / "horde-conformance.toml").write_text(settings)
    assert cli("workers", "--native-url", usual.native_url, "--delete").code == 0
    assert "are not used" in cli("workers", "--native-url", other.native_url, "--delete").text
    assert ["x-access" in front.native_seen[0].headers for front in (usual, other)] == [True, False]
