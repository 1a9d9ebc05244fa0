"""Small helpers for the text that people read."""

import difflib
import re
from collections.abc import Iterable, Sequence

# Control characters, line separators, direction overrides, surrogates and what XML forbids.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """Spell out, as escapes, the characters that a terminal or a parser would act on."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def log_safe(line: str) -> str:
    """`line` made printable, and changed where a CI runner would take it for a command.

    GitHub obeys a line that begins with `::`. It, Azure and TeamCity obey `##[`, `##vso[` and the like anywhere; in a
    curl line, the shell drops the quotes that break those up.
    """
    line = re.sub(r"^(\s*):(?=:)", r"\1\\x3a", printable(line))
    return re.sub(r"##(?=\w*\[)", "##''", line)


def encodable(text: str) -> str:
    """Spell out lone surrogates, which UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}... ({len(text) - length:,} more characters)"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A message about a name that does not exist, with the nearest one that does."""
    names = list(known)
    if nearest := difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.7):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {some(names, 40)}" if names else f"there is no {kind} {name!r}"


def some(names: Sequence[str], shown: int) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if names[shown:] else "")
