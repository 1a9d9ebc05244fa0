"""Finds a secret in text however a server has spelt it: as it is, escaped, in base64 or hexadecimal, or in part."""

import base64
import html
import math
import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

Span = tuple[int, int]

_SHORTEST_BASE64 = 8  # A shorter piece would turn up by chance.
_LONG_PIECE = 12  # So many characters in a row are no coincidence, however long the secret is.
_LONGEST_ESCAPE = 10  # The most characters that the escape of one character takes.
_JSON_ESCAPE = re.compile(r"\\{1,4}u([0-9a-fA-F]{4})")
_LONG_ENTITY = re.compile(r"&#\d{8}")  # No character has such a number, and html.unescape fails on a very long one.


class Secret:
    """One secret value, which can be searched for in all its spellings."""

    def __init__(self, value: str) -> None:
        # The longest form comes first, so that the pattern prefers it to a part of itself.
        self._forms = sorted({value, *_base64_forms(value)}, key=len, reverse=True)
        # A quick filter: a text can hold a form only if it holds that form's longest run of letters and digits.
        self._clues = {_longest_alphanumeric_run(form) for form in self._forms}
        self.longest_spelling = _LONGEST_ESCAPE * len(self._forms[0])

    def spans(self, text: str, searchable: str) -> Iterator[Span]:
        """Yield each place where the secret stands in `text`.

        `searchable` is `searchable_form(text)`, which the caller works out once for all its secrets.
        """
        if any(clue in searchable for clue in self._clues):
            for match in self._pattern.finditer(text):
                yield match.span()

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """The pattern for every spelling. It is compiled on first use: that is slow, and few secrets are echoed."""
        alternatives = ["".join(map(_character_pattern, form)) for form in self._forms]
        return re.compile("|".join(alternatives), re.IGNORECASE)


class KeyFragments:
    """What else gives a key away: its bytes in hexadecimal, and a long piece of it.

    A piece is long if it has two thirds of the key, or twelve characters.
    """

    def __init__(self, value: str) -> None:
        data = value.encode(errors="replace")
        in_hex = [data.hex(), data.hex(" "), data.hex(":")]
        length = min(len(value) * 2 // 3, _LONG_PIECE)
        pieces = [value[start : start + length].lower() for start in range(len(value) - length + 1)]
        self._fragments = {*in_hex, *pieces}
        self.longest_spelling = max(map(len, in_hex))

    def spans(self, text: str, searchable: str) -> Iterator[Span]:
        for fragment in self._fragments:
            if fragment in searchable:
                yield from (match.span() for match in re.finditer(re.escape(fragment), text, re.IGNORECASE))


def searchable_form(text: str) -> str:
    """Return `text` followed by a copy with its escapes undone, all in lower case. Clues are sought in it."""
    unescaped = _JSON_ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)
    unescaped = unquote(unescaped)
    unescaped = html.unescape(_LONG_ENTITY.sub("", unescaped))
    return f"{text}\n{unescaped}".lower()


def _longest_alphanumeric_run(text: str) -> str:
    runs = re.split(r"[^a-z0-9]", text.lower())
    return max(runs, key=len)


def _base64_forms(secret: str) -> Iterator[str]:
    """Yield the secret encoded alone, and as part of a longer text, such as "user:secret".

    Base64 encodes three bytes at a time, so the secret may begin at any of three offsets. The characters at its two
    ends also depend on the text around it, and are left out.
    """
    data = secret.encode(errors="replace")
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode().rstrip("=")
        for offset in range(3):
            encoded = encode(bytes(offset) + data).decode()
            # A byte has 8 bits and a base64 character 6. Keep the characters whose bits all come from the secret.
            start = math.ceil(offset * 8 / 6)
            end = (offset + len(data)) * 8 // 6
            if end - start >= _SHORTEST_BASE64:
                yield encoded[start:end]


def _character_pattern(character: str) -> str:
    """Return a pattern that matches one character, plain or escaped."""
    number = ord(character)
    plain = re.escape(character)
    escapes = [
        rf"\\{{1,4}}u{number:04x}",  # JSON, which may be nested in more JSON.
        f"%{number:02x}",  # URL.
        f"&#0{{0,3}}{number};",  # HTML, in decimal.
        f"&#x0{{0,3}}{number:x};",  # HTML, in hexadecimal.
    ]
    if character.isalnum():
        spellings = [plain, *escapes]
    else:
        named_entity = re.escape(html.escape(character))
        plain_or_after_backslashes = rf"\\{{0,3}}{plain}"
        # The escapes come first, or a plain `%` or `&` would match just the start of its own escape.
        spellings = [*escapes, named_entity, plain_or_after_backslashes]
    if character == " ":
        spellings.append(r"\+")  # As in a URL's query.
    return f"(?:{'|'.join(spellings)})"
