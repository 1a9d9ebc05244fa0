"""Runs a generated case: its examples in order, up to the first failure, which it shrinks."""

import asyncio
import json
import threading
from dataclasses import replace

from ..cases.expansion import Case
from ..cases.models import Generator, Json
from ..settings import Settings
from .budget import created_job
from .context import Context
from .findings import Finding
from .generation.faults import control_for
from .generation.shrink import Shrinker
from .judge import judge
from .once import Once
from .probe import build_probe

SHRINK_ATTEMPTS = 24


class Examples:
    """Draws the examples of the selected generators, once, beside the event loop."""

    def __init__(self, cases: list[Case], settings: Settings) -> None:
        self.cancelled = threading.Event()
        self._generators = sorted({case.spec.generate for case in cases if case.spec.generate})
        self._settings = settings
        self._once = Once[dict[Generator, list[Json]]]()

    async def of(self, generator: Generator) -> list[Json]:
        return (await self._once(None, lambda: asyncio.to_thread(self._draw)))[generator]

    def _draw(self) -> dict[Generator, list[Json]]:
        from .generation.examples import draw  # Imports Schemathesis, which is slow.

        return draw(self._generators, self._settings.seed, self._settings.examples, self.cancelled)


async def run_generated(case: Case, context: Context, examples: Examples) -> Finding:
    generator = case.spec.generate
    assert generator is not None

    async def attempt(send: Json) -> Finding:
        step = case.spec.model_copy(update={"send": send, "controls": [control_for(generator, send)]})
        return await judge(context, build_probe(case, step, context.target.value))

    telling, shown, judged = Finding("inconclusive", "no example was generated"), {}, 0
    for send in await examples.of(generator):
        finding = await attempt(send)
        judged += finding.status != "inconclusive"
        if telling.status != "warn" or finding.status not in ("pass", "warn"):
            telling, shown = finding, send
        if finding.status not in ("pass", "warn"):
            break

    attempts = 0
    shrinker = Shrinker(shown)
    for send in shrinker.candidates() if telling.status == "fail" else ():
        if control_for(generator, send) is None:
            continue
        # A smaller example is not worth a job.
        if attempts == SHRINK_ATTEMPTS or finding.reply is None or finding.reply.silence or created_job(finding.reply):
            break
        attempts += 1
        finding = await attempt(send)
        if (finding.status, finding.reason) == ("fail", telling.reason):
            telling, shown, shrinker.best = finding, send, send
    as_yaml = _as_yaml(case, shown) if telling.status in ("fail", "warn") else ""
    return replace(telling, examples=judged, as_yaml=as_yaml)


def _as_yaml(case: Case, send: Json) -> str:
    """JSON values are YAML too, and mean the same under every schema."""
    assert case.spec.generate is not None
    written = case.spec.model_dump(include={"expect", "wire"}, exclude_unset=True, by_alias=True)
    fields: Json = {"id": f"{case.spec.id}-found", "clause": case.clause, "send": send}
    fields |= {"controls": [control_for(case.spec.generate, send)]}
    fields |= {
        key: value["outcome"] if list(value) == ["outcome"] else value for key, value in written.items() if value
    }
    return "  - " + "\n    ".join(f"{key}: {json.dumps(value)}" for key, value in fields.items())
