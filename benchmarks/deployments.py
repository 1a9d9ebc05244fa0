"""What a run costs a deployment. The reference is served from this process, so that its own counts can be read.

Each run is a whole process, and is timed once. Own workers have two keys, and their jobs include the markers.

The targets, under a deployment's limits:
- The four guarantees: 15 s, and 15 requests to the backend.
- A default run: 60 s, and 75 requests to the backend.
- The pull-request profile: a minute.
- Own workers: 400 jobs, 500 requests to the backend, and 1.15 times what --rate alone demands.

Without limits, own workers should take under 120 s, and skip at most one case in twenty. On a flaky front, every seed
should exit 0 with no job.

Usage: deployments.py WORK_DIR
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import HARNESS, Row, measure, ratio, show

from horde_conformance.reference.conditions import flaky
from horde_conformance.reference.deployment import Deployment
from horde_conformance.reference.faults import find_fault

DEFAULT_RATE = 1.4
LATENCY = 0.05
SEEDS = 20
EXAMPLE = Path(__file__).resolve().parents[1] / "examples/team/horde-conformance.toml"


def time_run(deployment: Deployment, *options: str) -> float:
    """Run the harness against the deployment, and return the seconds it took. The run must exit 0."""
    with deployment.running() as (url, native_url):
        command = [*HARNESS, "run", url, *options]
        if "--own-workers" in options:
            command.append(f"--native-url={native_url}")
        return measure(command).seconds


def describe_load(deployment: Deployment) -> str:
    to_backend = deployment.limits.admitted["chat"]
    throttled = deployment.limits.refusals.total()
    return f"{to_backend} requests to the backend, {len(deployment.queue.jobs)} jobs, {throttled} throttled"


def under_limits(name: str, *options: str) -> Row:
    deployment = Deployment(limits=True, latency=LATENCY)
    seconds = time_run(deployment, *options)
    return f"{name}, under a deployment's limits", f"{seconds:.1f} s, {describe_load(deployment)}"


def with_known_bug(fault: str) -> Row:
    """Compare a default run whose baseline lists one bug with a default run on a front without it."""
    overrides = find_fault(fault).overrides
    baseline = f"--baseline={fault}.yaml"
    time_run(Deployment(*overrides), "--rate=0", baseline, "--update-baseline")
    clean = time_run(Deployment(limits=True, latency=LATENCY))
    seconds = time_run(Deployment(*overrides, limits=True, latency=LATENCY), baseline)
    return f"A default run with `{fault}` in the baseline, against a clean one", ratio(seconds, clean)


def pull_request_profile() -> Row:
    deployment = Deployment(empty=True, limits=True, latency=LATENCY)
    seconds = time_run(deployment, "--own-workers", f"--config={EXAMPLE}", "--profile=pull-request", "--out=reports")
    return "The example's pull-request profile, under the limits", f"{seconds:.1f} s, {describe_load(deployment)}"


def on_flaky_fronts() -> Row:
    jobs = 0
    for seed in range(SEEDS):
        deployment = Deployment(flaky(seed))
        time_run(deployment, "--rate=0")
        jobs += len(deployment.queue.jobs)
    return "A default run where 1% of chat requests meet trouble", f"Exit 0 on {SEEDS} seeds, {jobs} jobs"


def own_workers_unpaced() -> Row:
    deployment = Deployment(empty=True)
    seconds = time_run(deployment, "--own-workers", "--rate=0")
    results = json.loads(Path("reports/results.json").read_bytes())
    statuses = [case["status"] for case in results["cases"]]
    skipped = f"{statuses.count('skip')} of {len(statuses)} cases skipped"
    jobs = len(deployment.queue.jobs)
    suspicion = sum(account.suspicion for account in deployment.registry.accounts.values())
    return "Own workers, unpaced", f"{seconds:.0f} s, {jobs} jobs, {skipped}, suspicion {suspicion}"


def own_workers_under_limits() -> Row:
    """Compare a run's time with the least that its chat requests could take at the default rate."""
    deployment = Deployment(empty=True, limits=True, latency=LATENCY)
    seconds = time_run(deployment, "--own-workers")
    paced_seconds = deployment.limits.admitted["chat"] / DEFAULT_RATE
    figure = f"{ratio(seconds, paced_seconds)}, {describe_load(deployment)}"
    return "Own workers under the limits, against the pace alone", figure


def rows() -> Iterator[Row]:
    yield under_limits("The four guarantees", "--guarantees")
    yield under_limits("A default run")
    yield with_known_bug("unknown-key-ignored")
    yield with_known_bug("colon-suffix-stripped")
    yield on_flaky_fronts()
    os.environ.update(HORDE_API_KEY="first-is-trusted", HORDE_SECOND_API_KEY="second-is-untrusted")
    yield pull_request_profile()
    yield own_workers_unpaced()
    yield own_workers_under_limits()


if __name__ == "__main__":
    show(sys.argv[1], rows())
