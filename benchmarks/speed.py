"""Speed and memory, against a bare loop and against Tavern.

The cases are distinct refusals of an unknown key, and share the default control. Cases with controls of their own would
send more requests. The front is the reference, in another process. Tavern sends one request at a time, which explains
most of its time. Memory grows with the cases, because their requests and answers are kept for the report.

Beside the ratios in docs/performance.md, the targets are 10 s for `demo`, 150 MB for 2,000 cases, and 300 MB for 20,000
cases or an endless body.

Usage: speed.py WORK_DIR [ROUNDS]
"""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measuring import HARNESS, Command, Row, compare, measure, ratio, show

HERE = Path(__file__).resolve().parent
DEFAULT_ROUNDS = 5
CONCURRENCY = "8"

CASE_TEMPLATE = """\
  - id: case-{number}
    clause: unknown-key
    send: {{horde: {{key{number}: true}}}}
    expect: refused
    wire: {{status: 400, code: UnsupportedChatParameter}}
"""


@contextmanager
def server(*command: str) -> Iterator[str]:
    """Run a server until the block ends, and yield its URL, which is the last word of the first line it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def bodies(cases: int) -> list[dict[str, object]]:
    """Return the request bodies of the benchmark's cases. Each has an unknown key of its own in the `horde` object."""
    base = {"model": "koboldcpp/alpha-8b", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16}
    return [base | {"horde": {f"key{number}": True}} for number in range(cases)]


def write_suite(cases: int) -> Path:
    suite = Path(f"{cases}.yaml")
    entries = [CASE_TEMPLATE.format(number=number) for number in range(cases)]
    suite.write_text("cases:\n" + "".join(entries))
    return suite


def harness(url: str, cases: int) -> Command:
    """Write a suite of that many cases, and return the command that runs it."""
    suite = write_suite(cases)
    options = ["--suite", str(suite), "--concurrency", CONCURRENCY, "--rate", "0", "--out", f"out-{cases}"]
    return [*HARNESS, "run", url, *options]


def floor(url: str, cases: int) -> Command:
    """Write the same requests as JSON lines, and return the command that sends them from a bare loop."""
    bodies_file = Path(f"{cases}.jsonl")
    bodies_file.write_text("\n".join(json.dumps(body) for body in bodies(cases)))
    return [sys.executable, str(HERE / "floor.py"), url, str(bodies_file), CONCURRENCY]


def tavern(url: str, cases: int) -> Command:
    """Install Tavern, write the same cases as its tests, and return the command that runs them.

    Tavern needs an older pytest, so it gets an environment of its own.
    """
    venv.create("tavern", with_pip=True)
    subprocess.run(["tavern/bin/pip", "install", "-q", "tavern==3.7.1", "pytest==9.1.*"], check=True)
    response = {"status_code": 400, "strict": ["json:off"], "json": {"error": {"code": "UnsupportedChatParameter"}}}
    documents = []
    for number, body in enumerate(bodies(cases)):
        request = {"url": f"{url}/v1/chat/completions", "method": "POST", "json": body}
        stage = {"name": "send", "request": request, "response": response}
        documents.append(json.dumps({"test_name": f"case-{number}", "stages": [stage]}))
    Path("test_cases.tavern.yaml").write_text("\n---\n".join(documents))
    return ["tavern/bin/python", "-m", "pytest", "-q", "-c", os.devnull, "--noconftest", "test_cases.tavern.yaml"]


def against_others(rounds: int) -> Iterator[Row]:
    with server(*HARNESS, "serve", "--port", "0", "--latency", "0.05") as url:
        our_cost, floor_cost, tavern_cost = compare(rounds, harness(url, 200), floor(url, 200), tavern(url, 200))
        yield "200 cases, against the floor", ratio(our_cost.seconds, floor_cost.seconds)
        yield "Tavern on the same 200, against us", ratio(tavern_cost.seconds, our_cost.seconds)

        our_cost, floor_cost = compare(rounds, harness(url, 2000), floor(url, 2000))
        figure = f"{ratio(our_cost.seconds, floor_cost.seconds)}, {our_cost.megabytes:.0f} MB"
        yield "2,000 cases, against the floor", figure


def scaling(rounds: int) -> Row:
    with server(*HARNESS, "serve", "--port", "0") as url:
        large, small = compare(rounds, harness(url, 20_000), harness(url, 2000))
    return "20,000 cases against 2,000, no latency", f"{ratio(large.seconds, small.seconds)}, {large.megabytes:.0f} MB"


def endless_body() -> Row:
    with server(sys.executable, str(HERE / "endless.py")) as url:
        cost = measure([*HARNESS, "run", url], expected=3)  # The run is inconclusive.
    return "Memory against an endless body", f"{cost.megabytes:.0f} MB"


def demo(rounds: int) -> Row:
    [cost] = compare(rounds, [*HARNESS, "demo"])
    return "`demo`", f"{cost.seconds:.1f} s"


def rows(rounds: int) -> Iterator[Row]:
    yield from against_others(rounds)
    yield scaling(rounds)
    yield endless_body()
    yield demo(rounds)


if __name__ == "__main__":
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else DEFAULT_ROUNDS
    show(sys.argv[1], rows(rounds))
