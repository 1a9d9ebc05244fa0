"""Runs a written case: its steps in order, as long as they hold."""

from collections import Counter
from dataclasses import replace
from typing import Any

from ..cases.expansion import Case
from ..cases.models import Json, ListedStep
from .context import Context
from .discovery import list_workers
from .findings import Finding, Unjudged
from .judge import judge
from .matching import MISSING, values_at
from .probe import build_probe
from .reply import Reply
from .request import Request


async def run_written(case: Case, context: Context) -> Finding:
    bound = context.target.pool.bind(case.spec.workers) if case.spec.workers else {}
    findings = await _run_steps(case, context, dict(bound))
    replies = [reply for finding in findings for reply in (finding.reply, *finding.controls) if reply]
    await context.client.cancel_jobs(filter(None, (reply.native_job for reply in replies)))

    last = findings[-1]
    telling = last if last.status != "pass" else next((each for each in findings if each.status == "warn"), last)
    telling.earlier = [each.reply for each in findings[: findings.index(telling)] if each.reply]
    rests_on_pool = bound and (telling.status == "fail" or any(reply.error for reply in replies))
    if rests_on_pool and await _pool_changed(case, context, bound):
        return replace(telling, status="inconclusive", reason="a worker joined, left or changed during the run")
    return telling


async def _run_steps(case: Case, context: Context, values: Json) -> list[Finding]:
    def lookup(name: str) -> Any:
        if name not in values:
            values[name] = context.target.value(name)
        return values[name]

    findings, sent = [], Counter[Request]()
    for step in case.steps:
        if isinstance(step, ListedStep) and any(context.target.pool.try_bind(q) is not None for q in step.unless):
            continue
        probe = build_probe(case, step, lookup)
        finding = await judge(context, replace(probe, repeat=sent[probe.request]) if sent else probe)
        sent[probe.request] += 1
        findings.append(finding)
        if finding.status not in ("pass", "warn") or finding.reply is None:
            break
        values |= {name: _saved(finding.reply, path) for name, path in step.save.items()}
    return findings


def _saved(reply: Reply, path: str) -> Any:
    if (value := values_at(reply.data, path)[0]) is MISSING:
        raise Unjudged(f"the reply has nothing at {path} to save", reply)
    return value


async def _pool_changed(case: Case, context: Context, bound: Json) -> bool:
    pool = await list_workers(context.client, context.target.model)
    return pool.try_bind(case.spec.workers) != bound
