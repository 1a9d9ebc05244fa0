"""Puts the parts together and serves them on loopback."""

import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar, cast

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from .backend import Backend
from .context import Fitter
from .delivery import Delivery
from .front import Front
from .limits import Limits
from .native import Native
from .queue import Queue
from .refusal import json_response
from .registry import Registry
from .replies import Replies
from .routing import Router
from .simulated import Simulator
from .validation import FrontValidator, NativeValidator
from .worker_api import WorkerApi
from .workers import mixed_pool

Part = TypeVar("Part")


class Deployment:
    """The conforming deployment, with any part replaced by the subclasses given in `overrides`."""

    def __init__(self, *overrides: type, empty: bool = False, limits: bool = False, latency: float = 0) -> None:
        def part(base: type[Part]) -> type[Part]:
            bases = [override for override in overrides if issubclass(override, base)]
            return cast(type[Part], type(base.__name__, (*bases, base), {})) if bases else base

        self.limits = part(Limits)(limits)
        self.registry = part(Registry)([] if empty else mixed_pool())
        self.queue = part(Queue)(self.registry, part(Router)())
        backend = part(Backend)(self.limits, part(Fitter)(), self.queue, part(Simulator)(self.queue))
        front = part(Front)(part(FrontValidator)(), backend, part(Delivery)(backend, part(Replies)()), latency)
        native, workers = part(Native)(part(NativeValidator)(), backend), part(WorkerApi)(self.queue, self.limits)

        handlers = {HTTPException: _no_route, ClientDisconnect: _no_route}
        self.front: ASGIApp = Starlette(
            routes=front.routes(), middleware=front.middleware(), exception_handlers=handlers
        )
        self.native: ASGIApp = Starlette(
            routes=[*native.routes(latency), *workers.routes(latency)], exception_handlers=handlers
        )

    @contextmanager
    def running(self, port: int = 0, native_port: int = 0) -> Iterator[tuple[str, str]]:
        """Serve both routes, and give the front's URL and the native one."""
        with serving((self.front, port), (self.native, native_port)) as (front, native):
            yield front, f"{native}/api"


async def _no_route(request: Request, error: Exception) -> Response:
    return json_response({"detail": getattr(error, "detail", "Bad Request")}, getattr(error, "status_code", 400))


@contextmanager
def serving(*apps: tuple[ASGIApp, int]) -> Iterator[list[str]]:
    """Serve each app on its port of 127.0.0.1, all from one thread, and give their URLs."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", port), backlog=256)) for _, port in apps]
        by_port = {listener.getsockname()[1]: app for listener, (app, _) in zip(listeners, apps, strict=True)}
        for listener in listeners:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
            await by_port[scope["server"][1]](scope, receive, send)

        server = uvicorn.Server(uvicorn.Config(dispatch, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=(listeners,), daemon=True)
        thread.start()
        try:
            yield [f"http://127.0.0.1:{port}" for port in by_port]
        finally:
            server.should_exit = True
            thread.join()
