"""Helpers for asyncio tasks."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """Does each piece of work once, however many callers ask for it, and remembers the result.

    After an error, or a result that `is_reusable` rejects, the next caller does the work again.
    """

    def __init__(self, is_reusable: Callable[[T], bool] = lambda result: True) -> None:
        self._is_reusable = is_reusable
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    async def run(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if not self.has(key):
            self._tasks[key] = detached(work())
        task = self._tasks[key]
        if task.done():
            return task.result()
        return await asyncio.shield(task)  # A caller that is cancelled must not cancel the work for the others.

    def has(self, key: Hashable) -> bool:
        """Return whether this work is under way, or has a result that can be used again."""
        return key in self._tasks and not self._must_be_redone(self._tasks[key])

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    def _must_be_redone(self, task: asyncio.Task[T]) -> bool:
        if not task.done():
            return False
        if task.cancelled() or task.exception():
            return True
        return not self._is_reusable(task.result())


async def work_through(work: Iterable[Callable[[], Awaitable[None]]], at_once: int) -> None:
    """Do each piece of work in its order, with at most so many under way. An error cancels the others."""
    queue = iter(work)

    async def take_from_queue() -> None:
        for piece in queue:
            await piece()

    async with asyncio.TaskGroup() as group:
        for _ in range(at_once):
            group.create_task(take_from_queue())


def detached(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that may outlive all who wait for it. If it then fails, asyncio does not log the error."""
    task = asyncio.create_task(work)
    task.add_done_callback(_retrieve_error)
    return task


def _retrieve_error(task: asyncio.Task[Any]) -> None:
    if not task.cancelled():
        task.exception()
