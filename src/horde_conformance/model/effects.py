"""Which options a served request shows to be honoured."""

from ..cases.overlay import Json
from .exchange import context_length
from .request import default_options, option
from .routing import eligible, exclusions

# The options that `shown_options` can return. A case may explore these without an `expect` of its own.
SHOWN_BY_A_JOB = (
    "only",
    "ignore",
    "trusted_workers",
    "validated_backends",
    "slow_workers",
    "max_context_length",
    "include_reasoning",
)


def shown_options(body: Json, pool: list[Json]) -> set[str]:
    """Return each option that a front could not lose from this request unnoticed, if the request is served.

    A filter is shown only by a worker that nothing else excludes.
    """
    if not eligible(body, pool):
        return set()
    shown = set()
    for worker in pool:
        reasons = exclusions(body, worker)
        if len(reasons) == 1 and reasons[0] in SHOWN_BY_A_JOB:
            shown.add(reasons[0])
    if context_length(body) not in (None, default_options()["max_context_length"]):
        shown.add("max_context_length")
    if not option(body, "include_reasoning"):
        shown.add("include_reasoning")
    return shown
