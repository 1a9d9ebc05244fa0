"""What exploring finds, and what it must not: drawn faults, and the faultless reference under each condition.

Each drawn fault is a `--fault CLAUSE:FIELD+FIELD` of the reference, without pairs that imply or exclude each other. A
cause is exact if it is the run's only one, and names just that clause and those factors. The balancer picks a replica
at random for each connection.

The runs use the tests' network and clock in memory, since each would take a minute and a half on real ones.
Usage: exploring.py WORK_DIR
"""

import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

from measuring import Row, show

import horde_conformance
from horde_conformance.reference.conditions import CONDITIONS, flaky
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults import find_fault
from horde_conformance.results import Results
from horde_conformance.runner import session

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.composed import PLAIN_BREAKS, Composed, draw, draw_for_guarantees
from support.fronts import balancer
from support.network import Network

FAULTS = 102  # Six for each rule.
FAULT_SEED = 19
FAULTS_OF_GUARANTEES = 200
SEEDS = 20
REPLICAS = 20
REPLICA_SEEDS = 100


def run_in_memory(overrides: tuple[type, ...], own_workers: bool = True, **options: Any) -> Results:
    network = Network()
    session.RUNTIME = network.runtime
    deployment = Deployment(*overrides, empty=own_workers)
    if own_workers:
        options["native_url"] = f"{network.serve(deployment.native)}/api"
        options |= {"api_key": "first-is-trusted", "second_api_key": "second-is-untrusted"}
    options.setdefault("rate", 0)
    return horde_conformance.run(network.serve(deployment.front), own_workers=own_workers, **options)


def try_fault(fault: Composed) -> tuple[bool, bool, int]:
    """Return whether the whole proof caught the fault, whether it named exactly its fields, and the jobs it took."""
    return _outcome(fault, run_in_memory(find_fault(fault.name).overrides))


def try_fault_of_guarantee(fault: Composed) -> tuple[bool, bool, int]:
    return _outcome(fault, run_in_memory(find_fault(fault.name).overrides, own_workers=False, guarantees=True))


def _outcome(fault: Composed, results: Results) -> tuple[bool, bool, int]:
    causes = [(cause.clause, cause.when) for cause in results.causes]
    is_exact = causes == [(fault.clause, fault.when)]
    if not is_exact:
        print(f"{fault.name} gave {causes}", file=sys.stderr)
    return results.exit_code == 1, is_exact, results.run.jobs_created


def catches_old_replica(seed: int) -> bool:
    """The guarantees take turns. The seed is both the run's and the balancer's."""
    clause = list(PLAIN_BREAKS)[seed % len(PLAIN_BREAKS)]
    old_replica = Deployment(*find_fault(PLAIN_BREAKS[clause]).overrides).front
    network = Network()
    session.RUNTIME = network.runtime
    url = network.serve(balancer(Deployment().front, old_replica, REPLICAS, seed))
    results = horde_conformance.run(url, guarantees=True, rate=0, seed=seed)
    return [cause.clause for cause in results.causes] == [clause]


def false_failures(seed: int, condition: str) -> int:
    """Only the generated and the explored cases depend on the seed."""
    override = flaky(seed) if condition == "flaky" else CONDITIONS[condition].override
    results = run_in_memory((override,), seed=seed, keyword="explore- or generated-")
    for cause in results.causes:
        print(f"{condition} with seed {seed} gave: {cause.summary}", file=sys.stderr)
    return results.counts["fail"]


def describe(outcomes: Iterable[tuple[bool, bool, int]]) -> str:
    caught, exact, jobs = zip(*outcomes, strict=True)
    return f"{sum(caught)} caught, {sum(exact)} with one exact cause, at most {max(jobs)} jobs"


def rows() -> Iterator[Row]:
    with ProcessPoolExecutor() as pool:
        outcomes = pool.map(try_fault_of_guarantee, draw_for_guarantees(FAULTS_OF_GUARANTEES, FAULT_SEED))
        yield f"{FAULTS_OF_GUARANTEES} drawn faults of a guarantee, under --guarantees", describe(outcomes)

        caught = sum(pool.map(catches_old_replica, range(REPLICA_SEEDS)))
        yield f"A guarantee that one replica in {REPLICAS} lacks", f"Caught on {caught} of {REPLICA_SEEDS} seeds"

        outcomes = pool.map(try_fault, draw(FAULTS, FAULT_SEED))
        yield f"{FAULTS} drawn faults of any rule, with own workers", describe(outcomes)

        seeds, conditions = zip(*product(range(SEEDS), CONDITIONS), strict=True)
        failures = sum(pool.map(false_failures, seeds, conditions))
        yield f"{SEEDS} seeds under each of {len(CONDITIONS)} conditions", f"{failures} false failures"


if __name__ == "__main__":
    show(sys.argv[1], rows())
