"""The `workers` command: keeps the scripted workers serving, or deletes them."""

import asyncio
import os
from collections.abc import Callable
from typing import Any

from ..config.settings import Settings
from ..config.sources import read_worker_settings
from ..front.limits import CLEAN_UP, ceiling_of, extra_seconds_for_clean_up
from ..judge.exceptions import AbortRun
from ..report.terminal import Line, show
from ..runner import session
from ..runner.plan import redactor_for
from ..runner.preflight import about_ignored_settings, check_worker_settings
from ..support.signals import Signals
from ..workers.api import WorkerApi
from ..workers.deletion import delete_workers
from ..workers.service import WorkerService

_Say = Callable[[str], None]


def workers(signals: Signals, delete: bool, **options: Any) -> int:
    """Return 0 after a signal, or once all are deleted. Return 3 if the backend stood in the way."""
    settings = read_worker_settings(options, os.environ)
    check_worker_settings(settings)
    redact = redactor_for(settings)
    if settings.ignored_places:
        show([Line(f"warning: {about_ignored_settings(settings)}")], errors=True)

    def say(text: str) -> None:
        show([Line(redact.server_text(text))])

    try:
        with asyncio.Runner(loop_factory=session.RUNTIME.new_loop) as runner:
            return runner.run(_connect_and_work(settings, signals, delete, say))
    except AbortRun as error:
        reason = error.reason.removeprefix("--own-workers: ")
        show([Line(f"error: {redact.server_text(reason)}")], errors=True)
        return 3


async def _connect_and_work(settings: Settings, signals: Signals, delete: bool, say: _Say) -> int:
    transport = session.transport_for(settings)
    api = WorkerApi(settings, transport, ceiling_of(settings))
    try:
        if delete:
            deleting = asyncio.create_task(delete_workers(api, settings, say))
            is_done = await _wait_unless_signalled(deleting, signals)
            return 0 if is_done and deleting.result() else 3
        await _serve(WorkerService(api, settings, say), settings, signals)
        return 0
    finally:
        await transport.close()


async def _serve(service: WorkerService, settings: Settings, signals: Signals) -> None:
    serving = asyncio.create_task(service.serve())
    try:
        ended_by_itself = await _wait_unless_signalled(serving, signals)
    finally:
        await service.close(CLEAN_UP + extra_seconds_for_clean_up(settings))
    if ended_by_itself:
        serving.result()  # It can end only with an error, which this raises.


async def _wait_unless_signalled(task: asyncio.Task[Any], signals: Signals) -> bool:
    """Return whether the task ended by itself. A signal cancels it, and later signals are held."""
    loop = asyncio.get_running_loop()
    signals.forward_to(lambda name: loop.call_soon_threadsafe(task.cancel))
    try:
        await asyncio.wait([task])
    finally:
        signals.hold()
    return not task.cancelled()
