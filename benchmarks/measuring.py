"""Times whole processes, and prints rows for the tables of docs/performance.md."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

HARNESS = [sys.executable, "-m", "horde_conformance"]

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


def ratio(seconds: float, other: float) -> str:
    return f"{seconds / other:.2f} times ({seconds:.2f} s, {other:.2f} s)"


def show(work: str, rows: Iterable[tuple[str, str]]) -> None:
    Path(work).mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    for name, figure in rows:
        print(f"| {name} | {figure} |", flush=True)
