"""The workers of a deployment at one moment, and how a case picks some of them."""

import re
from collections.abc import Iterable

from ..cases.models import WorkerQueries, WorkerQuery
from ..cases.values import Lookup, fill
from ..contract.bodies import Json
from ..judge.exceptions import NotApplicable, Skip
from ..judge.match import in_words, meets
from ..support.text import count

_ROUTING_FACTS = ("eligible", "trusted", "validated", "slow")


class PoolSnapshot:
    """Each worker's facts by its id. The facts are what a case's `where` and `expect.worker` read."""

    def __init__(self, workers: Iterable[Json], model: str) -> None:
        self.model = model
        # The tested model's workers come last, so that a front which keeps only the first five ids of a list fails.
        in_order = sorted(workers, key=lambda worker: worker["serves_model"])
        self.workers = {worker["id"]: worker for worker in in_order}

    def bind(
        self, queries: WorkerQueries, lookup: Lookup, features: Iterable[str] = (), avoid: Iterable[str] = ()
    ) -> Json:
        """Return the id or ids that each name in `queries` stands for. Raise Skip if the pool has no such workers.

        Unless a query asks for `all`, no worker is picked twice, none of `avoid` is picked, and a worker of the model
        is picked only if it would take a request that needs `features`.
        """
        bound: Json = {}
        unavailable = set(avoid)
        for name, query in queries.items():
            where = fill(query.where, lookup)
            matching = self._matching(where)
            if query.count == "none":
                if matching:  # The case is for pools without such a worker. Other cases cover this pool.
                    raise NotApplicable(f"the workers of {self.model} cannot show it: one of them fits {name!r}")
                continue
            if query.count == "all" or isinstance(where.get("role", {}).get("is"), str):  # A role is one worker.
                ids = [worker["id"] for worker in matching]
            else:
                able = [worker["id"] for worker in matching if _would_take(worker, features)]
                ids = [worker_id for worker_id in able if worker_id not in unavailable][: query.count]
                unavailable.update(ids)
            if need := _needed_in_words(query, len(ids)):
                conditions = ", ".join(in_words(where)) or "any"
                shortage = f"it needs {need} ({conditions}), and finds {len(ids)}"
                raise Skip(f"the workers of {self.model} cannot show it: {shortage}")
            bound[name] = ids[0] if query.count == 1 else ids
        return bound

    def fits(self, queries: WorkerQueries, lookup: Lookup) -> bool:
        try:
            self.bind(queries, lookup)
        except Skip:
            return False
        return True

    def routing_facts(self) -> dict[str, list[object]]:
        """Return what routing goes by, for each worker of the model."""
        facts = {}
        for worker_id, worker in self.workers.items():
            if worker["serves_model"]:
                facts[worker_id] = [worker.get(name) for name in _ROUTING_FACTS]
        return facts

    def largest_context(self) -> int:
        """Return the largest context among the model's workers, or 0 if none states one."""
        contexts = [worker.get("max_context_length") for worker in self.workers.values() if worker["serves_model"]]
        return max((context for context in contexts if isinstance(context, int)), default=0)

    def _matching(self, where: Json) -> list[Json]:
        """Return the workers that meet `where`. Those of other models count only if it names `serves_model`."""
        workers = list(self.workers.values())
        if "serves_model" not in where:
            workers = [worker for worker in workers if worker["serves_model"]]
        return [worker for worker in workers if meets(where, worker)]


def listed_speed(details: Json) -> float | None:
    """Return the tokens a second in the backend's details of a worker, or None if it has served no job."""
    number = re.match(r"\d+(\.\d+)?", str(details.get("performance")))
    return float(number[0]) if number else None


def _would_take(worker: Json, features: Iterable[str]) -> bool:
    if not worker["serves_model"]:
        return True  # The case picks it as an outsider, so what it would take does not matter.
    return worker["eligible"] and set(features) <= set(worker["features"])


def _needed_in_words(query: WorkerQuery, found: int) -> str:
    """Return how many workers the query needs, in words, or "" if `found` is right."""
    fewest = query.count if isinstance(query.count, int) else query.at_least
    if found < fewest:
        return count(fewest, "worker")
    if query.at_most and found > query.at_most:
        return f"at most {query.at_most} workers"
    return ""
