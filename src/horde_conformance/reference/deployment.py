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


def _with_overrides(base: type[Part], overrides: tuple[type, ...]) -> type[Part]:
    """Return a class that combines every override of `base`. An earlier override wraps the later ones."""
    distinct_overrides = dict.fromkeys(overrides)  # A class cannot have the same base twice.
    subclasses = [override for override in distinct_overrides if issubclass(override, base)]
    if not subclasses:
        return base
    return cast(type[Part], type(base.__name__, (*subclasses, base), {}))


class Deployment:
    """The conforming deployment, with any part replaced by the subclasses given in `overrides`.

    `empty` leaves out the simulated workers, `limits` enforces the rate limits, and `latency` delays every answer by
    that many seconds. `front` and `native` are the two ASGI apps.
    """

    def __init__(self, *overrides: type, empty: bool = False, limits: bool = False, latency: float = 0) -> None:
        def part(base: type[Part]) -> type[Part]:
            return _with_overrides(base, overrides)

        workers = [] if empty else mixed_pool()
        self.limits = part(Limits)(limits)
        self.registry = part(Registry)(workers)
        router = part(Router)()
        self.queue = part(Queue)(self.registry, router)

        fitter = part(Fitter)()
        simulator = part(Simulator)(self.queue)
        backend = part(Backend)(self.limits, fitter, self.queue, simulator)

        replies = part(Replies)()
        delivery = part(Delivery)(backend, replies)
        front_validator = part(FrontValidator)()
        front = part(Front)(front_validator, backend, delivery, latency)

        native_validator = part(NativeValidator)()
        native = part(Native)(native_validator, backend)
        worker_api = part(WorkerApi)(self.queue, self.limits)
        native_routes = native.routes(latency) + worker_api.routes(latency)

        handlers = {HTTPException: _error_as_json, ClientDisconnect: _error_as_json}
        self.front: ASGIApp = Starlette(
            routes=front.routes(), middleware=front.middleware(), exception_handlers=handlers
        )
        self.native: ASGIApp = Starlette(routes=native_routes, exception_handlers=handlers)

    @contextmanager
    def running(self, port: int = 0, native_port: int = 0) -> Iterator[tuple[str, str]]:
        """Serve both apps until the block ends, and yield the front's URL and the native API's."""
        with serving((self.front, port), (self.native, native_port)) as (front_url, native_url):
            yield front_url, f"{native_url}/api"


async def _error_as_json(request: Request, error: Exception) -> Response:
    """Answer an unknown path or method as FastAPI does, and a client that left mid-request with a 400."""
    if isinstance(error, HTTPException):
        return json_response({"detail": error.detail}, error.status_code)
    return json_response({"detail": "Bad Request"}, 400)


@contextmanager
def serving(*apps: tuple[ASGIApp, int]) -> Iterator[list[str]]:
    """Serve each app on its port of 127.0.0.1, all from one thread, and yield their URLs. Port 0 picks a free one."""
    with ExitStack() as stack:
        listeners = []
        app_by_port = {}
        for app, port in apps:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port), backlog=256))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            listeners.append(listener)
            _host, bound_port = listener.getsockname()
            app_by_port[bound_port] = app

        async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
            _host, port = scope["server"]
            await app_by_port[port](scope, receive, send)

        server = uvicorn.Server(uvicorn.Config(dispatch, log_config=None, lifespan="off", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=(listeners,), daemon=True)
        thread.start()
        try:
            yield [f"http://127.0.0.1:{port}" for port in app_by_port]
        finally:
            server.should_exit = True
            thread.join()
