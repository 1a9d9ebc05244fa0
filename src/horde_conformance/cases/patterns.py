"""The regular expressions of `matches`, searched within a time limit. Python's own `re` has none."""

import re

from .limits import CaseError

SEARCH_SECONDS = 1
MAX_REPEATS = 100_000

# One piece of a pattern: an escape, a character class, a count such as {3} or {3,5}, or any other character.
_PIECE = re.compile(r"\\N\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\{(?=[\d,])(?P<least>\d*)(?:,\d*)?\}|.", re.DOTALL)


def checked_pattern(pattern: str) -> str:
    """`pattern`, or a ValueError that says what is wrong with it."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if _unrolled_length(pattern) > MAX_REPEATS:
        raise ValueError(f"this pattern's counts come to more than {MAX_REPEATS:,} repeats; check `length` instead")
    return pattern


def has_match(pattern: str, text: str) -> bool:
    import regex  # Most runs have no pattern to search for.

    try:
        checked_pattern(pattern)  # Values have been filled in since the file was loaded.
        return regex.search(_with_literal_braces(pattern), text, timeout=SEARCH_SECONDS) is not None
    except TimeoutError:
        raise _too_slow(pattern) from None
    except (ValueError, regex.error) as error:
        raise CaseError(f"{pattern}: {error}") from None


def check_search_time(pattern: str, seconds: float) -> None:
    """The limit also holds for the searches of all the values at one path together."""
    if seconds > SEARCH_SECONDS:
        raise _too_slow(pattern)


def _too_slow(pattern: str) -> CaseError:
    return CaseError(f"the search for {pattern} took more than {SEARCH_SECONDS} s; simplify the pattern")


def _with_literal_braces(pattern: str) -> str:
    """To `re`, a brace that begins no count is text. `regex` would read {e} or {id} as a fuzzy match."""
    return _PIECE.sub(lambda piece: r"\{" if piece[0] == "{" else piece[0], pattern)


def _unrolled_length(pattern: str) -> int:
    """The pattern's length with each count written out. `regex` does that in memory, before its time limit applies."""
    lengths = [0]  # Of the whole pattern, and of each group that is open.
    last = 0  # Of the piece or the group that a count would repeat.
    for piece in _PIECE.finditer(pattern):
        if piece["least"] is not None:
            lengths[-1] += last * int(piece["least"] or 0)
        elif piece[0] == "(":
            lengths.append(0)
        elif not piece[0].isspace():
            closes_group = piece[0] == ")" and len(lengths) > 1
            last = lengths.pop() if closes_group else 1
            lengths[-1] += last
    return sum(lengths)
