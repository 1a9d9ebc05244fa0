"""The header that tells a front which case a request is for, for its logs and for conditional breakpoints."""

import string
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import quote, unquote

from ..contract.calls import Header

NAME = "X-Conformance-Case"

_SENT_AS_THEY_ARE = string.punctuation.replace("%", "")
_MAX_LENGTH = 200  # Characters. A server refuses a request whose headers are too long.

# A task inherits this from the one that starts it, so it reaches all that a case sends, controls included.
_current = ContextVar[Header | None]("case_header", default=None)


@contextmanager
def sending_for(case_id: str) -> Iterator[None]:
    """Name this case in every request that the block sends. A space or a letter beyond ASCII is percent-encoded."""
    value = quote(case_id, safe=_SENT_AS_THEY_ARE, errors="replace")[:_MAX_LENGTH]
    token = _current.set(Header(NAME, value))
    try:
        yield
    finally:
        _current.reset(token)


def case_in(headers: dict[str, str]) -> str:
    """Return the id of the case that a request with these headers is for, or "" if it is for none."""
    return unquote(headers.get(NAME, ""))


def current() -> Header | None:
    """Return the header for a request that is sent now, or None if it is for no case, as the model list is."""
    return _current.get()
