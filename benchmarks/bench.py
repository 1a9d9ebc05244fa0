"""Times whole processes against servers on loopback, and prints the table of docs/performance.md.

Usage: bench.py WORK_DIR [ROUNDS]
"""

import json
import os
import statistics
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
HARNESS = [sys.executable, "-m", "horde_conformance"]
CONCURRENCY = "8"

Command = list[str]


@dataclass
class Cost:
    seconds: float
    megabytes: float


def measure(command: Command, expected: int = 0) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected:
        raise SystemExit(f"exit {process.returncode}: {' '.join(command)}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def compare(rounds: int, *commands: Command) -> list[Cost]:
    """The median time and the peak memory of each command. They take turns, so that noise hits all alike."""
    costs = zip(*([measure(command) for command in commands] for _ in range(rounds)), strict=True)
    return [Cost(statistics.median(c.seconds for c in each), max(c.megabytes for c in each)) for each in costs]


@contextmanager
def server(*command: str) -> Iterator[str]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def bodies(cases: int) -> list[dict[str, object]]:
    base = {"model": "koboldcpp/alpha-8b", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16}
    return [base | {"horde": {f"key{number}": True}} for number in range(cases)]


def harness(url: str, cases: int) -> Command:
    case = (
        "  - id: case-{0}\n    clause: unknown-key\n    send: {{horde: {{key{0}: true}}}}\n    expect: refused\n"
        "    wire: {{status: 400, code: UnsupportedChatParameter}}\n"
    )
    Path(f"{cases}.yaml").write_text("cases:\n" + "".join(map(case.format, range(cases))))
    options = ["--suite", f"{cases}.yaml", "--concurrency", CONCURRENCY, "--rate", "0", "--out", f"out-{cases}"]
    return [*HARNESS, "run", url, *options]


def floor(url: str, cases: int) -> Command:
    Path(f"{cases}.jsonl").write_text("\n".join(map(json.dumps, bodies(cases))))
    return [sys.executable, str(HERE / "floor.py"), url, f"{cases}.jsonl", CONCURRENCY]


def tavern(url: str, cases: int) -> Command:
    """Tavern needs an older pytest, so it gets an environment of its own."""
    venv.create("tavern", with_pip=True)
    subprocess.run(["tavern/bin/pip", "install", "-q", "tavern==3.7.1", "pytest==9.1.*"], check=True)
    response = {"status_code": 400, "strict": ["json:off"], "json": {"error": {"code": "UnsupportedChatParameter"}}}
    requests = [{"url": f"{url}/v1/chat/completions", "method": "POST", "json": body} for body in bodies(cases)]
    tests = [
        {"test_name": f"case-{number}", "stages": [{"name": "send", "request": request, "response": response}]}
        for number, request in enumerate(requests)
    ]
    Path("test_cases.tavern.yaml").write_text("\n---\n".join(map(json.dumps, tests)))
    return ["tavern/bin/python", "-m", "pytest", "-q", "-c", os.devnull, "--noconftest", "test_cases.tavern.yaml"]


def rows(rounds: int) -> Iterator[tuple[str, str]]:
    with server(*HARNESS, "serve", "--port", "0", "--latency", "0.05") as url:
        ours, bare, other = compare(rounds, harness(url, 200), floor(url, 200), tavern(url, 200))
        yield "200 cases, against the floor", _ratio(ours, bare)
        yield "Tavern on the same 200, against us", _ratio(other, ours)
        ours, bare = compare(rounds, harness(url, 2000), floor(url, 2000))
        yield "2,000 cases, against the floor", f"{_ratio(ours, bare)}, {ours.megabytes:.0f} MB"
    with server(*HARNESS, "serve", "--port", "0") as url:
        large, small = compare(rounds, harness(url, 20_000), harness(url, 2000))
        yield "20,000 cases against 2,000, no latency", f"{_ratio(large, small)}, {large.megabytes:.0f} MB"
    with server(sys.executable, str(HERE / "endless.py")) as url:
        yield "Memory against an endless body", f"{measure([*HARNESS, 'run', url], expected=3).megabytes:.0f} MB"
    with server(*HARNESS, "serve", "--port", "0", "--latency", "0.05", "--limits") as url:
        yield "A default run under a deployment's limits", f"{measure([*HARNESS, 'run', url]).seconds:.1f} s"
    yield "`demo`", f"{compare(rounds, [*HARNESS, 'demo'])[0].seconds:.1f} s"


def _ratio(cost: Cost, other: Cost) -> str:
    return f"{cost.seconds / other.seconds:.2f} times ({cost.seconds:.2f} s, {other.seconds:.2f} s)"


def main(work: str, rounds: str = "3") -> None:
    Path(work).mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    for name, figure in rows(int(rounds)):
        print(f"| {name} | {figure} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
