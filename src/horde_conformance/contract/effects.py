"""What the parts of a served request do, and so which options it shows to be honoured."""

from typing import get_args

from ..cases.models import ShownByJob
from .bodies import Json
from .exchange import context_length
from .request import default_options, option
from .routing import exclusions

# These change nothing of a valid request but who serves it.
SEEN_ONLY_IN_ROUTING = tuple(
    f"horde.{name}"
    for name in (
        *("only", "ignore", "trusted_workers", "validated_backends", "slow_workers"),
        *("availability_mode", "max_kudos", "openai_guards"),
    )
)
# These change at most who serves, and the field of their own name in the job.
SEEN_ONLY_UNDER_THEIR_NAME = (
    *("temperature", "top_p", "frequency_penalty", "presence_penalty", "seed", "stop", "reasoning_effort"),
    *("user", "metadata", "logprobs", "top_logprobs", "store", "service_tier"),
)


def shown_options(body: Json, pool: list[Json]) -> set[str]:
    """Return each option that a front could not lose from this request unnoticed, if the request is served.

    A filter is shown only by a worker that nothing else excludes.
    """
    reasons_by_worker = exclusions(body, pool)
    if all(reasons_by_worker):
        return set()
    sole_reasons = {reasons[0] for reasons in reasons_by_worker if len(reasons) == 1}
    shown = sole_reasons.intersection(get_args(ShownByJob))
    if context_length(body) not in (None, default_options()["max_context_length"]):
        shown.add("max_context_length")
    if not option(body, "include_reasoning"):
        shown.add("include_reasoning")
    return shown
