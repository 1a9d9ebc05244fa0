"""Keeps secrets out of text that is about to be shown or recorded.

Text comes in two kinds. What a server said is searched for every secret, and for credentials that we were never told.
What we or the user wrote, such as ids and request bodies, must stay as it is, or a curl line would send another
request. A header's value such as `staging` may stand there by chance, so only keys and random-looking values are
masked in our own text.
"""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from .spellings import Secret, Span, searchable_form
from .text import encodable

MASK = "[redacted]"
SHORTEST = 4  # A shorter value is no secret, and masking it would shred the report.
_SHORTEST_PART = 8
_SHORTEST_TOKEN = 12
_LONGEST_USER_INFO = 520  # How far past a clip to search for the @ that ends a URL's user:password.

# In each of these, the one group is the secret.
_CREDENTIALS = (
    # A value in a URL's query or fragment. The URL may itself be JSON-, HTML- or URL-escaped.
    re.compile(
        r"(?:[?&#]|&amp;|\\u0026|%3F|%26|;(?=jsessionid))[\w.~%-]{1,64}?(?:=|\\u003d|%3D)"
        r"""((?:[^\s&#"'<>\\;]|\\/|;(?!\s))+)"""
    ),
    # A JSON field with a name such as access_token.
    re.compile(r'(?:_token|secret|password|api_?key)\\?": ?\\?"([^"\\]+)'),
    # The user and password in a URL.
    re.compile(r"""://([^\s/@:"'<>]{0,256}:[^\s/@"'<>]{1,256})@"""),
    # The value of an Authorization header. Unlike the word in "Basic authentication", it has a capital or a digit.
    re.compile(r"(?:Basic|Bearer) (?=\S{1,40}[A-Z0-9])([\w+/=.~\\-]{8,})"),
)
# Each of those has one of these in it. Most texts have none, and this is far quicker to search for.
_MAY_HAVE_CREDENTIAL = re.compile(r"=|\\u003d|%3D|@|Basic|Bearer|_token|secret|password|api_?key")


class Redactor:
    def __init__(
        self, values: Iterable[str] = (), keys: Iterable[str] = (), is_public: Callable[[str], bool] = lambda _: False
    ) -> None:
        """`keys` are surely credentials; `values`, such as those of headers, may also be ordinary words."""
        self._is_public = is_public
        self._secrets: dict[str, Secret] = {}
        self._unmistakable: dict[str, Secret] = {}  # Those that are masked in our own text too.
        self.add(values, keys)

    def add(self, values: Iterable[str] = (), keys: Iterable[str] = ()) -> None:
        for value in values:
            for part in _parts(value):
                self._add(part, unmistakable=_looks_random(part))
        for key in keys:
            for part in _parts(key):
                self._add(part, unmistakable=len(part) >= _SHORTEST_TOKEN)

    def server_text(self, text: str, length: int | None = None) -> str:
        """Mask text that a server had a part in, and clip it to `length`."""
        patterns = _CREDENTIALS if _MAY_HAVE_CREDENTIAL.search(text) else ()
        return _masked(text, length, list(self._secrets.values()), patterns)

    def own_text(self, text: str, length: int | None = None) -> str:
        """Mask text that we or the user wrote, and clip it to `length`."""
        return _masked(text, length, list(self._unmistakable.values()), ())

    def in_path(self, url: str) -> str:
        """Mask the path of one of our URLs. Its host stays, even if a header has that for its value."""
        parts = url.split("/", 3)
        origin, path = "/".join(parts[:3]), parts[3:]  # The path may be absent.
        return "/".join([encodable(origin), *map(self.own_text, path)])

    def _add(self, value: str, unmistakable: bool) -> None:
        if len(value) < SHORTEST or self._is_public(value):
            return
        if value not in self._secrets:
            self._secrets[value] = Secret(value)
        if unmistakable:
            self._unmistakable[value] = self._secrets[value]


def _parts(secret: str) -> Iterator[str]:
    """The secret, and what a server may echo of it alone, such as the token of "Bearer token" or of "name=token"."""
    yield secret
    yield from (part for part in re.split(r"[\s;,=]+", secret) if len(part) >= _SHORTEST_PART)
    scheme, _, credentials = secret.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user_and_password = base64.b64decode(credentials, validate=True).decode()
            yield from (user_and_password, user_and_password.partition(":")[2])


def _looks_random(value: str) -> bool:
    """Whether it has a long run of letters with digits among them, as tokens do and names do not."""
    runs = re.findall(rf"[A-Za-z0-9]{{{_SHORTEST_TOKEN},}}", value)
    return any(re.search(r"\d[A-Za-z]+\d", run) for run in runs)


def _masked(text: str, length: int | None, secrets: list[Secret], patterns: Iterable[re.Pattern[str]]) -> str:
    """Only the part that is kept is searched, and a secret that begins there is masked whole."""
    kept = len(text) if length is None else min(length, len(text))
    if kept == len(text) and not (secrets or patterns):
        return encodable(text)
    overhang = 0
    if kept < len(text):
        overhang = max([_LONGEST_USER_INFO, *(secret.longest_spelling for secret in secrets)])
    pieces, done = [], 0
    for start, end in sorted(_spans(text[: kept + overhang], secrets, patterns)):
        if done <= start < kept:
            pieces += [text[done:start], MASK]
            done = end
        elif start < done:  # It overlaps the one before.
            done = max(done, end)
    pieces.append(text[done:kept])
    if left_out := len(text) - max(done, kept):
        pieces.append(f"... ({left_out:,} more characters)")
    return encodable("".join(pieces))


def _spans(text: str, secrets: list[Secret], patterns: Iterable[re.Pattern[str]]) -> Iterator[Span]:
    for pattern in patterns:
        yield from (found.span(1) for found in pattern.finditer(text))
    searchable = searchable_form(text) if secrets else ""
    for secret in secrets:
        yield from secret.spans(text, searchable)
