"""What the cases of one run share."""

from ..cases.models import Route
from .client import Client
from .target import Target
from .validation import Validation

_ROUTES: tuple[Route, ...] = ("front", "native")


class Context:
    def __init__(self, client: Client, target: Target, spend: bool) -> None:
        self.client = client
        self.target = target
        self.spend = spend
        self.validation = {route: Validation(client, target, route) for route in _ROUTES}
        self.leaking: set[str] = set()  # Clauses with a request that reached the backend and should not have.
        self.frugal = False  # Whether to defer what no stop can keep from becoming a job.
