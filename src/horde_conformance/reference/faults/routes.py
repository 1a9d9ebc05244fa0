"""Ways to offer service by path or by model list."""

from starlette.routing import Route

from ..front import Front
from ..pool import ALPHA
from ..refusal import Json
from .registry import fault


def _serves(name: str, clause: str, summary: str, path: str) -> None:
    @fault(name, clause, summary)
    class Serving(Front):
        def routes(self) -> list[Route]:
            return [*super().routes(), self.route("POST", path, self.chat)]


_serves("profile-prefix", "no-profiles", "serves base-URL profiles", "/openai/{profile}/v1/chat/completions")
_serves("unversioned-route", "no-other-routes", "serves chat without /v1", "/chat/completions")


@fault("presets-listed", "model-list", "lists a :trusted variant of a model")
class PresetsListed(Front):
    def model_list(self) -> Json:
        listing = super().model_list()
        listing["data"].append(self.card(ALPHA) | {"id": f"{ALPHA}:trusted"})
        return listing


@fault("model-list-shape", "model-list", "leaves the object field out of the model list")
class ListShape(Front):
    def model_list(self) -> Json:
        return {"data": super().model_list()["data"]}
