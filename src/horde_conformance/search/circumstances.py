"""What a case does around a request, and whether a failure needs that."""

from dataclasses import replace

from ..cases.steps import Aim, Expected, Step
from ..contract import rules
from ..contract.bodies import Json
from ..contract.refusals import refusals
from ..judge.body import readings
from ..judge.result import TrialResult
from ..support.text import listed
from .causes import CONCURRENCY, HISTORY, WORKER, Diagnosis
from .minimise import minimise, with_prerequisites
from .parts import body_parts, body_without, in_words
from .replay import Replay
from .target import Target


def circumstances_of(result: TrialResult) -> dict[str, str]:
    """Return what the case did around its request, by name and in words."""
    step = result.step
    if step is None:
        return {}
    delivery = step.delivery
    if delivery.together or delivery.parallel:
        return {CONCURRENCY: "when another request is open at the same time"}
    if delivery.gives_job_back:
        return {WORKER: "after a worker has given the job back"}
    if any(not script.relay for script in delivery.answers):
        return {WORKER: "when the worker answers as in this case"}
    if len(readings(step.raw or "")) > 1:
        return {"spelling": "the same JSON key twice"}
    if result.earlier_steps:
        return {HISTORY: "after an earlier request"}
    return {} if step.raw is None else {"spelling": in_words("spelling", step.raw)}


def after_request_with(parts: Json) -> dict[str, str]:
    words = listed([in_words(name, value) for name, value in parts.items()])
    return {HISTORY: f"after an earlier request with {words}" if parts else "after an earlier request"}


def history_condition(shrunk: Diagnosis, result: TrialResult, base: Json) -> dict[str, str]:
    """Return the condition that names an earlier step of the case, if that step seems to have caused the failure.

    The failing request now fails by itself too, and the front cannot be reset to see whether it did before.
    But an earlier step that passed, with all the parts that the failure needs, shows that it did not.
    """
    got_earlier_reply = shrunk.symptom.rule == rules.OWN_REPLY
    if got_earlier_reply and result.step and result.step.delivery.same_prompt:
        return {HISTORY: "after an earlier request with the same prompt"}
    needed = shrunk.parts.keys()
    if not needed:
        return {}
    for answer in result.earlier_steps:
        parts = body_parts(answer.request or {}, base)
        if needed <= parts.keys():
            return after_request_with({name: parts[name] for name in shrunk.when or needed})
    return {}


async def shrink_history(replay: Replay, steps: tuple[Step, ...], target: Target) -> tuple[tuple[Step, ...], Json]:
    """Return the fewest steps after which the last still fails, and the parts that the one before it needs."""
    *earlier, failing = steps
    base = target.base

    def only(numbers: frozenset[str] | list[str]) -> list[Step]:
        return [step for number, step in enumerate(earlier) if str(number) in numbers or step.save]

    async def fails_after(numbers: frozenset[str]) -> bool:
        return bool(numbers) and await replay.last_step_fails([*only(numbers), failing])

    *others, last = only(await minimise([str(number) for number in range(len(earlier))], fails_after))
    if last.body is None:
        return (*others, last, failing), {}
    parts = body_parts(last.body, base)

    def with_parts(names: frozenset[str] | list[str]) -> tuple[Step, ...]:
        body = body_without(last.body or {}, parts.keys() - set(names), base)
        smaller = replace(last, body=body)
        is_valid_now = last.aim is Aim.REFUSED and not refusals(body, target.vocabulary, target.pool.own_facts)
        if is_valid_now and len(names) < len(parts):
            smaller = replace(smaller, aim=Aim.SERVED, expect=Expected("served", {}), wire=(), given=())
        return *others, smaller, failing

    async def fails_with(names: frozenset[str]) -> bool:
        return await replay.last_step_fails(with_parts(names))

    needed = await minimise(list(parts), fails_with)
    return with_parts(with_prerequisites(needed, list(parts))), {name: parts[name] for name in needed}
