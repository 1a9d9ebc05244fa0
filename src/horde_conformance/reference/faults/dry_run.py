"""Ways to get the two native-only keys wrong."""

from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from ..backend import Job, Quote
from ..native import Native
from ..refusal import Json
from ..screen import Chat, FrontScreen, NativeScreen
from .registry import fault


def _lets_in(name: str, clause: str, summary: str, option: str, when: Callable[[object, Json], bool]) -> None:
    @fault(name, clause, summary)
    class Open(FrontScreen):
        def admits(self, key: str, value: object, body: Json) -> bool:
            return super().admits(key, value, body) or (key == option and when(value, body))

        def check_value(self, key: str, value: Any) -> None:
            if key != option:
                super().check_value(key, value)


def _lets_dry_run_in(name: str, summary: str, when: Callable[[object, Json], bool]) -> None:
    _lets_in(name, "public-dry-run", summary, "dry_run", when)


_lets_dry_run_in("dry-run-public", "takes a public dry_run", lambda value, body: True)
_lets_dry_run_in("dry-run-false", "takes dry_run: false", lambda value, body: value is False)
_lets_dry_run_in("dry-run-null", "takes dry_run: null", lambda value, body: value is None)
_lets_dry_run_in("dry-run-streamed", "takes dry_run in a stream", lambda value, body: bool(body.get("stream")))
_lets_dry_run_in(
    "dry-run-with-ignore",
    "takes dry_run beside an ignore list",
    lambda value, body: bool(body["horde"].get("ignore")),
)
_lets_in(
    "operation-key-public", "public-operation-key", "takes a public operation_key", "operation_key", lambda *_: True
)


@fault("native-dry-run-queues", "native-dry-run", "queues a native dry run")
class DryRunQueues(Native):
    def accept(self, chat: Chat, quote: Quote, key: str) -> Response:
        chat.options["dry_run"] = False
        return super().accept(chat, quote, key)


@fault("operation-key-any-text", "operation-key-format", "takes any text as an operation key")
class AnyOperationKey(NativeScreen):
    def check_value(self, key: str, value: Any) -> None:
        if key != "operation_key":
            super().check_value(key, value)


@fault("operation-key-forgotten", "operation-key-replay", "creates a second job for a repeated operation key")
class NoReplay(Native):
    def replayed(self, chat: Chat, key: str) -> Job | None:
        return None


@fault("operation-key-no-conflict", "operation-key-replay", "replays the first job for a different request")
class NoConflict(Native):
    def replayed(self, chat: Chat, key: str) -> Job | None:
        return self.operations.get((key, chat.options["operation_key"]))
