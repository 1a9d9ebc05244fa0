"""Steps whose expectation the contract computes, and lists of workers that the contract picks."""

from dataclasses import replace

from ..cases.models import Script
from ..cases.steps import Aim, Expected, Step
from ..contract import codes, rules
from ..contract.bodies import Json, horde_of, without
from ..contract.endpoints import Endpoint
from ..contract.refusals import Refusal, refusals
from ..contract.routing import eligible
from ..contract.vocabulary import Vocabulary

_BACKEND_CODES = {"max_kudos": codes.CAP, "context_fit": codes.TOO_LONG, "max_context_length": codes.TOO_LONG}
_RELAYED = [Script(relay=True)]


def step_that_sends(body: Json, endpoint: Endpoint, base: Json) -> Step:
    """Return a step that sends `body`. It has yet to get its expectation from `as_expected`."""
    served = Expected("served", {})
    path = endpoint.chat_path
    return Step(Aim.SERVED, endpoint, "POST", path, body, None, base, (base,), served)


def as_expected(step: Step, vocabulary: Vocabulary, pool: list[Json]) -> Step:
    """Return the step, expecting what the contract says of its request.

    The workers that the request excludes are ruled out by a check on `worker`, so they poll first.
    """
    body = step.body or {}
    step = replace(step, controls=(step.valid,), wire=())
    if due := refusals(body, vocabulary, pool, is_native=step.endpoint.is_backend):
        return _as_refused(step, due[0])
    takers = [worker["role"] for worker in eligible(body, pool)]
    if not takers:
        return replace(step, aim=Aim.UNSERVED, expect=Expected("unserved", {"breaches": {"is": []}}))
    expect = Expected("served", {"worker.role": {"in": takers}})
    return replace(step, aim=Aim.SERVED, expect=expect, delivery=replace(step.delivery, answers=_RELAYED))


def _as_refused(step: Step, refusal: Refusal) -> Step:
    step = replace(step, aim=Aim.REFUSED, expect=Expected("refused", {}))
    if refusal.rule == rules.COLON:
        not_found = Expected(None, {"status": {"is": 404}, "code": {"is": "model_not_found"}})
        return replace(step, expect=not_found, about_model=True)
    if refusal.rule in _BACKEND_CODES:
        return replace(step, wire=(Expected(None, {"code": {"is": _BACKEND_CODES[refusal.rule]}}),))
    return step


def with_worker_list(body: Json, option: str, pool: list[Json], *, excluding: bool) -> Json:
    """Return `body` with ids in `only` or in `ignore`.

    If `excluding`, the list keeps exactly one eligible worker, and excludes no worker that a filter excludes already:
    each of the two would hide the loss of the other. Otherwise the list excludes no worker of the model.
    """
    without_list = body | {"horde": without(horde_of(body), option)}
    # The pool has its best worker first. Leaving a lesser one shows that no filter applies unasked.
    least_first = list(reversed(eligible(without_list, pool)))
    fast_first = sorted(least_first, key=lambda worker: bool(worker["slow"]))
    excluded = [worker["id"] for worker in fast_first[1:]] if excluding else []
    of_the_model = [worker["id"] for worker in pool if worker["serves_model"]]
    if option == "only":
        ids = [worker_id for worker_id in reversed(of_the_model) if worker_id not in excluded]
    else:
        ids = excluded or [_outsider(pool)]
    return body | {"horde": horde_of(body) | {option: ids}}


def with_other_list(body: Json, pool: list[Json]) -> Json:
    """Return `body` with `ignore` in place of `only`, or the reverse, so that the same workers are excluded."""
    options = horde_of(body)
    listed = options.get("only") or options["ignore"]
    others = [worker["id"] for worker in pool if worker["serves_model"] and worker["id"] not in listed]
    other_list = "ignore" if options.get("only") else "only"
    return body | {"horde": without(options, "only", "ignore") | {other_list: others or [_outsider(pool)]}}


def _outsider(pool: list[Json]) -> str:
    """Return the id of a worker of another model. A pool without one gives its slow worker, which is rarely needed."""
    worker = min(pool, key=lambda worker: (worker["serves_model"], not worker["slow"]))
    return str(worker["id"])
