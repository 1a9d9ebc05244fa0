"""The jobs that our workers hold: each is answered by its script, and never sooner than is safe."""

import asyncio
import json

from ..cases.models import Script
from ..cases.overlay import Json
from ..net.throttle import now
from ..observation import Outcome
from ..tasks import detached
from . import script
from .api import WorkerApi
from .roster import Worker
from .ticket import Ticket

MAX_FAULTS = 8  # In a run. A worker's 21st in an hour puts it into maintenance.
LAST_HOLD = 1.5  # Seconds that a held job is given when the run ends; after that it is faulted.
_LEAVES_JOB_OPEN = ("ChatSubmitInvalid", "ChatSubmitNonconformant", "ChatModelMismatch", None)


class Bench:
    def __init__(self, api: WorkerApi) -> None:
        self.faults = 0
        self._api = api
        self._held: dict[asyncio.Task[None], tuple[Worker, Json]] = {}

    def begin(self, worker: Worker, job: Json, ticket: Ticket | None) -> None:
        """A job without a ticket is one of ours whose request is over."""
        scripts = json.loads(ticket.orders.answers) if ticket else []
        chosen = scripts[min(len(ticket.jobs), len(scripts) - 1)] if ticket and scripts else {}
        task = detached(self._work(worker, job, Script.model_validate(chosen), ticket))
        self._held[task] = worker, job
        task.add_done_callback(self._held.pop)
        if ticket:
            ticket.waiting = False
            ticket.jobs.append((worker.id, job["payload"]))
            ticket.work.append(task)
            ticket.log.append(f"{worker.name} ({worker.id}) was handed the job.")

    async def _work(self, worker: Worker, job: Json, plan: Script, ticket: Ticket | None) -> None:
        key, payload, began = worker.account.key, job["payload"], now()
        answer = script.reply(plan, payload)
        hold = script.hold(answer["message"], payload, worker.role.slow)
        if ticket and ticket.orders.abandon == "taken":
            await ticket.left.wait()
        for seq, delta in enumerate(plan.progress if ticket and payload.get("stream_progress") else (), 1):
            posted = await self._api.post(key, "progress", {"id": job["id"], "seq": seq, "delta": delta})
            reply = posted.document.get("reply")
            ticket.progress.append(reply := reply if isinstance(reply, dict) else {})  # type: ignore[union-attr]
            if reply.get("cancelled") or posted.code == "ChatJobAborted":
                return
            await asyncio.sleep(0.1)
        await asyncio.sleep(began + hold - now())
        if not plan.fault:
            seen = await self._api.post(key, "submit", {"id": job["id"], "model_id": job.get("model"), **answer})
            if ticket:
                ticket.submits.append({"status": seen.status, "code": seen.code})
                ticket.log += [] if seen.outcome is Outcome.SERVED else [f"Its reply was refused: {seen.summary}"]
            if seen.outcome is Outcome.SERVED or seen.code not in _LEAVES_JOB_OPEN:
                return
        await self.hand_back(worker, job)
        if ticket:
            ticket.log.append("It faulted the job.")
            ticket.waiting = True
            ticket.news.set()

    async def hand_back(self, worker: Worker, job: Json) -> None:
        self.faults += 1
        chat = {"model_id": job.get("model") or worker.model, "fault_reason": "generation_error"}
        form = chat if job.get("chat") is True else {"generation": ""}
        await self._api.post(worker.account.key, "submit", {"id": job["id"], "state": "faulted", **form})

    async def clear(self) -> None:
        if self._held:
            await asyncio.wait(self._held, timeout=LAST_HOLD)
        for task in (left := dict(self._held)):
            task.cancel()
        await asyncio.gather(*(self.hand_back(worker, job) for worker, job in left.values()))
