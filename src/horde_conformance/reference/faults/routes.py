"""Ways to offer a service that the ADRs rule out, by a path or by an entry in the model list."""

from starlette.routing import Route

from ..front import Front
from ..overrides import after, edited
from ..refusal import Json
from .registry import fault


def _also_serves_chat_at(path: str) -> type:
    class WithExtraRoute(Front):
        def routes(self) -> list[Route]:
            return [*super().routes(), self.route("POST", path, self.chat)]

    return WithExtraRoute


fault(
    "profile-prefix",
    "no-profiles",
    "serves base-URL profiles",
    _also_serves_chat_at("/openai/{profile}/v1/chat/completions"),
)
fault(
    "unversioned-route",
    "no-other-routes",
    "serves chat without /v1",
    _also_serves_chat_at("/chat/completions"),
)


def _add_preset(listing: Json) -> Json:
    cards = listing["data"]
    if not cards:
        return listing
    preset = cards[0] | {"id": cards[0]["id"] + ":trusted"}
    return listing | {"data": [*cards, preset]}


fault(
    "presets-listed",
    "model-list",
    "lists a :trusted variant of a model",
    after(Front, "model_list", _add_preset),
)
fault(
    "model-list-shape",
    "model-list",
    "leaves the object field out of the model list",
    after(Front, "model_list", lambda listing: edited(listing, "object")),
)
