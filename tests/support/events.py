"""Events of a history, with only what a test cares about spelt out."""

from horde_conformance.contract.endpoints import FRONT
from horde_conformance.judge.answer import JobCreated, Outcome
from horde_conformance.judge.history import Answered, HandedOut, PolledEmpty


def answered(token, outcome=Outcome.SERVED, job=JobCreated.YES, status=200, **more):
    return Answered(token, more.pop("endpoint", FRONT), outcome, job, status, **more)


def answered_with(token, answer):
    fields = answer.endpoint, answer.outcome, answer.job_created, answer.status
    return Answered(token, *fields, answer=answer)


def handed(token, worker, **facts):
    return HandedOut(token, {"id": worker, "name": worker, **facts}, {"text": f"Hi {token}"}, {"text": "Hi"})


def empty(worker):
    return PolledEmpty(worker, worker)
