"""The verdict, the bugs, the requests and the jobs of a run on each fault and condition, one line for each run.

Write this record before a change to how requests are sent, and again after it, and compare the two with `diff`.
The runs use the tests' network and clock in memory.
Usage: record.py [WORD] > FILE    With a word, only the runs whose name has it.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import horde_conformance
from horde_conformance.reference.conditions import CONDITIONS
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults import FAULTS
from horde_conformance.results import Results
from horde_conformance.runner import session

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.harness import GUARANTEES, TRUSTED, UNTRUSTED
from support.network import Network
from support.plain_front import plain_front

BOTH_SUITES = ("builtin:adr", "builtin:front")
MODES: dict[str, dict[str, Any]] = {
    "guarantees": {"guarantees": True},
    "default": {},
    "spend": {"spend": True},
    "own-workers": {"own_workers": True, "api_key": TRUSTED, "second_api_key": UNTRUSTED},
}


class Run(NamedTuple):
    mode: str
    front: tuple[str, ...]  # Faults and conditions of the reference. Or "plain", and the arguments of that front.
    clause: str = ""

    @property
    def name(self) -> str:
        return f"{self.mode} {'+'.join(self.front) or 'reference'}"


def runs() -> Iterator[Run]:
    for mode in MODES:
        yield Run(mode, ())
    for condition, mode in product(CONDITIONS, ("default", "spend")):
        yield Run(mode, (condition,))
    for name, fault in FAULTS.items():
        is_of_the_adrs = "." not in fault.clause
        if is_of_the_adrs:
            yield Run("default", (name,))
        if fault.clause in GUARANTEES:
            yield Run("guarantees", (name, "max-kudos-dropped"))
        yield Run("own-workers", (name,), fault.clause)
    styles = [(), ("any_model",), ("colon_first",), ("any_model", "colon_first")]
    for style, broken in product(styles, ["sound", *GUARANTEES]):
        yield Run("guarantees", ("plain", broken, *style))
    for style, mode in product(styles, ("default", "spend")):
        yield Run(mode, ("plain", "sound", *style))


def line_for(run: Run) -> str:
    """The jobs, and the requests to the backend, are the server's own counts."""
    network = Network()
    session.RUNTIME = network.runtime
    options: dict[str, Any] = MODES[run.mode] | {"rate": 0}
    if run.clause:
        options |= {"clause": run.clause, "suite": BOTH_SUITES}

    if run.front[:1] == ("plain",):
        _, broken, *style = run.front
        app = plain_front(broken, **dict.fromkeys(style, True))
        results = horde_conformance.run(network.serve(app), **options)
        return describe(run, results, f"jobs={app.state.completions}")

    deployment = Deployment(*overrides_of(run.front), empty=run.mode == "own-workers")
    if run.mode in ("spend", "own-workers"):
        options["native_url"] = f"{network.serve(deployment.native)}/api"
    results = horde_conformance.run(network.serve(deployment.front), **options)
    return describe(run, results, f"jobs={len(deployment.queue.jobs)} backend={deployment.limits.admitted['chat']}")


def overrides_of(names: tuple[str, ...]) -> Iterator[type]:
    for name in names:
        yield from [CONDITIONS[name].override] if name in CONDITIONS else FAULTS[name].overrides


def describe(run: Run, results: Results, load: str) -> str:
    bugs = sorted(f"{cause.clause}({','.join(cause.when)})" for cause in results.causes)
    counts = " ".join(f"{status}={results.counts[status]}" for status in ("fail", "inconclusive", "skip"))
    return f"{run.name} | {results.verdict} | {' '.join(bugs)} | {counts} | requests={results.run.requests} {load}"


if __name__ == "__main__":
    word = sys.argv[1] if len(sys.argv) > 1 else ""
    with ProcessPoolExecutor() as pool:
        for line in pool.map(line_for, [run for run in runs() if word in run.name]):
            print(line, flush=True)
