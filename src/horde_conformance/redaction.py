"""Keeps secrets out of text that is about to be shown or recorded."""

import base64
import html
import re
from collections.abc import Iterable, Iterator

from .text import encodable

MASK = "[redacted]"
SHORTEST = 4  # A shorter value is no secret, and masking it would shred the report.


class Redactor:
    """Masks each secret as it is, JSON-, URL- or HTML-escaped, or in base64."""

    def __init__(self, secrets: Iterable[str]) -> None:
        whole = {secret for secret in secrets if len(secret) >= SHORTEST and secret not in ("true", "false", "null")}
        # A server may echo the token of "Bearer token" or the value of "name=value" alone.
        parts = {part for secret in whole for part in re.split(r"[\s;,=]+", secret) if len(part) >= 8}
        forms = sorted(
            whole | parts | {form for each in whole | parts for form in _in_base64(each)}, key=len, reverse=True
        )
        self._pattern = _pattern(forms) if forms else None
        self._reach = 10 * len(forms[0]) if forms else 0  # The longest that one spelling can be.

    def __call__(self, text: str) -> str:
        return encodable(self._pattern.sub(MASK, text) if self._pattern else text)

    def in_path(self, url: str) -> str:
        """A --header may well repeat the host, which is no secret."""
        *origin, path = url.split("/", 3)
        return "/".join([*map(encodable, origin), self(path)])

    def clipped(self, text: str, length: int) -> str:
        """Only the part that is kept is searched, and a secret that begins there is masked whole."""
        end = min(length, len(text))
        for found in self._pattern.finditer(text, 0, length + self._reach) if self._pattern and text[length:] else ():
            end = max(end, found.end()) if found.start() < length else end
        return self(text[:end]) + (f"... ({len(text) - end:,} more characters)" if text[end:] else "")


def _pattern(forms: list[str]) -> re.Pattern[str]:
    """The look-ahead only saves time: each spelling begins with three plain characters, or has an escape by then."""
    plain = "".join(f"[{re.escape(''.join({form[place] for form in forms}))}]" for place in range(3))
    spellings = "|".join("".join(map(_spellings, form)) for form in forms)
    return re.compile(rf"(?={plain}|.?.?[\\%&+])(?:{spellings})", re.I | re.S)


def _in_base64(secret: str) -> Iterator[str]:
    """Alone, and at each of the three offsets in a longer text, less the characters that its neighbours share."""
    data = secret.encode(errors="replace")
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode().rstrip("=")
        for offset, skipped in enumerate((0, 2, 3)):
            if len(inner := encode(bytes(offset) + data).decode()[skipped : (offset + len(data)) * 4 // 3]) >= 8:
                yield inner


def _spellings(character: str) -> str:
    number, plain = ord(character), re.escape(character)
    escapes = [rf"\\{{1,4}}u{number:04x}", f"%{number:02x}", f"&#0{{0,3}}{number};", f"&#x0{{0,3}}{number:x};"]
    if character.isalnum():
        return f"(?:{'|'.join([plain, *escapes])})"
    others = [re.escape(html.escape(character)), rf"\\{{0,3}}{plain}", *([r"\+"] if character == " " else [])]
    return f"(?:{'|'.join([*escapes, *others])})"
