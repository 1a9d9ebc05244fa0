"""Keeps secrets out of text that is about to be recorded."""

import base64
import html
import re
from collections.abc import Iterable

MASK = "[redacted]"
SHORTEST = 4  # A shorter value is no secret, and masking it would shred the report.


class Redactor:
    """Masks each secret as it is, JSON-, URL- or HTML-escaped, or in base64."""

    def __init__(self, secrets: Iterable[str]) -> None:
        whole = {secret for secret in secrets if len(secret) >= SHORTEST and secret not in ("true", "false", "null")}
        # A server may echo the token of "Bearer token" or the value of "name=value" alone.
        parts = {part for secret in whole for part in re.split(r"[\s;,=]+", secret) if len(part) >= 8}
        encoded = {base64.b64encode(secret.encode()).decode().rstrip("=") for secret in whole}
        forms = sorted(whole | parts | encoded, key=len, reverse=True)
        pattern = "|".join("".join(map(_spellings, form)) for form in forms)
        self._pattern = re.compile(pattern, re.IGNORECASE) if forms else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text


def _spellings(character: str) -> str:
    number, plain = ord(character), re.escape(character)
    escapes = [rf"\\{{1,4}}u{number:04x}", f"%{number:02x}", f"&#0{{0,3}}{number};", f"&#x0{{0,3}}{number:x};"]
    if character.isalnum():
        return f"(?:{'|'.join([plain, *escapes])})"
    others = [re.escape(html.escape(character)), rf"\\{{0,3}}{plain}", *([r"\+"] if character == " " else [])]
    return f"(?:{'|'.join([*escapes, *others])})"
