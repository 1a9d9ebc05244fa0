"""Keeps secrets out of text that is about to be shown or recorded.

Text comes in two kinds. What a server said is searched for every secret, and for credentials that we were never told.
What we or the user wrote, such as ids and request bodies, must stay as it is, or a curl line would send another
request. A header's value such as `staging` may stand there by chance, so only keys and random-looking values are
masked in our own text.
"""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .spellings import KeyFragments, Secret, Span, searchable_form
from .text import encodable

MASK = "[redacted]"
SHORTEST = 4  # A shorter value is no secret, and masking it would shred the report.
_SHORTEST_PART = 8  # A word of a secret is masked on its own from this length.
_SHORTEST_TOKEN = 12  # A shorter value could stand in our own text by chance.
_LONGEST_USER_INFO = 520  # How far past a clip to search for the @ that ends a URL's user:password.

_SECRET_NAME = r"(?i:token|secret|password|passwd|credentials?|(?:api|access|secret|private)[ _-]?key)"
_QUOTE = r"""(?:\\{0,3}["']|&quot;|&#39;|&#x27;)"""
_ASSIGNED = r" ?(?::|=>?) ?"


class _CredentialForm(NamedTuple):
    """The form of a credential that we were never told, as three patterns that match one after the other.

    A search for `marker` alone is far quicker than one for the whole form.
    Either `before` or `after` has a capturing group, and what that group matches is masked.
    """

    before: str
    marker: str
    after: str


_CREDENTIAL_FORMS = (
    # A value in a URL's query or fragment. The URL may itself be JSON-, HTML- or URL-escaped.
    _CredentialForm(
        before=r"(?:[?&#]|&amp;|\\u0026|%3F|%26|;(?=jsessionid))[\w.~%-]{1,64}?",
        marker=r"=|\\u003d|%3D",
        after=r"""((?:[^\s&#"'<>\\;]|\\/|;(?!\s))+)""",
    ),
    # A field with a name such as access_token or apiKey, and a value in quotes, as JSON and most languages print it.
    _CredentialForm(before="", marker=_SECRET_NAME, after=rf"{_QUOTE}?{_ASSIGNED}{_QUOTE}((?:(?!{_QUOTE})[^\n])+)"),
    # The same without quotes. Unlike the word in "token: missing", the value has a digit.
    _CredentialForm(before="", marker=_SECRET_NAME, after=rf"{_ASSIGNED}(?=[\w+/=.~-]{{0,40}}\d)([\w+/=.~-]{{8,}})"),
    # The user and password in a URL.
    _CredentialForm(before=r"""://([^\s/@:"'<>]{0,256}:[^\s/@"'<>]{1,256})""", marker="@", after=""),
    # The value of an Authorization header. Unlike the word in "Basic authentication", it has a capital or a digit.
    _CredentialForm(before="", marker="Basic|Bearer", after=r" (?=\S{1,40}[A-Z0-9])([\w+/=.~\\-]{8,})"),
)
_CREDENTIALS = tuple(re.compile(f"{form.before}(?:{form.marker}){form.after}") for form in _CREDENTIAL_FORMS)
# Most texts have no marker, and so need no search for the whole patterns.
_MAY_HAVE_CREDENTIAL = re.compile("|".join(form.marker for form in _CREDENTIAL_FORMS))


