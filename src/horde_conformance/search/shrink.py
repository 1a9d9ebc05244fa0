"""Shrinks a request that fails on every try, until it has only what the failure needs."""

from collections.abc import Iterable
from dataclasses import replace

from ..cases.steps import Aim, Expected, Step
from ..contract import codes
from ..contract.bodies import Json
from ..judge.symptoms import Basis
from .causes import Diagnosis, Shrinking
from .expected import with_other_list
from .factors import WORKER_LISTS
from .minimise import minimise, with_prerequisites
from .parts import in_words
from .reduction import Reduction
from .replay import CannotReplay, Replay

_NO_OBJECT = 7
_LOWEST_CAP = {"max_kudos": 1}


class Shrinker:
    def __init__(self, replay: Replay, as_seen: Diagnosis, reduction: Reduction, pool: list[Json]) -> None:
        self._replay = replay
        self._as_seen = as_seen
        self._reduction = reduction
        self._pool = pool

    async def shrink(self, guesses: Iterable[Iterable[str]]) -> tuple[Diagnosis, Step]:
        """Return the failure with what it needs, and its smallest request. `guesses` at that are tried first."""
        reduction = self._reduction
        needed = await minimise(reduction.removable, self._still_fails, guesses)
        smallest = reduction.keeping(needed)
        if smallest is None:
            raise CannotReplay
        nothing_could_go = with_prerequisites(needed, reduction.removable).issuperset(reduction.free_parts)
        if nothing_could_go:
            smallest, shown = reduction.whole, self._as_seen  # The case's own request is the evidence.
        elif confirmed := await self._replay.reproduce(smallest):
            shown = confirmed
        else:
            raise CannotReplay
        needed += await self._lists_that_matter(smallest)
        when = {name: in_words(name, shown.parts[name]) for name in sorted(needed) if name in shown.parts}
        details = tuple(detail for name, detail in reduction.details.items() if name in needed)
        return replace(shown, shrinking=Shrinking.DONE, when=when, details=details), reduction.as_regression(smallest)

    async def _still_fails(self, kept: frozenset[str]) -> bool:
        return await self._replay.reproduce(self._reduction.keeping(kept)) is not None

    async def _lists_that_matter(self, smallest: Step) -> list[str]:
        """Return `horde.only` or `horde.ignore` if the failure needs that very list.

        A list that excludes every worker cannot be taken out. So it is swapped for the other, with the same effect.
        """
        lists = [name for name in WORKER_LISTS if name in self._reduction.needed_for_outcome]
        if not lists or self._as_seen.symptom.basis is not Basis.JOB:
            return []
        other_list = with_other_list(smallest.body or {}, self._pool)
        fails_with_either = await self._replay.reproduce(replace(smallest, body=other_list))
        return [] if fails_with_either else lists


async def loses_whole_object(replay: Replay, step: Step) -> bool:
    """Return whether the front neither checks nor heeds the `horde` object of a request like this one."""

    def with_horde(horde: object) -> Step:
        body = (step.body or {}) | {"horde": horde}
        return replace(
            step, aim=Aim.REFUSED, body=body, expect=Expected("refused", {}), controls=(step.valid,), wire=()
        )

    invalid = with_horde(_NO_OBJECT)  # It goes first, since it can have a job guard.
    capped = replace(with_horde(_LOWEST_CAP), wire=(Expected(None, {"code": {"is": codes.CAP}}),))
    return await replay.is_let_through(invalid) and await replay.is_let_through(capped)
