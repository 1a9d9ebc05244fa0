"""Speed and memory, against a bare loop and against Tavern.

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

from measuring import HARNESS, Command, compare, measure, ratio, show

HERE = Path(__file__).resolve().parent
CONCURRENCY = "8"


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


def rows(rounds: int = 5) -> Iterator[tuple[str, str]]:
    with server(*HARNESS, "serve", "--port", "0", "--latency", "0.05") as url:
        ours, bare, other = compare(rounds, harness(url, 200), floor(url, 200), tavern(url, 200))
        yield "200 cases, against the floor", ratio(ours.seconds, bare.seconds)
        yield "Tavern on the same 200, against us", ratio(other.seconds, ours.seconds)
        ours, bare = compare(rounds, harness(url, 2000), floor(url, 2000))
        yield "2,000 cases, against the floor", f"{ratio(ours.seconds, bare.seconds)}, {ours.megabytes:.0f} MB"
    with server(*HARNESS, "serve", "--port", "0") as url:
        large, small = compare(rounds, harness(url, 20_000), harness(url, 2000))
        yield (
            "20,000 cases against 2,000, no latency",
            f"{ratio(large.seconds, small.seconds)}, {large.megabytes:.0f} MB",
        )
    with server(sys.executable, str(HERE / "endless.py")) as url:
        yield "Memory against an endless body", f"{measure([*HARNESS, 'run', url], expected=3).megabytes:.0f} MB"
    yield "`demo`", f"{compare(rounds, [*HARNESS, 'demo'])[0].seconds:.1f} s"


if __name__ == "__main__":
    show(sys.argv[1], rows(*map(int, sys.argv[2:])))