class Redactor:
    """Masks the secrets that it has been given, and in a server's text also whatever has a credential's form."""

    def __init__(
        self, values: Iterable[str] = (), keys: Iterable[str] = (), is_public: Callable[[str], bool] = lambda _: False
    ) -> None:
        """Take the first secrets, as `add` does. A text for which `is_public` holds is never taken for a secret."""
        self._is_public = is_public
        self._secrets: dict[str, Secret] = {}
        self._unmistakable: dict[str, Secret] = {}  # The secrets that are masked in our own text too.
        self._fragments: dict[str, KeyFragments] = {}  # Of the same secrets. Only a server's text can have these.
        self.add(values, keys)

    def add(self, values: Iterable[str] = (), keys: Iterable[str] = ()) -> None:
        """Take secrets. `keys` are surely credentials; `values`, such as those of headers, may be ordinary words."""
        for value in values:
            for part in _parts(value):
                self._add(part, unmistakable=_looks_random(part))
        for key in keys:
            for part in _parts(key):
                self._add(part, unmistakable=len(part) >= _SHORTEST_TOKEN)

    def server_text(self, text: str, length: int | None = None) -> str:
        """Mask text that a server had a part in, and clip it to `length`."""
        patterns = _CREDENTIALS if _MAY_HAVE_CREDENTIAL.search(text) else ()
        return _masked(text, length, [*self._secrets.values(), *self._fragments.values()], patterns)

    def own_text(self, text: str, length: int | None = None) -> str:
        """Mask text that we or the user wrote, and clip it to `length`."""
        return _masked(text, length, list(self._unmistakable.values()), ())

    def in_path(self, url: str) -> str:
        """Return one of our URLs with the secrets in its path masked. The host stays, even if it equals a secret."""
        parts = url.split("/", 3)  # The scheme, an empty text, the host, and the path if there is one.
        origin = encodable("/".join(parts[:3]))
        if len(parts) <= 3:
            return origin
        return f"{origin}/{self.own_text(parts[3])}"

    def _add(self, value: str, unmistakable: bool) -> None:
        if len(value) < SHORTEST or self._is_public(value):
            return
        if value not in self._secrets:
            self._secrets[value] = Secret(value)
        if unmistakable:
            self._unmistakable[value] = self._secrets[value]
            self._fragments[value] = KeyFragments(value)


def _parts(secret: str) -> Iterator[str]:
    """Yield the secret, and each part that a server may echo alone, such as the token in "Bearer token"."""
    yield secret
    for word in re.split(r"[\s;,=]+", secret):
        if len(word) >= _SHORTEST_PART:
            yield word
    yield from _decoded_basic_credentials(secret)


def _decoded_basic_credentials(header_value: str) -> list[str]:
    """Return "user:password" and the password alone, if the value is that of a Basic Authorization header."""
    scheme, _, encoded = header_value.partition(" ")
    if scheme.lower() != "basic":
        return []
    try:
        user_and_password = base64.b64decode(encoded, validate=True).decode()
    except ValueError:
        return []
    _, _, password = user_and_password.partition(":")
    return [user_and_password, password]


def _looks_random(value: str) -> bool:
    """Return whether a long alphanumeric run in the value has letters between two digits, as a token's has."""
    runs = re.findall(rf"[A-Za-z0-9]{{{_SHORTEST_TOKEN},}}", value)
    return any(re.search(r"\d[A-Za-z]+\d", run) for run in runs)


def _masked(
    text: str, length: int | None, secrets: Sequence[Secret | KeyFragments], patterns: Sequence[re.Pattern[str]]
) -> str:
    """Mask `text` and clip it to `length`.

    Only the part that is kept is searched, and enough beyond it that a secret across the cut is masked whole.
    """
    if length is None or length > len(text):
        length = len(text)
    searched = text
    if length < len(text):
        overhang = max([_LONGEST_USER_INFO, *(secret.longest_spelling for secret in secrets)])
        searched = text[: length + overhang]
    elif not secrets and not patterns:  # There is nothing to clip, and nothing to search for.
        return encodable(text)
    spans = _find_spans(searched, secrets, patterns)
    return encodable(_replace_spans(text, length, spans))


def _find_spans(
    text: str, secrets: Sequence[Secret | KeyFragments], patterns: Iterable[re.Pattern[str]]
) -> Iterator[Span]:
    for pattern in patterns:
        for match in pattern.finditer(text):
            yield match.span(1)
    if secrets:
        searchable = searchable_form(text)
        for secret in secrets:
            yield from secret.spans(text, searchable)


def _replace_spans(text: str, length: int, spans: Iterable[Span]) -> str:
    """Return the first `length` characters of `text`, with one mask for each run of overlapping spans."""
    pieces = []
    position = 0  # The text before this has been copied or masked.
    for start, end in sorted(spans):
        overlaps_previous = start < position
        if overlaps_previous:
            position = max(position, end)
        elif start < length:
            pieces += [text[position:start], MASK]
            position = end
    pieces.append(text[position:length])
    left_out = len(text) - max(position, length)
    if left_out:
        pieces.append(f"... ({left_out:,} more characters)")
    return "".join(pieces)
