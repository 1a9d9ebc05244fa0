"""The flags that meet a case's needs."""

from .models import Need

_FLAGS: dict[Need, str] = {
    "native": "--native-url",
    "spend": "--spend",
    "own-workers": "--own-workers",
    "heavy": "--heavy",
}


def flags_for(needs: frozenset[Need]) -> tuple[str, ...]:
    """Return the flags that a case needs. --own-workers brings the native route and spending with it."""
    implied = {"native", "spend"} if "own-workers" in needs else set()
    return tuple(flag for need, flag in _FLAGS.items() if need in needs - implied)
