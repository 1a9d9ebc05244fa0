"""The workers behind a deployment, as upstream's routing sees them."""

import re
from collections.abc import Iterable
from typing import Any

from ..cases.models import WorkerQueries
from ..cases.overlay import Json
from ..cases.paths import MISSING, value_at
from ..cases.values import Lookup, fill
from ..judge.exceptions import Skip
from ..judge.match import in_words, meets
from ..text import count

_VALIDATED = re.compile(
    r"(AI Horde Worker(~aphrodite~(oai|kai))?|KoboldCppEmbedWorker|TabbyAPI):\d+(\.\d+)*:", re.ASCII
)
_DRIFT = 0.5  # Tokens a second by which a listed speed may be off.


class Pool:
    def __init__(self, workers: Iterable[Json], model: str) -> None:
        self.model = model
        # The model's own workers come last, so that a long list has them beyond its fifth place.
        self.workers = {w["id"]: w for w in sorted(workers, key=lambda w: (w["serves_model"], w.get("rank", w["id"])))}

    def bind(
        self, queries: WorkerQueries, lookup: Lookup, features: Iterable[str] = (), shunned: Iterable[str] = ()
    ) -> Json:
        """The ids that each name stands for. No worker is picked twice, except by `all`.

        A worker of the model is picked only if it would take a request that needs `features`.
        """
        bound: Json = {}
        picked, wanted = set(shunned), set(features)
        for name, query in queries.items():
            where = fill(query.where, lookup)
            scope = [w for w in self.workers.values() if w["serves_model"] or "serves_model" in where]
            fitting = [w for w in scope if meets(where, w)]
            if query.count == "none":
                if fitting:
                    raise Skip(f"the pool of {self.model} cannot show it: a worker fits {name!r}")
                continue
            ids = [worker["id"] for worker in fitting]
            if query.count != "all":
                able = [
                    w["id"] for w in fitting if not w["serves_model"] or (w["eligible"] and wanted <= {*w["features"]})
                ]
                picked.update(ids := [each for each in able if each not in picked][: query.count])
            least = query.at_least if query.count == "all" else query.count
            if not least <= len(ids) <= (query.at_most or len(ids)):
                need = count(least, "worker") if len(ids) < least else f"at most {query.at_most} workers"
                lack = f"{need} ({', '.join(in_words(where)) or 'any'}) and finds {len(ids)}"
                raise Skip(f"the pool of {self.model} cannot show it: {name!r} needs {lack}")
            bound[name] = ids[0] if query.count == 1 else ids
        return bound

    def fits(self, queries: WorkerQueries, lookup: Lookup, shunned: Iterable[str] = ()) -> bool:
        try:
            self.bind(queries, lookup, (), shunned)
        except Skip:
            return False
        return True

    def traits(self) -> dict[str, tuple[object, ...]]:
        """What routing goes by, for each worker of the model."""
        keys = ("eligible", "trusted", "validated", "slow")
        return {name: tuple(map(worker.get, keys)) for name, worker in self.workers.items() if worker["serves_model"]}


def from_listing(listing: list[Any], model: str) -> Pool:
    entries = [entry for entry in listing if isinstance(entry, dict) and isinstance(entry.get("id"), str)]
    online = [e for e in entries if not e.get("maintenance_mode") and e.get("accepts_chat_jobs") is not False]
    return Pool((facts(entry, model) for entry in online), model)


def facts(entry: Json, model: str) -> Json:
    """A worker's entry, with what the filters make of it. None is unknown."""
    agent, declared = entry.get("bridge_agent"), value_at(entry, "chat.model_id")
    features, context = names(value_at(entry, "chat.features")), value_at(entry, "chat.limits.max_context_length")
    serves = model in names(entry.get("models")) if declared is MISSING else declared == model
    # The one rule for who takes a default request. The list does not show who is paused.
    roomy = not isinstance(context, int) or context >= 2048
    eligible = serves and entry.get("nsfw") is not False and "prompt_overflow_refused" in features and roomy
    return entry | {
        "serves_model": serves,
        "eligible": eligible,
        "validated": bool(_VALIDATED.match(agent)) if isinstance(agent, str) else None,
        "slow": _is_slow(speed(entry), model),
        "features": features,
    }


def names(value: object) -> list[str]:
    """A list of names, or a mapping of names to flags."""
    listed = [name for name, flag in value.items() if flag] if isinstance(value, dict) else value
    return [name for name in listed if isinstance(name, str)] if isinstance(listed, list) else []


def speed(entry: Json) -> float | None:
    return float(found[0]) if (found := re.match(r"\d+(\.\d+)?", str(entry.get("performance")))) else None


def _is_slow(speed: float | None, model: str) -> bool | None:
    """The bar is 5 tokens a second, 4 from 13B and 3 for the largest models."""
    size = re.search(r"(?<![\d.x])(\d{1,4}(\.\d)?)b\b", model, re.IGNORECASE)
    lowest, highest = (3, 5) if size is None else (5, 5) if float(size[1]) < 13 else (3, 4)
    if speed is None or lowest - _DRIFT <= speed <= highest + _DRIFT:
        return None
    return speed < lowest
