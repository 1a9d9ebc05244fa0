"""Sends one request and reads a bounded response. No other module imports httpx."""

import asyncio
import gzip
import ipaddress
import logging
import ssl
import threading
import urllib.request
import zlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import unquote, urlsplit
from weakref import WeakSet

import httpx

from ..contract.messages import Framing, HttpRequest, HttpResponse, Loss
from ..errors import UsageError
from ..support.text import encodable
from .throttle import now

_MIB = 2**20
MAX_REPLY = _MIB
MAX_LISTING = 8 * _MIB  # For a GET: lists of models and workers are long.
THREAD = "horde-conformance"  # The name of the thread that sends.

# A server may be just closing an idle connection, so drop ours before it does.
_LIMITS = httpx.Limits(keepalive_expiry=1)
_SPARE_CONNECTIONS = 8  # So many idle ones stay open while requests ask for new ones.

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS  # Has zlib tell the two formats apart by their headers.

# A server that picks its certificate by name causes one of these if it has none for the name, or is asked for no name.
_ERRORS_FOR_UNKNOWN_NAME = (
    "TLSV1_UNRECOGNIZED_NAME",
    "TLSV1_ALERT_INTERNAL_ERROR",
    "SSLV3_ALERT_HANDSHAKE_FAILURE",
    "UNEXPECTED_EOF_WHILE_READING",
)
_NAME_THE_FRONT = "if the URL has an address, give the front's name with --header 'Host: NAME'"

Connector = Callable[..., httpx.AsyncBaseTransport]


def _is_from_another_thread(record: logging.LogRecord) -> bool:
    return threading.current_thread().name != THREAD


for _name in ("http11", "connection", "proxy"):  # These would log response headers, which may echo a secret.
    logging.getLogger(f"httpcore.{_name}").addFilter(_is_from_another_thread)


class Transport:
    """Sends requests to the hosts of `urls`.

    Each open request has a connection of its own, which is faster than one shared pool.
    """

    def __init__(self, urls: Iterable[str], tls: ssl.SSLContext, connect: Connector | None = None) -> None:
        self.connections = 0  # How many have carried an answer.
        self._counted = WeakSet[object]()
        self._proxies = {urlsplit(url).netloc: proxy_for(url) for url in urls}
        self._tls = tls
        self._connect = connect or httpx.AsyncHTTPTransport
        self._idle: dict[str, list[httpx.AsyncBaseTransport]] = {host: [] for host in self._proxies}

    async def send(
        self, request: HttpRequest, timeout: float, on_headers: Callable[[HttpResponse], None] | None = None
    ) -> HttpResponse:
        """Send `request` once. If no whole response comes, the returned one has a `loss` that says why.

        `on_headers` is called as soon as the status and the headers are there, before the body is read.
        """
        started = now()
        host = urlsplit(request.url).netloc
        connection = await self._take_connection(host, request.framing.new_connection)
        is_reusable = False
        try:
            response = await self._send_on(connection, request, timeout, on_headers)
            # A server that crashed may hang up without saying so.
            is_reusable = response.status is not None and response.status < 500
        finally:
            if is_reusable:
                self._idle[host].append(connection)
            else:
                await connection.aclose()
        response.seconds = now() - started
        return response

    async def _take_connection(self, host: str, must_be_new: bool) -> httpx.AsyncBaseTransport:
        idle = self._idle[host]
        if idle and not must_be_new:
            return idle.pop()
        if len(idle) > _SPARE_CONNECTIONS:
            await idle.pop(0).aclose()
        return self._connect(verify=self._tls, proxy=self._proxies[host], limits=_LIMITS)

    async def _send_on(
        self,
        connection: httpx.AsyncBaseTransport,
        request: HttpRequest,
        timeout: float,
        on_headers: Callable[[HttpResponse], None] | None,
    ) -> HttpResponse:
        """Send `request` on this connection, and turn each way in which that can fail into a loss."""
        host = urlsplit(request.url).netloc
        try:
            async with asyncio.timeout(timeout + request.framing.stall):
                incoming = await connection.handle_async_request(_to_httpx(request))
                self._count(incoming.extensions.get("network_stream", connection))
                return await _read_response(incoming, request, on_headers)
        except TimeoutError:
            problem = f"{host} gave no whole answer within {timeout:g} s (--timeout)"
            return HttpResponse(loss=Loss.CUT_OFF, problem=problem)
        except _TooLarge as error:
            return HttpResponse(loss=Loss.CUT_OFF, problem=str(error))
        except (httpx.ConnectError, httpx.ProxyError, httpx.InvalidURL) as error:
            return HttpResponse(loss=Loss.UNSENT, problem=self._describe_unreachable(host, error))
        except (httpx.HTTPError, ssl.SSLError, zlib.error) as error:
            return HttpResponse(loss=Loss.DROPPED, problem=_describe_dropped(host, error))

    def _count(self, socket: object) -> None:
        """httpx connects again by itself after a server has hung up, so it is the sockets that are counted."""
        if socket not in self._counted:
            self._counted.add(socket)
            self.connections += 1

    def _describe_unreachable(self, host: str, error: BaseException) -> str:
        cause = _root_cause(error)
        if isinstance(cause, ssl.SSLCertVerificationError):
            is_for_another_name = "mismatch" in cause.verify_message
            advice = _NAME_THE_FRONT if is_for_another_name else "for a private CA use --ca-bundle"
            return f"the certificate of {host} is not trusted ({cause.verify_message}); {advice}"
        if isinstance(cause, ssl.SSLError) and cause.reason in _ERRORS_FOR_UNKNOWN_NAME:
            return f"{host} refused the TLS handshake ({cause.reason}); {_NAME_THE_FRONT}"
        reason = "connection refused" if isinstance(cause, ConnectionRefusedError) else _message(cause)
        via = " through the proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY" if self._proxies[host] else ""
        return f"cannot connect to {host}{via}: {reason}"

    async def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                await idle.pop().aclose()


