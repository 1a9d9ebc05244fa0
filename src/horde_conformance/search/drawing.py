"""Draws the run's examples and values in a thread, so that the written cases can go meanwhile."""

import asyncio
import threading
from typing import TYPE_CHECKING

from ..cases.models import Generator
from ..cases.steps import Case
from ..config.settings import Settings
from ..contract.vocabulary import Vocabulary
from ..support.tasks import detached

if TYPE_CHECKING:
    from .examples import Drawn


class Drawing:
    def __init__(self, cases: list[Case], vocabulary: Vocabulary, settings: Settings) -> None:
        self._cancelled = threading.Event()
        self._vocabulary = vocabulary
        self._settings = settings
        generators = sorted({case.generator for case in cases if case.generator})
        explores = any(case.explore for case in cases)
        self._task = None
        if generators or explores:
            self._task = detached(asyncio.to_thread(self._draw, generators, explores))

    async def result(self) -> "Drawn":
        assert self._task is not None
        return await asyncio.shield(self._task)

    def cancel(self) -> None:
        self._cancelled.set()

    def _draw(self, generators: list[Generator], explores: bool) -> "Drawn":
        from . import examples  # Imports Schemathesis, which is slow.

        seed, count = self._settings.seed, self._settings.examples
        return examples.draw(generators, self._vocabulary, seed, count, self._cancelled, with_values=explores)
