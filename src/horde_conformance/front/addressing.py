"""Turns a call into an HTTP request, with the run's URLs, credentials and headers."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from .. import __version__
from ..cases.overlay import OMIT
from ..cases.secrets import header_variable
from ..config.settings import Settings
from ..contract.calls import Call, Header
from ..contract.endpoints import WORKER_API
from ..contract.messages import HttpRequest
from ..judge.answer import Transcript
from . import case_header
from .throttle import now


def address(call: Call, settings: Settings) -> tuple[HttpRequest, Transcript]:
    """Return the request to send now, and its transcript, in whose headers each secret is the name of a variable."""
    url = getattr(settings, call.endpoint.setting) + call.path
    host = _host_header_for(url, settings)
    last_of_each_name = {header.name.lower(): header for header in _headers(call, settings, host)}
    headers = [header for header in last_of_each_name.values() if header.value != OMIT]
    sent = {header.name: header.sent for header in headers}
    shown = {header.name: header.shown for header in headers}
    variables = tuple(header.variable for header in headers if header.variable)
    tls_name = settings.tls_name if host else None
    request = HttpRequest(call.method, url, sent, call.text, call.framing, tls_name)
    transcript = Transcript(call.method, url, shown, call.text, call.framing, variables, sent_at=now())
    return request, transcript


def _headers(call: Call, settings: Settings, host: str | None) -> Iterator[Header]:
    """Yield our own headers, then the user's, then the case's. A later one replaces an earlier one of its name."""
    endpoint = call.endpoint
    yield Header("User-Agent", f"horde-conformance/{__version__}")
    yield Header("Accept-Encoding", "identity")
    yield Header(*endpoint.agent_header)
    header_for_case = case_header.current()
    if header_for_case and endpoint is not WORKER_API:  # A poll may take any case's job.
        yield header_for_case
    key = call.key or settings.key or endpoint.anonymous_key
    if key and key != OMIT:
        variables = {value: variable for variable, value in settings.keys.items()}
        name, form = endpoint.key_header
        yield Header(name, key, variables.get(key, call.key_variable), form)
    if call.text is not None:
        yield Header("Content-Type", "application/json")
    if call.framing.gzip:
        yield Header("Content-Encoding", "gzip")
    if call.framing.chunked:
        yield Header("Transfer-Encoding", "chunked")
    if host:
        yield Header("Host", host)
    for name, value in settings.secret_headers.items():
        yield Header(name, value, header_variable(name))
    yield from call.headers


def _host_header_for(url: str, settings: Settings) -> str | None:
    """Return the value of --header Host, unless `url` is on a native route that has another address."""
    host = settings.host
    if host and urlsplit(url).hostname == urlsplit(settings.urls[0]).hostname:
        return host
    return None
