"""The interface through which a run deals with workers, whoever runs them."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from ..cases.models import Declaration
from ..cases.steps import Step
from ..cases.values import Lookup
from ..contract.bodies import Json
from ..contract.calls import NO_PLAN, PollPlan
from ..front.models import Cards
from ..front.watch import Watcher
from ..judge.answer import Answer
from ..judge.exceptions import Skip
from .snapshot import PoolSnapshot


@dataclass(frozen=True)
class Models:
    """The models of a run."""

    tested: str | None  # None if the front lists no model that it would serve.
    others: list[str]  # Cases may send jobs to these too.
    cards: Cards


class WorkerPool(Watcher, ABC):
    """The workers of a run. As the client's `Watcher`, a pool sees every request that could become a job.

    The default methods suit volunteers, whom we can neither watch nor control.
    """

    comes_and_goes: bool  # Whether workers may join, leave or change in the middle of a case.

    @abstractmethod
    async def start(self, cards: Cards) -> Models:
        """Find or register the workers, and return the models to test. `cards` are those that the front lists."""

    @property
    @abstractmethod
    def is_known(self) -> bool:
        """Whether `snapshot` can say who the workers are."""

    @property
    @abstractmethod
    def snapshot(self) -> PoolSnapshot:
        """The workers as last seen. Raises Inconclusive if they are not known."""

    @property
    @abstractmethod
    def registered_models(self) -> set[str]:
        """The models that the workers say they serve."""

    @abstractmethod
    def skip_for_missing_model(self, model: str) -> Skip:
        """Return the skip for a case that needs a model which the pool lacks, such as a "second model"."""

    @property
    def own_facts(self) -> list[Json]:
        """The facts of our own workers. Volunteers give none, since their listing is too unreliable to judge by."""
        return []

    @property
    def has_own_workers(self) -> bool:
        return bool(self.own_facts)

    async def refresh(self) -> None:
        """Bring `snapshot` up to date."""

    async def prepare(self, has_jobs: bool, needs_markers: bool) -> None:
        """Get ready for the run's jobs. Cases without a job may run meanwhile."""

    def poll_plan(self, step: Step, lookup: Lookup) -> PollPlan:
        """Return what the workers are to do while the step's request is open."""
        return NO_PLAN

    @asynccontextmanager
    async def declaring(self, changes: dict[str, Declaration]) -> AsyncIterator[None]:
        """Have the workers with these ids declare something else until the block ends."""
        yield

    async def identify_worker(self, answer: Answer) -> Answer:
        """Return `answer`, with the `worker` that served it if the pool knows that."""
        return answer

    async def finish(self) -> None:
        """Look for jobs that are still in the queue, after the last request. May raise AbortRun."""

    async def close(self, seconds: float) -> None:
        """Leave no job held and no worker in service, as far as that is possible in this time."""

    @property
    def requests(self) -> int:
        """How many requests the pool has sent without the client."""
        return 0

    @property
    def throttled(self) -> int:
        """How many of those were answered with 429."""
        return 0

    def notes(self) -> Iterator[str]:
        """Yield what the user should know about the workers when the run has ended."""
        yield from ()
