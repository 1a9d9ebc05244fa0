"""The interfaces of a deployment that the harness talks to."""

import re
from dataclasses import dataclass, replace
from urllib.parse import unquote

from .. import __version__

ANONYMOUS_KEY = "0000000000"


@dataclass(frozen=True, eq=False)
class Endpoint:
    title: str
    setting: str  # The setting that holds its base URL.
    chat_path: str
    key_header: tuple[str, str]  # Its name, and its value with {} for the key.
    agent_header: tuple[str, str]
    anonymous_key: str | None = None  # None sends no header.
    creates_jobs: bool = True  # Whether a request with a body could become a job.
    is_backend: bool = False  # If so, each request counts against the rate limit, and errors name no `param`.

    def is_chat_path(self, path: str) -> bool:
        """Return whether a router may take `path` for the chat path, whatever its query, escapes, case and slashes."""
        if path == self.chat_path:
            return True
        plain = unquote(path.partition("?")[0]).lower()
        return re.sub("/+", "/", plain).rstrip("/") == self.chat_path


FRONT = Endpoint(
    "the front", "url", "/v1/chat/completions", ("Authorization", "Bearer {}"), ("X-Title", "horde-conformance")
)
NATIVE = Endpoint(
    "the native route",
    "native_url",
    "/v2/generate/chat/async",
    ("apikey", "{}"),
    ("Client-Agent", f"horde-conformance:{__version__}:unknown"),
    anonymous_key=ANONYMOUS_KEY,
    is_backend=True,
)
WORKER_API = replace(NATIVE, title="the worker API", creates_jobs=False)

# What `route` may name in a case.
ROUTES = {"front": FRONT, "native": NATIVE}
