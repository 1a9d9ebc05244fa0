"""Ways to offer service by path or by model list."""

from starlette.routing import Route

from ..front import Front
from ..overrides import after, edited
from ..refusal import Json
from .registry import fault


def _serves(name: str, clause: str, summary: str, path: str) -> None:
    class Serving(Front):
        def routes(self) -> list[Route]:
            return [*super().routes(), self.route("POST", path, self.chat)]

    fault(name, clause, summary, Serving)


def _with_preset(listing: Json) -> Json:
    return listing | {
        "data": listing["data"] + [card | {"id": f"{card['id']}:trusted"} for card in listing["data"][:1]]
    }


_serves("profile-prefix", "no-profiles", "serves base-URL profiles", "/openai/{profile}/v1/chat/completions")
_serves("unversioned-route", "no-other-routes", "serves chat without /v1", "/chat/completions")
fault("presets-listed", "model-list", "lists a :trusted variant of a model", after(Front, "model_list", _with_preset))
_NO_OBJECT = after(Front, "model_list", lambda listing: edited(listing, "object"))
fault("model-list-shape", "model-list", "leaves the object field out of the model list", _NO_OBJECT)