class _TooLarge(Exception):
    """The body of a response is above its size limit."""


def _describe_dropped(host: str, error: BaseException) -> str:
    reason = _message(error)
    advice = "; it wants --client-cert" if "CERTIFICATE_REQUIRED" in reason else ""
    return f"the answer from {host} broke off: {reason}{advice}"


def _root_cause(error: BaseException) -> BaseException:
    """Return the first TLS error in the chain of causes, or else the error that began the chain."""
    while not isinstance(error, ssl.SSLError):
        cause = error.__cause__ or error.__context__
        if cause is None:
            break
        error = cause
    return error


def _message(error: BaseException) -> str:
    return str(error) or type(error).__name__


async def _read_response(
    incoming: httpx.Response, request: HttpRequest, on_headers: Callable[[HttpResponse], None] | None
) -> HttpResponse:
    """Read the response to `request` to its end."""
    try:
        response = HttpResponse(status=incoming.status_code, headers=dict(incoming.headers.items()))
        if on_headers:
            on_headers(response)
        limit = MAX_LISTING if request.method == "GET" else MAX_REPLY
        limit += request.framing.pad_to  # An error may quote the whole request, as FastAPI's does.
        response.text = await _read_text(incoming, limit)
        return response
    finally:
        await incoming.aclose()


def _to_httpx(request: HttpRequest) -> httpx.Request:
    extensions = {"sni_hostname": request.tls_name} if request.tls_name else None
    new_request = partial(httpx.Request, request.method, _parse_url(request.url), extensions=extensions)
    if request.body is None:
        return new_request(headers=request.headers)
    framing = request.framing
    # The spaces come first, since a firewall may read only the start of a body.
    content = encodable(request.body).encode().rjust(framing.pad_to)
    if framing.gzip:
        content = gzip.compress(content, compresslevel=1, mtime=0)
    if not (framing.stall or framing.chunked):
        return new_request(headers=request.headers, content=content)
    length = {} if framing.chunked else {"Content-Length": str(len(content))}
    return new_request(headers=request.headers | length, content=_in_pieces(content, framing))


