"""Finds a secret in text however a server has spelt it: as it is, JSON-, URL- or HTML-escaped, or in base64."""

import base64
import html
import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote

Span = tuple[int, int]

_SHORTEST_BASE64 = 8  # A shorter piece would turn up by chance.
_LONGEST_ESCAPE = 10  # Of one character.
_JSON_ESCAPE = re.compile(r"\\{1,4}u([0-9a-fA-F]{4})")
_LONG_ENTITY = re.compile(r"&#\d{8}")  # No character has such a number, and html.unescape fails on a very long one.


class Secret:
    def __init__(self, value: str) -> None:
        self._forms = sorted({value, *_in_base64(value)}, key=len, reverse=True)
        # A quick filter: a text can hold a form only if it holds that form's longest run of letters and digits.
        self._clues = {max(re.split(r"[^a-z0-9]", form.lower()), key=len) for form in self._forms}
        self.longest_spelling = _LONGEST_ESCAPE * len(self._forms[0])

    def spans(self, text: str, searchable: str) -> Iterator[Span]:
        """Where the secret stands in `text`. `searchable` is what `searchable_form` gives for that text."""
        if any(clue in searchable for clue in self._clues):
            yield from (found.span() for found in self._pattern.finditer(text))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """It is slow to compile, and most secrets are never echoed."""
        spellings = ("".join(map(_any_spelling, form)) for form in self._forms)
        return re.compile("|".join(spellings), re.IGNORECASE)


def searchable_form(text: str) -> str:
    """`text` in lower case, both as it is and with its escapes undone."""
    unescaped = _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    unescaped = html.unescape(_LONG_ENTITY.sub("", unquote(unescaped)))
    return f"{text}\n{unescaped}".lower()


def _in_base64(secret: str) -> Iterator[str]:
    """The secret encoded alone, and as part of a longer text, such as "user:secret".

    Base64 encodes three bytes at a time, so the secret may begin at any of three offsets. The characters at its two
    ends also depend on the text around it, and are left out.
    """
    data = secret.encode(errors="replace")
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode().rstrip("=")
        for offset, skipped in enumerate((0, 2, 3)):
            inner = encode(bytes(offset) + data).decode()[skipped : (offset + len(data)) * 4 // 3]
            if len(inner) >= _SHORTEST_BASE64:
                yield inner


def _any_spelling(character: str) -> str:
    """A pattern for one character, plain or escaped."""
    number, plain = ord(character), re.escape(character)
    escapes = [rf"\\{{1,4}}u{number:04x}", f"%{number:02x}", f"&#0{{0,3}}{number};", f"&#x0{{0,3}}{number:x};"]
    if character.isalnum():
        return f"(?:{'|'.join([plain, *escapes])})"
    others = [re.escape(html.escape(character)), rf"\\{{0,3}}{plain}"]
    if character == " ":
        others.append(r"\+")
    return f"(?:{'|'.join([*escapes, *others])})"
