"""A network and a clock in memory: apps answer in the engine's own event loop, and waiting takes no time.

Most tests use these. Those of TLS, signals, curl, pytest and the browser use real sockets.
"""

import asyncio
import itertools
import selectors
from contextlib import suppress

import httpx

from horde_conformance.runner.session import Runtime

HOP = 0.001  # Seconds that a request takes to arrive.


class Network:
    def __init__(self):
        self.now = 0.0
        self.runtime = Runtime(lambda: _Loop(self), lambda **options: _Transport(self))
        self.apps = {}
        self.ports = itertools.count(20_000)  # Each connection comes from its own.

    def serve(self, app):
        self.apps[port := 10_000 + len(self.apps)] = app
        return f"http://127.0.0.1:{port}"


class _Loop(asyncio.SelectorEventLoop):
    """Where it would sleep, the clock jumps."""

    def __init__(self, network):
        class Jumping(selectors.DefaultSelector):
            def select(self, timeout=None):
                events = super().select(None if timeout is None else 0)
                network.now += 0 if events else timeout or 0
                return events

        self._network = network
        super().__init__(Jumping())

    def time(self):
        return self._network.now

    def run_in_executor(self, executor, function, *arguments):
        (future := self.create_future()).set_result(function(*arguments))
        return future


class _Transport(httpx.AsyncBaseTransport):
    """Unlike httpx's own ASGI transport, it streams, and tells the app when the client hangs up."""

    def __init__(self, network):
        self._apps = network.apps
        self._address = "127.0.0.1", next(network.ports)

    async def handle_async_request(self, request):
        await asyncio.sleep(HOP)
        if request.url.port not in self._apps:
            raise httpx.ConnectError("") from ConnectionRefusedError()
        inbox, outbox = asyncio.Queue(), asyncio.Queue()
        scope = {"type": "http", "method": request.method, "path": request.url.path, "query_string": request.url.query}
        scope |= {"raw_path": request.url.raw_path.partition(b"?")[0], "client": self._address}
        scope["headers"] = [(name.lower(), value) for name, value in request.headers.raw]

        async def call():
            with suppress(Exception):
                await self._apps[request.url.port](scope, inbox.get, outbox.put)
            outbox.put_nowait(None)

        body = _Body(inbox, outbox, asyncio.create_task(call()))
        try:
            inbox.put_nowait({"type": "http.request", "body": await request.aread()})
            if (start := await outbox.get()) is None:
                raise httpx.RemoteProtocolError("Server disconnected without sending a response.")
        except BaseException:
            await body.aclose()
            raise
        return httpx.Response(start["status"], headers=start["headers"], stream=body)


class _Body(httpx.AsyncByteStream):
    def __init__(self, inbox, outbox, task):
        self._inbox, self._outbox, self._task = inbox, outbox, task

    async def __aiter__(self):
        while message := await self._outbox.get():
            yield message.get("body", b"")
            if not message.get("more_body"):
                return
        raise httpx.RemoteProtocolError("peer closed connection without sending complete message body")

    async def aclose(self):
        self._inbox.put_nowait({"type": "http.disconnect"})
