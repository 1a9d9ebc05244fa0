"""Finds the few parts that a failure needs. Simpler means with fewer parts, and nothing else."""

from collections.abc import Awaitable, Callable, Iterable

from .parts import prerequisite_of

StillFails = Callable[[frozenset[str]], Awaitable[bool]]  # Takes the parts to keep.


async def minimise(parts: list[str], still_fails: StillFails, guesses: Iterable[Iterable[str]] = ()) -> list[str]:
    """Return parts with which the request still fails, and of which none can go. It must fail with all of `parts`.

    Each is found by bisection, so two of thirty take about a dozen tries. A right guess makes that three or four.
    A part that is there only because another needs it, as `tool_choice` needs `tools`, is not returned.
    """
    known: dict[frozenset[str], bool] = {frozenset(parts): True}

    async def fails_with(names: Iterable[str]) -> bool:
        kept = with_prerequisites(names, parts)
        if kept not in known:
            known[kept] = await still_fails(kept)
        return known[kept]

    suspects = parts
    for guess in guesses:
        guessed = with_prerequisites(guess, parts)
        if guessed and await fails_with(guessed):
            suspects = [name for name in parts if name in guessed]
            break

    needed: list[str] = []
    while suspects and not await fails_with(needed):
        # The shortest run of suspects that fails ends in a part that is needed. Those after it are not.
        too_few, enough = 0, len(suspects)
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if await fails_with(needed + suspects[:middle]):
                enough = middle
            else:
                too_few = middle
        needed.append(suspects[enough - 1])
        suspects = suspects[: enough - 1]
    return needed


def with_prerequisites(names: Iterable[str], parts: list[str]) -> frozenset[str]:
    """Return those of `names` that are among `parts`, and the parts that they need."""
    present = set(names) & set(parts)
    return frozenset(present | ({prerequisite_of(name) for name in present} & set(parts)))
