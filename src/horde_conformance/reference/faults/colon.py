"""Ways to get the model id wrong."""

from collections.abc import Callable
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response

from ..backend import Backend
from ..front import Front
from ..pool import ALPHA, GAMMA
from ..refusal import Json, Refusal
from ..screen import Chat, NativeScreen
from .registry import fault


def _overlooks(name: str, summary: str, overlooked: Callable[[str, int, Chat], bool]) -> None:
    @fault(name, "colon-model", summary)
    class Overlooking(Front):
        def reserved(self, model: str, index: int, chat: Chat) -> bool:
            return super().reserved(model, index, chat) and not overlooked(model, index, chat)


_overlooks("colon-not-reserved", "hands colon ids to the backend", lambda model, index, chat: True)
_overlooks("colon-listed-served", "serves a colon id that is listed", lambda model, index, chat: model == GAMMA)
_overlooks("colon-first-entry", "checks the first entry of models alone", lambda model, index, chat: index > 0)
_overlooks("colon-trailing", "misses a colon with nothing after it", lambda model, index, chat: model.endswith(":"))
_overlooks("colon-streamed", "skips the check for streams", lambda model, index, chat: bool(chat.body.get("stream")))
_overlooks("colon-long-id", "looks at the first 64 characters alone", lambda model, _, chat: ":" not in model[:64])


@fault("colon-suffix-stripped", "colon-model", "cuts the suffix off and serves the base model")
class SuffixStripped(Front):
    def check_colon(self, chat: Chat) -> None:
        chat.models = [model.partition(":")[0] for model in chat.models]


@fault("colon-code-rewritten", "colon-model", 'sits behind a gateway that rewrites the code to "404"')
class CodeRewritten(Front):
    async def refuse(self, refusal: Refusal, request: Request) -> Response:
        rewritten = replace(refusal, code="404") if refusal.code == "model_not_found" else refusal
        return await super().refuse(rewritten, request)


@fault("native-colon-reserved", "native-colon-model", "reserves the colon on the native route too")
class NativeReserved(NativeScreen):
    def models(self, body: Json) -> list[str]:
        if ":" in str(body.get("model")):
            raise Refusal(404, "model_not_found", "model", "No such model.")
        return super().models(body)


def _resolves(name: str, summary: str, resolve: Callable[[str], str]) -> None:
    @fault(name, "exact-model", summary)
    class Resolving(Backend):
        def find_model(self, name: str) -> str | None:
            return super().find_model(name) or super().find_model(resolve(name))


_resolves("model-any-case", "matches model ids in any case", str.lower)
_resolves("model-trimmed", "trims spaces off a model id", str.strip)
_resolves("model-substituted", "serves another model for an unknown id", lambda name: ALPHA)
