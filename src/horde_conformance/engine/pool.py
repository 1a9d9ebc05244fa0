"""The workers behind a deployment, as its native worker list shows them."""

import re
from typing import Any

from ..cases.models import Json, WorkerQuery
from ..text import count
from .findings import Unjudged, Unobservable
from .matching import in_words, unmet, values_at
from .reply import Reply

_VALIDATED_BRIDGES = ("AI Horde Worker", "KoboldCppEmbedWorker", "TabbyAPI")


class Pool:
    def __init__(self, listing: list[Any], model: str) -> None:
        entries = [entry for entry in listing if isinstance(entry, dict) and isinstance(entry.get("id"), str)]
        self.model = model
        self.models = {name for entry in entries for name in _names(entry.get("models"))}
        available = [e for e in entries if not e.get("maintenance_mode") and e.get("accepts_chat_jobs") is not False]
        # The model's own workers come last, so that a long list has them beyond its fifth place.
        self.workers = sorted((_facts(e, model) for e in available), key=lambda w: (w["serves_model"], w["id"]))

    def bind(self, queries: dict[str, WorkerQuery]) -> Json:
        """The ids that each name stands for. No worker is picked twice, except by `all`."""
        bound: Json = {}
        picked: set[str] = set()
        for name, query in queries.items():
            scope = [w for w in self.workers if w["serves_model"] or "serves_model" in query.where]
            ids = [worker["id"] for worker in scope if not any(unmet(query.where, worker))]
            if query.count == "none":
                if ids:
                    raise Unobservable(f"the pool of {self.model} cannot show it: a worker fits {name!r}")
                continue
            if query.count != "all":
                ids = [each for each in ids if each not in picked][: query.count]
                picked.update(ids)
            needed = query.at_least if query.count == "all" else query.count
            if len(ids) < needed:
                wanted = ", ".join(in_words(query.where)) or "any"
                lack = f"{count(needed, 'worker')} ({wanted}) and finds {len(ids)}"
                raise Unobservable(f"the pool of {self.model} cannot show it: {name!r} needs {lack}")
            bound[name] = ids[0] if query.count == 1 else ids
        return bound

    def try_bind(self, queries: dict[str, WorkerQuery]) -> Json | None:
        """None where the pool does not fit."""
        try:
            return self.bind(queries)
        except Unobservable:
            return None

    def server_of(self, reply: Reply) -> Json:
        if not served_by(reply):
            raise Unjudged("the reply does not name its worker in x_horde.worker_id", reply)
        for worker in self.workers:
            if worker["id"] == served_by(reply):
                return worker
        raise Unjudged("the worker that served was not in the worker list when the run began", reply)


def served_by(reply: Reply) -> str | None:
    [worker] = values_at(reply.data, "x_horde.worker_id")
    return worker if isinstance(worker, str) else None


def _names(value: object) -> list[str]:
    """A list of names, or a mapping of names to flags."""
    names = [name for name, flag in value.items() if flag] if isinstance(value, dict) else value
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def _facts(entry: Json, model: str) -> Json:
    """A worker's entry, with what the filters make of it. None is unknown."""
    agent = entry.get("bridge_agent")
    return entry | {
        "serves_model": model in _names(entry.get("models")),
        "validated": re.split("[:~]", agent)[0] in _VALIDATED_BRIDGES if isinstance(agent, str) else None,
        "slow": _slow(str(entry.get("performance")), model),
        "features": _names(values_at(entry, "chat.features")[0]),
    }


def _slow(performance: str, model: str) -> bool | None:
    """The bar is 5 tokens a second, and 3 for the largest models; between them only a small model is certain."""
    if not (found := re.match(r"\d+(\.\d+)?", performance)):
        return None
    size = re.search(r"(?<![\d.x])(\d{1,4}(\.\d)?)b\b", model, re.IGNORECASE)
    speed, small = float(found[0]), size is not None and float(size[1]) <= 13
    return speed < 5 if small or not 3 <= speed < 5 else None
