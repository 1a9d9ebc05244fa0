"""One HTTP exchange, bounded in time and size. The only module that imports httpx."""

import asyncio
import re
import ssl
import time
import urllib.request
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import httpx
from httpx_sse import EventSource

from .. import __version__
from ..cases.models import Route
from ..errors import UsageError
from ..settings import ANONYMOUS_KEY, KEY_VARIABLE, Settings, is_loopback
from ..text import encodable
from .reply import Reply
from .request import Request

MAX_REPLY = 2**20
MAX_LISTING = 8 * 2**20  # For a GET: lists of models and workers are long.

# A request on a connection that the server is just closing cannot be repeated, so drop idle ones before servers do.
_LIMITS = httpx.Limits(keepalive_expiry=1)

Lane = dict[Route, httpx.AsyncClient]  # One open request at a time; a client each is faster than httpx's shared pool.


class Transport:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._bases: dict[Route, str] = {"front": settings.url, "native": settings.native_url or settings.url}
        self._proxies = {route: _proxy(url) for route, url in self._bases.items()}
        self._tls = _tls(settings)
        self._all: list[Lane] = [{} for _ in range(settings.concurrency)]
        self._idle = asyncio.LifoQueue[Lane]()
        for lane in self._all:
            self._idle.put_nowait(lane)

    def url(self, request: Request) -> str:
        return self._bases[request.route] + request.path

    def headers(self, request: Request, masked: bool = False) -> dict[str, str]:
        """With `masked`, each secret is a shell variable's name."""
        settings = self._settings
        key = f"${KEY_VARIABLE}" if masked and settings.key else settings.key
        headers = {"User-Agent": f"horde-conformance/{__version__}", "Accept-Encoding": "identity"}
        if request.route == "native":
            headers |= {"apikey": key or ANONYMOUS_KEY, "Client-Agent": f"horde-conformance:{__version__}:unknown"}
        else:
            headers |= {"X-Title": "horde-conformance"} | ({"Authorization": f"Bearer {key}"} if key else {})
        if request.text is not None:
            headers["Content-Type"] = "application/json"
        for name, value in settings.headers.items():
            headers = {other: text for other, text in headers.items() if other.lower() != name.lower()}
            headers[name] = "$HORDE_HEADER_" + re.sub(r"\W", "_", name.upper()) if masked else value
        return headers

    @asynccontextmanager
    async def lane(self) -> AsyncIterator[Lane]:
        lane = await self._idle.get()
        try:
            yield lane
        finally:
            self._idle.put_nowait(lane)

    async def exchange(self, lane: Lane, request: Request, timeout: float) -> Reply:
        if request.route not in lane:
            proxy = self._proxies[request.route]
            lane[request.route] = httpx.AsyncClient(
                verify=self._tls, proxy=proxy, limits=_LIMITS, trust_env=False, timeout=None
            )
        host = urlsplit(self._bases[request.route]).netloc
        started = time.monotonic()
        try:
            async with asyncio.timeout(timeout):
                reply = await self._exchange(lane[request.route], request)
        except TimeoutError:
            reply = Reply(request, trouble=f"{host} gave no whole answer within {timeout:g} s (--timeout)")
        except (httpx.ConnectError, httpx.ProxyError, httpx.InvalidURL) as error:
            reply = Reply(request, trouble=self._unreachable(host, request.route, error), delivered=False)
        except (httpx.HTTPError, ssl.SSLError, zlib.error) as error:
            cause = str(error) or type(error).__name__
            reply = Reply(request, trouble=f"the answer from {host} broke off: {cause}", dropped=True)
        reply.seconds = time.monotonic() - started
        if (reply.status or 500) >= 500:  # A server that crashed may close the connection without saying so.
            await lane.pop(request.route).aclose()
        return reply

    async def _exchange(self, client: httpx.AsyncClient, request: Request) -> Reply:
        limit = MAX_LISTING if request.method == "GET" else MAX_REPLY
        content = None if request.text is None else encodable(request.text).encode()
        body = bytearray()
        async with client.stream(
            request.method, self.url(request), content=content, headers=self.headers(request)
        ) as r:
            # httpx would inflate without a bound.
            inflater = zlib.decompressobj(47) if r.headers.get("content-encoding") in ("gzip", "deflate") else None
            received = 0
            async for chunk in r.aiter_raw():
                received += len(chunk)
                body += inflater.decompress(chunk, limit + 1) if inflater else chunk
                if max(received, len(body)) > limit:
                    return Reply(request, trouble=f"the answer is above the size limit of {limit >> 20} MiB")
        text, kind = body.decode("utf-8-sig", "replace"), r.headers.get("content-type", "")
        reply = Reply(request, r.status_code, dict(r.headers), text)
        if kind.startswith("text/event-stream") and not text.lstrip().startswith("{"):
            stream = httpx.Response(200, headers={"content-type": "text/event-stream"}, text=text + "\n\n")
            reply.events = [event.data for event in EventSource(stream).iter_sse() if event.data]
        return reply

    def _unreachable(self, host: str, route: Route, error: BaseException) -> str:
        while cause := error.__cause__ or error.__context__:
            if isinstance(error, ssl.SSLError):
                break
            error = cause
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"the certificate of {host} is not trusted ({error.verify_message}); for a private CA use --ca-bundle"
            )
        cause_text = "connection refused" if isinstance(error, ConnectionRefusedError) else str(error)
        via = " through the proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY" if self._proxies[route] else ""
        return f"cannot connect to {host}{via}: {cause_text or type(error).__name__}"

    async def close(self) -> None:
        for lane in self._all:
            for client in lane.values():
                await client.aclose()


def _proxy(url: str) -> httpx.Proxy | None:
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


def _tls(settings: Settings) -> ssl.SSLContext:
    secure = any(url and url.startswith("https:") for url in (settings.url, settings.native_url))
    try:
        # Loading the public roots is slow, and plain HTTP needs none.
        context = httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    except OSError as error:
        raise UsageError(f"cannot load the certificates that SSL_CERT_FILE names: {error}") from None
    try:
        if settings.ca_bundle:
            context.load_verify_locations(settings.ca_bundle)
    except OSError as error:
        raise UsageError(f"--ca-bundle: no PEM certificate in {settings.ca_bundle}: {error.strerror}") from None
    return context
