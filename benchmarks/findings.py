"""Whether each named fault gives one cause that can be repeated, and each pair of independent faults gives two.

Two faults are independent if the case of each passes with only the other fault, and fails with both. Each run selects
only its faults' clauses: a run of every clause can show a front that keeps state as more than one cause.

The runs use own workers, and the tests' network and clock in memory.
Usage: findings.py [SEED]    The seed picks the pairs.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import horde_conformance
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults import FAULTS
from horde_conformance.results import Results
from horde_conformance.runner import session

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import findings
from support.harness import TRUSTED, UNTRUSTED
from support.network import Network

PAIRS_DRAWN = 160
PAIRS_OF_EACH_KIND = 40


def run(*faults: str, **options: Any) -> Results:
    network = Network()
    session.RUNTIME = network.runtime
    overrides = [override for name in faults for override in FAULTS[name].overrides]
    deployment = Deployment(*overrides, empty=True, limits=options["heavy"])
    options |= {"own_workers": True, "api_key": TRUSTED, "second_api_key": UNTRUSTED}
    native_url = f"{network.serve(deployment.native)}/api"
    return horde_conformance.run(network.serve(deployment.front), native_url=native_url, **options)


def shortfalls(fault: str) -> list[str] | None:
    with TemporaryDirectory() as folder:
        found: list[str] | None = findings.shortfalls(run, fault, folder)
    return found


def causes_of_pair(pair: tuple[str, str]) -> int | None:
    with TemporaryDirectory() as folder:
        causes: int | None = findings.causes_of_pair(run, pair, folder)
    return causes


def report_faults(pool: ProcessPoolExecutor) -> None:
    by_fault = dict(zip(FAULTS, pool.map(shortfalls, FAULTS), strict=True))
    without_cause = [name for name, found in by_fault.items() if found is None]
    print(f"{len(FAULTS)} faults; without a cause: {', '.join(without_cause)}")
    print(f"{sum(found == [] for found in by_fault.values())} give one cause, with a sound case and command")
    for name, found in by_fault.items():
        if found:
            print(f"  {name}: {'; '.join(found)}", flush=True)


def report_pairs(pool: ProcessPoolExecutor, seed: int) -> None:
    pairs = list(islice(findings.sample_pairs(seed), PAIRS_DRAWN))
    counted = list(zip(pairs, pool.map(causes_of_pair, pairs), strict=True))
    for kind, drawn in (("one clause", counted[::2]), ("two clauses", counted[1::2])):
        independent = [(pair, causes) for pair, causes in drawn if causes is not None][:PAIRS_OF_EACH_KIND]
        print(f"{sum(causes == 2 for _, causes in independent)} of {len(independent)} pairs of {kind} give two causes")
        for pair, causes in independent:
            if causes != 2:
                print(f"  {' and '.join(pair)}: {causes}")


if __name__ == "__main__":
    with ProcessPoolExecutor() as processes:
        report_faults(processes)
        report_pairs(processes, seed=int(sys.argv[1]) if len(sys.argv) > 1 else 1)
