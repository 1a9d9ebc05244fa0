"""Times whole processes, and prints rows for the tables of docs/performance.md.

A time includes the start-up and all reports, and memory is the peak resident size. Trust the ratios more than the
seconds: on a shared machine, short runs vary by a tenth or more.
"""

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
Row = tuple[str, str]  # What was measured, and the figure.


@dataclass
class Cost:
    """The wall time and the peak memory of a process."""

    seconds: float
    megabytes: float


def measure(command: Command, expected: int = 0) -> Cost:
    """Run a command and return its cost. End the benchmark if its exit code is not the `expected` one."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)  # Unlike `Popen.wait`, this gives the process's peak memory.
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != expected:
        raise SystemExit(f"exit {process.returncode}: {' '.join(command)}")
    return Cost(seconds=time.perf_counter() - started, megabytes=usage.ru_maxrss / 1024)


def compare(rounds: int, *commands: Command) -> list[Cost]:
    """Return the median time and the peak memory of each command. They take turns, so that noise hits all alike."""
    costs_by_command: list[list[Cost]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, costs in zip(commands, costs_by_command, strict=True):
            costs.append(measure(command))
    return [_summarise(costs) for costs in costs_by_command]


def _summarise(costs: list[Cost]) -> Cost:
    median_seconds = statistics.median(cost.seconds for cost in costs)
    peak_megabytes = max(cost.megabytes for cost in costs)
    return Cost(median_seconds, peak_megabytes)


def ratio(seconds: float, other: float) -> str:
    return f"{seconds / other:.2f} times ({seconds:.2f} s, {other:.2f} s)"


def show(work: str, rows: Iterable[Row]) -> None:
    """Change to the folder `work`, and print each row as it is measured. Pass a generator, so that it runs there."""
    Path(work).mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    for name, figure in rows:
        print(f"| {name} | {figure} |", flush=True)