@lru_cache(maxsize=64)
def _parse_url(url: str) -> httpx.URL:
    """Parsing a URL is about half of the work of building a request, and a run uses only a few."""
    return httpx.URL(url)


async def _in_pieces(content: bytes, framing: Framing) -> AsyncIterator[bytes]:
    """Yield the body in two pieces, since a middleware may read only the first."""
    await asyncio.sleep(framing.stall)
    middle = len(content) // 2
    yield content[:middle]
    yield content[middle:]


async def _read_text(incoming: httpx.Response, limit: int) -> str:
    """Read a body that has at most `limit` bytes, both as it is sent and once it is inflated.

    The inflating is done here, because httpx would do it without a bound.
    """
    is_compressed = incoming.headers.get("content-encoding") in ("gzip", "deflate")
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB) if is_compressed else None
    bytes_received = 0
    body = bytearray()
    async for chunk in incoming.aiter_raw():
        bytes_received += len(chunk)
        body += inflater.decompress(chunk, max_length=limit + 1) if inflater else chunk
        if bytes_received > limit or len(body) > limit:
            raise _TooLarge(f"the answer is above the size limit of {limit // _MIB} MiB")
    return body.decode("utf-8-sig", "replace")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: str) -> httpx.Proxy | None:
    """Return the proxy that the environment names for `url`, or None to connect directly.

    The standard library reads the variables, since httpx fails on a NO_PROXY such as ::1/128.
    """
    parts = urlsplit(url)
    proxies = urllib.request.getproxies()
    scheme = parts.scheme if parts.scheme in proxies else "all"
    if is_loopback(url) or scheme not in proxies or urllib.request.proxy_bypass(parts.netloc):
        return None
    proxy = _parse_http_proxy(proxies[scheme])
    if proxy is None:
        raise UsageError(
            f"{scheme.upper()}_PROXY is no http:// or https:// proxy; unset it, or add the host to NO_PROXY"
        )
    return proxy


def _parse_http_proxy(address: str) -> httpx.Proxy | None:
    """Return the proxy at `address`, or None if that is malformed or names another kind of proxy."""
    if "://" not in address:
        address = f"http://{address}"
    try:
        proxy = httpx.Proxy(address)
    except (ValueError, httpx.InvalidURL):
        return None
    return proxy if proxy.url.scheme in ("http", "https") else None


def proxy_credentials() -> Iterator[str]:
    """Yield the `user:password` of each proxy that the environment names, and the password alone."""
    for url in urllib.request.getproxies().values():
        without_scheme = url.split("://")[-1]
        user_info = unquote(without_scheme.rpartition("@")[0])
        if user_info:
            _, _, password = user_info.partition(":")
            yield user_info
            yield password


def tls_context(
    urls: Iterable[str], ca_bundle: Path | None, certificate: Path | None, key: Path | None
) -> ssl.SSLContext:
    """Return the TLS settings for `urls`, with a private CA and a client certificate if there are any."""
    context = _default_context(urls)
    if ca_bundle:
        _load_ca_bundle(context, ca_bundle)
    if certificate:
        _load_client_certificate(context, certificate, key)
    return context


def _default_context(urls: Iterable[str]) -> ssl.SSLContext:
    if not any(url.startswith("https:") for url in urls):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading the public roots is slow, and plain HTTP needs none.
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        raise UsageError(f"cannot load the certificates that SSL_CERT_FILE names: {error}") from None


def _load_ca_bundle(context: ssl.SSLContext, ca_bundle: Path) -> None:
    try:
        context.load_verify_locations(ca_bundle)
    except OSError as error:
        raise UsageError(f"--ca-bundle: no PEM certificate in {ca_bundle}: {error.strerror}") from None


def _load_client_certificate(context: ssl.SSLContext, certificate: Path, key: Path | None) -> None:
    try:
        context.load_cert_chain(certificate, key, password="")  # Without a password, OpenSSL would prompt for one.
    except OSError as error:
        key_place = key or "that file, or in --client-key"
        raise UsageError(
            f"--client-cert: expected a PEM certificate in {certificate} "
            f"and its unencrypted key in {key_place}: {error.strerror}"
        ) from None
