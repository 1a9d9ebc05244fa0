"""Which workers may take a request."""

from . import rules
from .bodies import Json, models_of
from .paths import value_at
from .request import count_images, format_type, mappings_in, option

_FILTERS = ("only", "ignore", "trusted_workers", "validated_backends", "slow_workers")


def exclusions(body: Json, pool: list[Json]) -> list[list[str]]:
    """Return, for the facts of each worker, the rules that keep the request from it. With none, it is eligible."""
    models = models_of(body)
    options = {name: option(body, name) for name in _FILTERS}
    for name in ("only", "ignore"):  # Any other value is invalid, and the model says nothing of its effect.
        options[name] = options[name] if isinstance(options[name], list) else None
    guarantees = _guarantees_needed(body)
    features = _features_needed(body)

    def rules_against(worker: Json) -> list[str]:
        is_excluded = {
            rules.MODEL: not any(model in worker["models"] for model in models),
            "only": options["only"] and worker["id"] not in options["only"],
            "ignore": options["ignore"] and worker["id"] in options["ignore"],
            "trusted_workers": options["trusted_workers"] and not worker["trusted"],
            "validated_backends": options["validated_backends"] and not worker["validated"],
            "slow_workers": not options["slow_workers"] and worker["slow"],
            "conformance": not guarantees.issubset(worker["features"]),
            rules.FEATURES: not features.issubset(worker["features"]),
        }
        return [rule for rule, applies in is_excluded.items() if applies]

    return [rules_against(worker) for worker in pool]


def eligible(body: Json, pool: list[Json]) -> list[Json]:
    return [worker for worker, against in zip(pool, exclusions(body, pool), strict=True) if not against]


def _offered_tools(body: Json) -> list[Json]:
    choice = body.get("tool_choice")
    if choice == "none":
        return []
    tools = mappings_in(body.get("tools"))
    if isinstance(choice, dict):
        return [tool for tool in tools if value_at(tool, "function.name") == value_at(choice, "function.name")]
    return tools


def _features_needed(body: Json) -> set[object]:
    needed: set[object] = {name for name in ("seed", "reasoning_effort") if body.get(name) is not None}
    needed |= {name for name in ("frequency_penalty", "presence_penalty") if body.get(name)}
    if count_images(body):
        needed.add("vision")
    has_calls = any(message.get("tool_calls") for message in mappings_in(body.get("messages")))
    if _offered_tools(body) or has_calls:
        needed.add("tools")
    if format_type(body):
        needed.add(str(format_type(body)))
    if _offered_tools(body) and format_type(body):
        needed.add("tools_with_response_format")
    return needed


def _guarantees_needed(body: Json) -> set[str]:
    if option(body, "conformance") != "strict":
        return set()
    needed = {"prompt_overflow_refused"}
    if body.get("tool_choice") not in (None, "none", "auto"):
        needed.add("tool_choice_enforced")
    has_strict_tool = any(value_at(tool, "function.strict") is True for tool in _offered_tools(body))
    if has_strict_tool or value_at(body, "response_format.json_schema.strict") is True:
        needed.add("structured_output_enforced")
    return needed
