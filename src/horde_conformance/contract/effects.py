"""Which options a served request proves that the front honours."""

from .bodies import Json
from .exchange import context_length
from .options import default_options, option, options_with
from .routing import exclusions

# These fields can affect only which worker serves, and the job's field of the same name.
SEEN_ONLY_UNDER_THEIR_NAME = (
    *("temperature", "top_p", "frequency_penalty", "presence_penalty", "seed", "stop", "reasoning_effort"),
    *("user", "metadata", "logprobs", "top_logprobs", "store", "service_tier"),
)


def shown_options(body: Json, pool: list[Json]) -> set[str]:
    """Return the options whose effect can be seen if this request is served.

    A worker filter counts only if it is the sole reason why some worker is excluded.
    """
    reasons_by_worker = exclusions(body, pool)
    if all(reasons_by_worker):
        return set()
    sole_reasons = {reasons[0] for reasons in reasons_by_worker if len(reasons) == 1}
    shown = sole_reasons.intersection(options_with("workers"))
    if context_length(body) not in (None, default_options()["max_context_length"]):
        shown.add("max_context_length")
    if not option(body, "include_reasoning"):
        shown.add("include_reasoning")
    return shown
