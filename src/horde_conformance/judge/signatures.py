"""The signatures that make each of our workers' replies unique.

A worker signs its content, its reasoning and its tool call, each with a number of its own and some characters beyond
ASCII. `breaches` compares replies with their signatures. A case's checks see them removed, as in "Hello.".
"""

import json
import re
from typing import Any

_NUMBER = re.compile(r"sig[0-9a-f]{10}")


def as_text(number: str) -> str:
    """Return what is added to a text."""
    return f" [{number} ü✓\U0001f41d]"


def as_json_member(number: str) -> str:
    """Return what is put into an empty JSON object."""
    return f'"signed": "{as_text(number)}"'


def signatures_in(value: object) -> list[str]:
    """Return the numbers of the signatures in a JSON value."""
    return _NUMBER.findall(json.dumps(value))


def without_signatures(value: Any, numbers: list[str]) -> Any:
    """Return a JSON value without these signatures, even where its texts hold JSON themselves."""
    if isinstance(value, dict):
        return {key: without_signatures(item, numbers) for key, item in value.items()}
    if isinstance(value, list):
        return [without_signatures(item, numbers) for item in value]
    if not isinstance(value, str):
        return value
    for number in numbers:
        if number in value:
            for spelling in _spellings(number):
                value = value.replace(spelling, "")
    return value


def _spellings(number: str) -> list[str]:
    spellings = []
    for signature in (as_json_member(number), as_text(number)):
        spellings += [signature, json.dumps(signature)[1:-1], json.dumps(signature, ensure_ascii=False)[1:-1]]
    return spellings
