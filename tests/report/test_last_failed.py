"""--last-failed and the `again` commands repeat what failed as it was sent."""

import shlex
import shutil
from pathlib import Path

import pytest
from starlette.responses import JSONResponse

from support.fronts import COMPLETION, Validates422
from support.harness import ROOT, suite

SOME = ("--suite", "cases.yaml")


def again(outcome):
    [command] = {case["command"] for case in outcome.cases.values() if case["command"]}
    return shlex.split(command)[1:]


def test_it_takes_the_failures_with_their_suite_until_they_are_fixed(front, run):
    run(front.url, *SOME)
    for front.broken, code in ((True, 1), (False, 0)):
        outcome = run(front.url, "--last-failed")
        assert (outcome.code, list(outcome.cases)) == (code, ["bbb"])
    assert run(front.url, "--last-failed").code == 2


def test_it_takes_what_was_inconclusive(front, run):
    front.down = True
    run(front.url, *SOME, "-k", "not xxx")
    front.down = False
    assert list(run(front.url, "--last-failed").cases) == ["bbb", "zzz"]


def test_it_takes_what_the_last_run_never_reached(front, run):
    run(front.url, *SOME, "-x", "--concurrency", 1)
    assert list(run(front.url, "--last-failed").cases) == ["bbb", "zzz"]


@pytest.mark.parametrize("settings", ["", "seed = 5\nstrength = 2"])
@pytest.mark.parametrize("seed", [7, 20])
def test_the_same_requests_are_sent_whatever_the_settings_are_now(start, cli, settings, seed):
    Path("horde-conformance.toml").write_text(settings)
    front = start("public-dry-run:stop")
    options = "-k", "explore-dry-run", "--rate", 0, "--concurrency", 1
    first = cli("run", front.url, *options, "--seed", seed, "--strength", 1)
    sent = {request.raw for request in front.posts}
    for command in (["run", front.url, *options, "--last-failed", "--examples", 0], again(first)):
        front.seen.clear()
        assert cli(*command).code == 1
        assert sent <= {request.raw for request in front.posts}


@pytest.mark.parametrize("is_named", [True, False])
def test_a_bug_of_one_model_is_repeated_with_that_model(start, run, cli, is_named):
    def gateway(request):
        if request.path == "/v1/models":
            return JSONResponse({"object": "list", "data": [{"id": name} for name in listed]})
        if request.body.get("model") == broken and b"nope" in request.raw:
            return JSONResponse(COMPLETION)
        return None

    usual = run(start().url, *suite()).results["run"]["model"]
    broken = next(worker.model for worker in start().workers if worker.model != usual and ":" not in worker.model)
    front = start(gateway=gateway)
    listed = [usual, broken] if is_named else [broken]
    first = run(front.url, *suite(), *(["--model", broken] if is_named else []))
    listed = [usual]
    assert [first.code, run(front.url, "--last-failed").code, cli(*again(first)).code] == [1, 1, 1]
    assert run(front.url, *suite()).code == 0


def test_a_warning_that_failed_under_strict_fails_again(start, run, cli):
    front = start(Validates422)
    first = run(front.url, "-k", "dry-run-escaped", "--strict")
    assert [first.code, run(front.url, "--last-failed").code, cli(*again(first)).code] == [1, 1, 1]


def test_it_is_no_pass_while_it_skips_a_failure(start, run):
    front = start("native-colon-reserved")
    assert run(front.url, "--native-url", front.native_url, "--clause", "native-colon-model").code == 1
    for _ in range(2):
        outcome = run(front.url, "--last-failed", "--require-clause", "model-list")
        assert outcome.code == 3
        assert "needs --native-url" in outcome.results["reason"]
    assert run(front.url, "--native-url", front.native_url, "--last-failed").code == 1


def test_a_failure_that_no_case_owns_repeats_its_whole_run(start, run):
    def says_hi_to_a_seed(request):
        return JSONResponse(COMPLETION) if front.broken and "seed" in request.body else None

    front = start(gateway=says_hi_to_a_seed)
    front.broken = True
    cases = suite("""
        clauses: [{id: no-hi, title: No Hi, rule: No Hi., never_served: [{reply.choices.0.message.content: Hi}]}]
        cases:
          - {id: own, clause: no-hi, expect: served}
          - {id: other, clause: chat-served, send: {seed: 1}, expect: served}
    """)
    assert run(front.url, *cases, "--spend").having("fail") == ["no-hi[any-answer]"]
    for front.broken, code in ((True, 1), (False, 0)):
        assert run(front.url, "--spend", "--last-failed").code == code


def test_it_reads_the_results_of_0_7_0(start, run):
    shutil.copytree(ROOT / "tests/stored/0.7.0", "reports")
    outcome = run(start("lists-with-tools").url, "--last-failed")
    assert (outcome.code, list(outcome.cases)) == (1, ["only-with-ignore[tools]"])


def test_it_takes_no_other_fronts_results(start, run, cli):
    url = start("unknown-key-ignored").url
    assert cli("demo", *suite(), "--fault", "unknown-key-ignored").code == 1
    assert run(url, "--last-failed").code == 2
    assert run(url.replace("127.0.0.1", "staging.example"), *suite()).code == 1  # In memory, only the port counts.
    assert run(url.replace("127.0.0.1", "production.example"), "--last-failed").code == 2
    assert run(url.replace("127.0.0.1", "staging.example"), "--last-failed").code == 1
