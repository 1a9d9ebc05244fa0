"""The command as a process: signals, and a console that goes away."""

import asyncio
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from support.harness import COMMAND, Outcome, many, spawn, suite, sweep
from support.interruption import assert_cleaned_up


def interrupted(arguments, ready, number):
    """Start `run` with `arguments`, send it the signal `number` once `ready()` is true, and wait for its end."""
    command = [*COMMAND, "run", *map(str, arguments), "--rate", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        while not ready():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        text = process.communicate(timeout=60)[0]
    return Outcome(process.returncode, text)


@pytest.mark.parametrize("number", sweep([signal.SIGINT, signal.SIGTERM, signal.SIGHUP], quick=[signal.SIGINT]))
def test_a_signal_writes_what_was_judged_over_the_earlier_report(listen, run, number):
    is_stalled = threading.Event()
    may_answer = threading.Event()
    reports_during_run = []

    async def stall_last_case(request):
        if b"k2" in request.raw:
            reports_during_run.extend(Path("reports").iterdir())
            is_stalled.set()
            await asyncio.to_thread(may_answer.wait, 60)

    front = listen(gateway=stall_last_case)
    assert run(front.url, *suite()).code == 0
    outcome = interrupted([front.url, *many(3), "--concurrency", 1], is_stalled.is_set, number)
    may_answer.set()
    assert reports_during_run == [Path("reports/runs")]  # Even SIGKILL would leave no green report.
    assert (outcome.code, outcome.results["verdict"], outcome.cases["c0"]["status"]) == (3, "inconclusive", "pass")
    assert number.name in outcome.cases["c2"]["reason"]
    assert '"k2": 1' in outcome.text  # The request that was open, as a curl line.
    assert len(list(Path("reports").iterdir())) == 6


def test_while_it_waits_a_run_has_printed_its_failures_and_names_the_case(listen):
    may_answer = threading.Event()

    async def stall_last_case(request):
        if b"k2" in request.raw:
            await asyncio.to_thread(may_answer.wait, 60)

    front = listen("unknown-key-ignored", gateway=stall_last_case)
    command = [*COMMAND, "run", front.url, *many(3), "--rate", "0", "--concurrency", "1"]
    lines = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            lines.append(line.strip())
            if lines[-1].endswith(" s for c2"):
                break
        was_still_running = process.poll() is None
        may_answer.set()
        process.communicate(timeout=60)
    assert was_still_running
    assert [line.split(": ")[1] for line in lines if line.startswith("Failed")] == ["c0"]  # One for a rule.


def test_what_was_known_outlives_a_run_that_is_killed(listen, run):
    front = listen("unknown-key-ignored")
    assert run(front.url, *many(2)).code == 1
    front.seen.clear()
    killed = interrupted([front.url, *many(2000)], lambda: front.seen, signal.SIGKILL)
    assert killed.results == {}
    assert run(front.url, *many(2), "--last-failed").having("fail") == ["c0", "c1"]


def test_a_signal_during_start_up_leaves_nothing_green(listen, run):
    front = listen()
    assert run(front.url, *suite()).code == 0
    script = """
import signal, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == "pydantic" and signal.raise_signal(2))
from horde_conformance.cli import main
sys.exit(main())
"""
    outcome = spawn(sys.executable, "-c", script, "run", front.url, *suite())
    assert (outcome.code, outcome.text) == (3, "interrupted\n")
    assert [path.name for path in Path("reports").iterdir()] == ["runs"]


def test_a_signal_retires_own_workers_and_leaves_no_job(listen, keys):
    front = listen(empty=True)

    def slow_worker_holds_a_job():
        return any("slow" in job.worker.name for job in front.jobs if job.worker)

    outcome = interrupted([front.url, *front.own, "-k", "defaults-reach-slow"], slow_worker_holds_a_job, signal.SIGTERM)
    assert outcome.code == 3
    assert_cleaned_up(front)


@pytest.mark.parametrize("console", sweep(["2>&1 | true", ">&- 2>&-", ">/dev/full 2>&1"], quick=["2>&1 | true"]))
def test_a_console_that_is_gone_costs_neither_the_reports_nor_the_exit_code(listen, console):
    command = " ".join([*COMMAND, "run", listen("unknown-key-ignored").url, *suite(), "--rate", "0", "-v"])
    outcome = spawn("bash", "-o", "pipefail", "-c", f"{command} {console}")
    assert (outcome.code, outcome.having("fail")) == (1, ["plain"])


def test_a_run_without_generated_cases_does_not_import_schemathesis(listen):
    script = "import sys, horde_conformance.cli as c; c.main(); print('schemathesis' in sys.modules)"
    outcome = spawn(sys.executable, "-c", script, "run", listen().url, "--rate", 0, "-k", "colon-escaped")
    assert "\nFalse\n" in outcome.text


@pytest.mark.parametrize(
    ("arguments", "mebibytes", "cause"),
    [
        (["report", "big"], 3000, "512 MiB"),
        (["diff", "big", "big"], 450, "not enough memory"),
        (["list", "--config", "big"], 3000, "1 MiB"),
        (["list", "--config", "/dev/zero"], 0, "1 MiB"),
    ],
)
def test_a_huge_file_is_bad_input_even_under_a_memory_cap(arguments, mebibytes, cause):
    with Path("big").open("wb") as file:
        file.truncate(mebibytes * 2**20)
    outcome = spawn(*COMMAND, *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (700 * 2**20,) * 2))
    assert (outcome.code, cause in outcome.text) == (2, True)
