"""Ways to let an unknown key through."""

import re
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response

from ..front import Front, event
from ..refusal import Json, Refusal
from ..screen import OPTIONS, FrontScreen, NativeScreen
from .registry import fault


def _tolerates(name: str, summary: str, tolerated: Callable[[str, object, Json], bool]) -> None:
    @fault(name, "unknown-key", summary)
    class Tolerant(FrontScreen):
        def admits(self, key: str, value: object, body: Json) -> bool:
            return super().admits(key, value, body) or (key not in OPTIONS and tolerated(key, value, body))


_tolerates("unknown-key-ignored", "ignores every unknown key", lambda key, value, body: True)
_tolerates("unknown-key-null", "drops null values before it checks keys", lambda key, value, body: value is None)
_tolerates("unknown-key-any-case", "matches keys in any case", lambda key, value, body: key.lower() in OPTIONS)
_tolerates("unknown-key-streamed", "skips the check for streams", lambda key, value, body: bool(body.get("stream")))
_tolerates("unknown-key-not-first", "checks the first key alone", lambda key, _, body: key != next(iter(body["horde"])))
_tolerates("unknown-key-profile", "takes the profile that ADR 0021 rejects", lambda key, value, body: key == "profile")
_tolerates(
    "unknown-key-abbreviated",
    "takes a key that lacks its last letter",
    lambda key, value, body: any(option[:-1] == key for option in OPTIONS if not option.endswith("s")),
)


@fault("horde-stripped", "unknown-key", "sits behind a gateway that removes the horde object")
class Stripped(FrontScreen):
    def parse(self, raw: bytes) -> Json:
        return {key: value for key, value in super().parse(raw).items() if key != "horde"}


@fault("refusal-as-event", "unknown-key", "refuses a streamed request with an event under 200")
class RefusalAsEvent(Front):
    async def refuse(self, refusal: Refusal, request: Request) -> Response:
        if re.search(rb'"stream":\s*true', await request.body()):
            return Response(event(refusal.envelope()), media_type="text/event-stream")
        return await super().refuse(refusal, request)


@fault("native-unknown-key", "native-vocabulary", "ignores unknown keys on the native route")
class NativeTolerant(NativeScreen):
    def admits(self, key: str, value: object, body: Json) -> bool:
        return True
