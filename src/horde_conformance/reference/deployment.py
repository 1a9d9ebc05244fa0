"""Puts the parts together and serves them on loopback."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from .backend import Backend
from .front import Front
from .limits import Limits
from .native import Native
from .refusal import json_response
from .screen import FrontScreen, NativeScreen

Part = TypeVar("Part")


class Deployment:
    """The conforming deployment, with any part replaced by the subclasses given in `overrides`."""

    def __init__(self, *overrides: type, limits: bool = False, latency: float = 0) -> None:
        def part(base: type[Part]) -> type[Part]:
            bases = [override for override in overrides if issubclass(override, base)]
            return cast(type[Part], type(base.__name__, (*bases, base), {}))

        async def delay() -> None:
            await asyncio.sleep(latency)

        self.backend = part(Backend)(Limits(limits))
        self.front = _app(part(Front)(part(FrontScreen)(), self.backend, delay).routes())
        self.native = _app(part(Native)(part(NativeScreen)(), self.backend, delay).routes())

    @contextmanager
    def running(self, port: int = 0, native_port: int = 0) -> Iterator[tuple[str, str]]:
        """Serve both routes, and give the front's URL and the native one."""
        with serving(self.front, port) as front, serving(self.native, native_port) as native:
            yield front, f"{native}/api"


def _app(routes: list[Route]) -> Starlette:
    return Starlette(routes=routes, exception_handlers={HTTPException: _no_route, ClientDisconnect: _no_route})


async def _no_route(request: Request, error: Exception) -> Response:
    return json_response({"detail": getattr(error, "detail", "Bad Request")}, getattr(error, "status_code", 400))


@contextmanager
def serving(app: ASGIApp, port: int = 0) -> Iterator[str]:
    """Serve `app` on 127.0.0.1 from a thread, and give its URL."""
    with socket.create_server(("127.0.0.1", port), backlog=256) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
