"""The regular expressions of `matches`, searched within a time limit. Python's own `re` has none."""

import math
import re

from .limits import CaseError

SEARCH_SECONDS = 1
MAX_REPEATS = 100_000

_COUNT = re.compile(r"(\)?)\s*\{(\d+)")  # Such as {3} or {3,5}, and whether it follows a group.


def checked_pattern(pattern: str) -> str:
    """`pattern`, or a ValueError that says what is wrong with it."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if _most_repeats(pattern) > MAX_REPEATS:
        raise ValueError(f"this pattern's counts come to more than {MAX_REPEATS:,} repeats; check `length` instead")
    return pattern


def has_match(pattern: str, text: str) -> bool:
    import regex  # Most runs have no pattern to search for.

    try:
        checked_pattern(pattern)  # Values have been filled in since the file was loaded.
        return regex.search(pattern, text, timeout=SEARCH_SECONDS) is not None
    except TimeoutError:
        raise CaseError(f"the search for {pattern} took more than {SEARCH_SECONDS} s; simplify the pattern") from None
    except (ValueError, regex.error) as error:
        raise CaseError(f"{pattern}: {error}") from None


def _most_repeats(pattern: str) -> int:
    """`regex` keeps a copy for each counted repeat, so counts cost memory. Those of groups may nest, and multiply."""
    counts = _COUNT.findall(pattern)
    of_groups = [max(int(count), 1) for closes_group, count in counts if closes_group]
    of_characters = [int(count) for closes_group, count in counts if not closes_group]
    return math.prod(of_groups) * max([1, *of_characters])
