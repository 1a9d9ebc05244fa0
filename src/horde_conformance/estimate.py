"""A rough estimate of what a run costs on a conforming front, made from its plan alone.

The constants were fitted to runs against the reference front, and a test holds them against such runs.
"""

import json
from dataclasses import dataclass

from .cases.overlay import Json, overlay, without
from .cases.steps import Aim, Case, Step
from .config.settings import Settings
from .plan import Plan

_SHARE_OF_DISTINCT_JOBS = 0.75  # Cases share identical jobs.
_ROWS_BY_STRENGTH = {1: 9, 2: 36, 3: 230}  # Of one exploration.
_BOUNDARY_EXAMPLES = 26  # Of one generated case.
_BASE_CONTROLS = 3
_REQUESTS_PER_WRITTEN_CASE = 1.25  # Most controls are shared.
_POLLS_PER_JOB = 7
_SECONDS_PER_REQUEST = 0.06
_SECONDS_PER_JOB = 0.35
_JOBS_TO_START_WORKERS = 7
_SECONDS_TO_START_WORKERS = 10


@dataclass(frozen=True)
class Estimate:
    jobs: int
    seconds: float


def estimate(plan: Plan) -> Estimate:
    settings = plan.settings
    jobs = min(_jobs(plan), plan.max_jobs)
    requests = sum(_requests(case, settings) for case in plan.runnable)
    if settings.own_workers:
        requests += jobs * _POLLS_PER_JOB

    # The run takes as long as the slowest of its limits demands.
    seconds = [requests * _SECONDS_PER_REQUEST / settings.concurrency, jobs * _SECONDS_PER_JOB]
    if settings.rate:
        seconds.append((_BASE_CONTROLS + _backend_requests_without_job(plan) + jobs) / settings.rate)
    if settings.max_rate:
        seconds.append(requests / settings.max_rate)
    start_up = _SECONDS_TO_START_WORKERS if settings.own_workers else 0
    return Estimate(round(jobs), start_up + max(seconds))


def _jobs(plan: Plan) -> float:
    written = [case for case in plan.runnable if not case.is_drawn]
    jobs = _SHARE_OF_DISTINCT_JOBS * sum(case.jobs for case in written)
    if plan.settings.own_workers:
        jobs += sum(case.markers for case in written)
        if any(case.jobs for case in plan.runnable):
            jobs += _JOBS_TO_START_WORKERS
    return jobs + plan.explorations_with_jobs * _ROWS_BY_STRENGTH[plan.settings.strength]


def _requests(case: Case, settings: Settings) -> float:
    if case.explore:
        return _ROWS_BY_STRENGTH[settings.strength]
    if case.generator:
        return _BOUNDARY_EXAMPLES + settings.examples
    return _REQUESTS_PER_WRITTEN_CASE * len(case.steps)


def _backend_requests_without_job(plan: Plan) -> float:
    suite = plan.catalogue.default_suite
    shapes = [without(overlay(suite.request, shape), "stream") for shape in suite.shapes.values()]
    requests = 0.0
    unusual_bodies: set[str] = set()  # Unlike the bundled shapes, these reach the backend.
    for case in plan.runnable:
        if case.jobs:
            continue
        if case.is_for_backend or case.generator == "valid-parameters":
            requests += _requests(case, plan.settings)
            continue
        for step in case.steps:
            unusual = [body for body in _valid_bodies(step) if without(body, "horde", "stream") not in shapes]
            unusual_bodies.update(json.dumps(body, default=str) for body in unusual)
    return requests + len(unusual_bodies)


def _valid_bodies(step: Step) -> tuple[Json, ...]:
    if step.aim is Aim.REFUSED:
        return step.controls
    return (step.body,) if step.body else ()
