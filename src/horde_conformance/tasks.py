"""Work that many cases wait for and that is done once."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """Remembers each result that `lasting` approves of. After an error, the next to ask tries again."""

    def __init__(self, lasting: Callable[[T], bool] = lambda result: True) -> None:
        self._lasting = lasting
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    async def __call__(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        task = self._tasks.get(key)
        if task is None or (task.done() and (task.cancelled() or task.exception() or not self._lasting(task.result()))):
            task = self._tasks[key] = detached(work())
        return task.result() if task.done() else await asyncio.shield(task)

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()


def detached(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task whose error is not logged when all who waited for it have been cancelled."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task
