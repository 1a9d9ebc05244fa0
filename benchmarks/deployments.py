"""What a run costs a deployment. The reference is served from this process, so that its own counts can be read.

Usage: deployments.py WORK_DIR
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import HARNESS, measure, ratio, show

from horde_conformance.reference.conditions import flaky
from horde_conformance.reference.deployment import Deployment

DEFAULT_RATE = 1.4
LATENCY = 0.05
SEEDS = 20


def run(deployment: Deployment, *options: str) -> float:
    """The seconds of a run that exits 0."""
    with deployment.running() as (url, native_url):
        native = [f"--native-url={native_url}"] if "--own-workers" in options else []
        return measure([*HARNESS, "run", url, *native, *options]).seconds


def load(deployment: Deployment) -> str:
    return f"{len(deployment.queue.jobs)} jobs, {deployment.limits.refusals.total()} throttled"


def default_runs() -> Iterator[tuple[str, str]]:
    for name, options in ("The four guarantees", ["--guarantees"]), ("A default run", []):
        deployment = Deployment(limits=True, latency=LATENCY)
        yield f"{name}, under a deployment's limits", f"{run(deployment, *options):.1f} s, {load(deployment)}"
    deployments = [Deployment(flaky(seed)) for seed in range(SEEDS)]
    for deployment in deployments:
        run(deployment, "--rate=0")
    jobs = sum(len(deployment.queue.jobs) for deployment in deployments)
    yield "A default run where 1% of chat requests meet trouble", f"Exit 0 on {len(deployments)} seeds, {jobs} jobs"


def own_workers() -> Iterator[tuple[str, str]]:
    os.environ.update(HORDE_API_KEY="first-is-trusted", HORDE_SECOND_API_KEY="second-is-untrusted")
    deployment = Deployment(empty=True)
    seconds = run(deployment, "--own-workers", "--rate=0")
    statuses = [case["status"] for case in json.loads(Path("reports/results.json").read_bytes())["cases"]]
    suspicion = sum(account.suspicion for account in deployment.registry.accounts.values())
    figures = f"{len(deployment.queue.jobs)} jobs, {statuses.count('skip')} of {len(statuses)} cases skipped"
    yield "Own workers, unpaced", f"{seconds:.0f} s, {figures}, suspicion {suspicion}"

    deployment = Deployment(empty=True, limits=True, latency=LATENCY)
    seconds = run(deployment, "--own-workers")
    pace = deployment.limits.admitted["chat"] / DEFAULT_RATE
    yield "Own workers under the limits, against the pace alone", f"{ratio(seconds, pace)}, {load(deployment)}"


if __name__ == "__main__":
    for rows in default_runs, own_workers:
        show(sys.argv[1], rows())
