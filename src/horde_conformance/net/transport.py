"""Sends one request and reads a bounded response. No other module imports httpx."""

import asyncio
import ipaddress
import logging
import ssl
import threading
import urllib.request
import zlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx

from ..errors import UsageError
from ..text import encodable
from .messages import Loss, Request, Response
from .throttle import now

MAX_REPLY = 2**20
MAX_LISTING = 8 * 2**20  # For a GET: lists of models and workers are long.
THREAD = "horde-conformance"  # The name of the thread that sends.

# A server may be just closing an idle connection, so drop ours before it does.
_LIMITS = httpx.Limits(keepalive_expiry=1)

Connector = Callable[..., httpx.AsyncBaseTransport]

for _name in ("http11", "connection", "proxy"):  # These would log response headers, which may echo a secret.
    logging.getLogger(f"httpcore.{_name}").addFilter(lambda record: threading.current_thread().name != THREAD)


class Transport:
    """Each open request has a connection of its own, which is faster than one shared pool."""

    def __init__(self, urls: Iterable[str], tls: ssl.SSLContext, connect: Connector | None = None) -> None:
        self._proxies = {urlsplit(url).netloc: proxy_for(url) for url in urls}
        self._tls = tls
        self._connect = connect or httpx.AsyncHTTPTransport
        self._idle: dict[str, list[httpx.AsyncBaseTransport]] = {host: [] for host in self._proxies}

    async def send(
        self, request: Request, timeout: float, on_headers: Callable[[Response], None] | None = None
    ) -> Response:
        host, started, response = urlsplit(request.url).netloc, now(), Response()
        idle = self._idle[host]
        connection = idle.pop() if idle else self._connect(verify=self._tls, proxy=self._proxies[host], limits=_LIMITS)
        reusable = False
        try:
            async with asyncio.timeout(timeout + request.stall):
                await _exchange(connection, request, response, on_headers)
            reusable = (response.status or 500) < 500  # A server that crashed may hang up without saying so.
        except TimeoutError:
            response = Response(
                loss=Loss.CUT_OFF, problem=f"{host} gave no whole answer within {timeout:g} s (--timeout)"
            )
        except _TooLarge as limit:
            response = Response(loss=Loss.CUT_OFF, problem=f"the answer is above the size limit of {limit} MiB")
        except (httpx.ConnectError, httpx.ProxyError, httpx.InvalidURL) as error:
            response = Response(loss=Loss.UNSENT, problem=self._unreachable(host, error))
        except (httpx.HTTPError, ssl.SSLError, zlib.error) as error:
            cause = str(error) or type(error).__name__
            advice = "; it wants --client-cert" if "CERTIFICATE_REQUIRED" in cause else ""
            response = Response(loss=Loss.DROPPED, problem=f"the answer from {host} broke off: {cause}{advice}")
        finally:
            if reusable:
                idle.append(connection)
            else:
                await connection.aclose()
        response.seconds = now() - started
        return response

    def _unreachable(self, host: str, error: BaseException) -> str:
        while not isinstance(error, ssl.SSLError) and (cause := error.__cause__ or error.__context__):
            error = cause
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"the certificate of {host} is not trusted ({error.verify_message}); for a private CA use --ca-bundle"
            )
        words = "connection refused" if isinstance(error, ConnectionRefusedError) else str(error)
        via = " through the proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY" if self._proxies[host] else ""
        return f"cannot connect to {host}{via}: {words or type(error).__name__}"

    async def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                await idle.pop().aclose()


class _TooLarge(Exception):
    pass


async def _exchange(
    connection: httpx.AsyncBaseTransport,
    request: Request,
    response: Response,
    on_headers: Callable[[Response], None] | None,
) -> None:
    content = None if request.body is None else encodable(request.body).encode().ljust(request.pad_to)
    headers, late = request.headers, None
    if request.stall and content is not None:
        headers, late = headers | {"Content-Length": str(len(content))}, _after(request.stall, content)
    answer = await connection.handle_async_request(
        httpx.Request(request.method, request.url, headers=headers, content=late or content)
    )
    try:
        response.status, response.headers = answer.status_code, dict(answer.headers.items())
        if on_headers:
            on_headers(response)
        limit, received, body = MAX_LISTING if request.method == "GET" else MAX_REPLY, 0, bytearray()
        # httpx would inflate without a bound.
        inflater = zlib.decompressobj(47) if response.headers.get("content-encoding") in ("gzip", "deflate") else None
        async for chunk in answer.aiter_raw():
            received += len(chunk)
            body += inflater.decompress(chunk, limit + 1) if inflater else chunk
            if max(received, len(body)) > limit:
                raise _TooLarge(limit >> 20)
        response.text = body.decode("utf-8-sig", "replace")
    finally:
        await answer.aclose()


async def _after(seconds: float, content: bytes) -> AsyncIterator[bytes]:
    await asyncio.sleep(seconds)
    yield content


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: str) -> httpx.Proxy | None:
    """The standard library reads the variables, since httpx fails on a NO_PROXY such as ::1/128."""
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    scheme = parts.scheme if parts.scheme in proxies else "all"
    if is_loopback(url) or scheme not in proxies or urllib.request.proxy_bypass(parts.netloc):
        return None
    try:
        proxy = httpx.Proxy(proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}")
        if proxy.url.scheme in ("http", "https"):
            return proxy
    except (ValueError, httpx.InvalidURL):
        pass
    raise UsageError(f"{scheme.upper()}_PROXY is no http:// or https:// proxy; unset it, or add the host to NO_PROXY")


def proxy_credentials() -> Iterator[str]:
    """The `user:password` of each proxy that the environment names, and the password alone."""
    for url in urllib.request.getproxies().values():
        user_info = unquote(url.split("://")[-1].rpartition("@")[0])
        if user_info:
            yield from (user_info, user_info.partition(":")[2])


def tls_context(
    urls: Iterable[str], ca_bundle: Path | None, certificate: Path | None, key: Path | None
) -> ssl.SSLContext:
    secure = any(url.startswith("https:") for url in urls)
    try:
        # Loading the public roots is slow, and plain HTTP needs none.
        context = httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    except OSError as error:
        raise UsageError(f"cannot load the certificates that SSL_CERT_FILE names: {error}") from None
    try:
        if ca_bundle:
            context.load_verify_locations(ca_bundle)
    except OSError as error:
        raise UsageError(f"--ca-bundle: no PEM certificate in {ca_bundle}: {error.strerror}") from None
    try:
        if certificate:
            context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        wanted = (
            f"a PEM certificate in {certificate} and its unencrypted key in {key or 'that file, or in --client-key'}"
        )
        raise UsageError(f"--client-cert: expected {wanted}: {error.strerror}") from None
    return context
