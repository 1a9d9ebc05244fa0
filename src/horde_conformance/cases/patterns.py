"""The regular expressions of `matches`, searched within a time limit. Python's own `re` has none."""

import re

from .limits import CaseError

SEARCH_SECONDS = 1
MAX_REPEATS = 100_000

# One piece of a pattern.
_PIECE = re.compile(
    r"""
      \\N\{[^}]*\}                              # A character by its name.
    | \\.                                       # Any other escape.
    | \[\^?\]?(?:\\.|[^]\\])*\]                 # A character class.
    | \{(?=[\d,])(?P<least>\d*)(?:,\d*)?\}      # A count, such as {3} or {3,5}.
    | .                                         # Any other character.
    """,
    re.DOTALL | re.VERBOSE,
)


def checked_pattern(pattern: str) -> str:
    """Return `pattern`. Raise ValueError if it is no regular expression, or too large a one."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if _unrolled_length(pattern) > MAX_REPEATS:
        raise ValueError(f"this pattern's counts come to more than {MAX_REPEATS:,} repeats; check `length` instead")
    return pattern


def has_match(pattern: str, text: str) -> bool:
    """Return whether `pattern` is found in `text`. Raise CaseError if it is a bad pattern, or too slow."""
    import regex  # Most runs have no pattern to search for.

    try:
        checked_pattern(pattern)  # Values have been filled in since the file was loaded.
        return regex.search(_with_literal_braces(pattern), text, timeout=SEARCH_SECONDS) is not None
    except TimeoutError:
        raise _too_slow(pattern) from None
    except (ValueError, regex.error) as error:
        raise CaseError(f"{pattern}: {error}") from None


def check_search_time(pattern: str, seconds: float) -> None:
    """Raise CaseError if the searches of all the values at one path together took longer than the limit."""
    if seconds > SEARCH_SECONDS:
        raise _too_slow(pattern)


def _too_slow(pattern: str) -> CaseError:
    return CaseError(f"the search for {pattern} took more than {SEARCH_SECONDS} s; simplify the pattern")


def _with_literal_braces(pattern: str) -> str:
    """Return the pattern with each brace escaped that begins no count.

    To `re`, such a brace is text. `regex` would read {e} or {id} as a fuzzy match.
    """
    return _PIECE.sub(lambda piece: r"\{" if piece[0] == "{" else piece[0], pattern)


def _unrolled_length(pattern: str) -> int:
    """Return the pattern's length with each count written out.

    `regex` writes the counts out in memory, before its time limit applies.
    """
    lengths = [0]  # The length so far of the whole pattern, and then of each group that is open.
    last_length = 0  # The length of the piece or the group that a count would repeat.
    for piece in _PIECE.finditer(pattern):
        is_count = piece["least"] is not None
        if is_count:
            lengths[-1] += last_length * int(piece["least"] or 0)
        elif piece[0] == "(":
            lengths.append(0)
        elif piece[0] == ")" and len(lengths) > 1:
            last_length = lengths.pop()
            lengths[-1] += last_length
        elif not piece[0].isspace():
            last_length = 1
            lengths[-1] += 1
    return sum(lengths)
