"""Small helpers for the text that people read."""

import difflib
import re
from collections.abc import Iterable, Sequence

# Control characters, line separators, direction overrides, surrogates and what XML forbids.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """Spell out, as escapes, the characters that a terminal or a parser would act on, except those in `keep`."""

    def escape(match: re.Match[str]) -> str:
        character = match[0]
        return character if character in keep else ascii(character).strip("'")

    return _UNSAFE.sub(escape, text)


def log_safe(line: str) -> str:
    """Return `line` made printable, and changed where a CI runner would take it for a command."""
    line = printable(line)
    # GitHub obeys a line that begins with `::`, so the first colon is spelt as an escape.
    line = re.sub(r"^(\s*):(?=:)", r"\1\\x3a", line)
    # GitHub, Azure and TeamCity obey `##[`, `##vso[` and the like anywhere in a line, so two quotes break those up.
    # A curl line still sends the same request, because the shell drops the quotes.
    return re.sub(r"##(?=\w*\[)", "##''", line)


def encodable(text: str) -> str:
    """Spell out lone surrogates, which UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def clip(text: str, length: int) -> str:
    """Cut `text` to `length` characters, and say how many were left out."""
    if len(text) <= length:
        return text
    return f"{text[:length]}... ({len(text) - length:,} more characters)"


def split_code(text: str) -> list[tuple[str, bool]]:
    """Split `text` into pieces, and say of each whether it is code: a short one that stands between backticks."""
    pieces = re.split(r"(?<!`)`([^`]{1,80})`(?!`)", text)
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces)]


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def rough_duration(seconds: float) -> str:
    """Return a time such as "40 s" or "7 minutes"."""
    return f"{max(round(seconds), 1)} s" if seconds < 100 else f"{round(seconds / 60):,} minutes"


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 case" or "2,000 cases"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Return a message about a name that does not exist, with the nearest one that does."""
    names = list(known)
    if not names:
        return f"there is no {kind} {name!r}"
    nearest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.7)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {some(names, 40)}"


def some(names: Sequence[str], shown: int) -> str:
    """List the first `shown` names and count the rest, as in "a, b and 3 more"."""
    return ", ".join(names[:shown]) + and_more(len(names) - shown)


def listed(items: Sequence[str], conjunction: str = "and") -> str:
    """List all the items, as in "a, b and c"."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def and_more(number: int) -> str:
    """Return the ending of a shortened list, such as " and 3 more", or nothing if no item was left out."""
    return f" and {number:,} more" if number > 0 else ""
