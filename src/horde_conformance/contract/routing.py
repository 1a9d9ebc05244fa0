"""Which workers may take a request."""

from . import rules
from .bodies import Json, models_of
from .chat import count_images, format_type, mappings_in
from .options import option, worker_filters
from .paths import value_at


def exclusions(body: Json, pool: list[Json]) -> list[list[str]]:
    """Return, for the facts of each worker, the rules that keep the request from it. With none, it is eligible."""
    models = models_of(body)
    only, ignore = (_worker_list(body, name) for name in ("only", "ignore"))
    guarantees = _guarantees_needed(body)
    features = _features_needed(body)

    def rules_against(worker: Json) -> list[str]:
        is_excluded = {
            rules.MODEL: not any(model in worker["models"] for model in models),
            "only": only and worker["id"] not in only,
            "ignore": worker["id"] in ignore,
            **{name: each.excludes(option(body, name), worker) for name, each in worker_filters().items()},
            "conformance": not guarantees.issubset(worker["features"]),
            rules.FEATURES: not features.issubset(worker["features"]),
        }
        return [rule for rule, applies in is_excluded.items() if applies]

    return [rules_against(worker) for worker in pool]


def eligible(body: Json, pool: list[Json]) -> list[Json]:
    return [worker for worker, against in zip(pool, exclusions(body, pool), strict=True) if not against]


def is_ruled_out_by_filters(body: Json, pool: list[Json]) -> bool:
    """Return whether no worker may take the request, although each of its models' workers declares all that it needs.

    Only then is there anything to wait for. Upstream refuses at once what no worker is able to do.
    """
    of_its_models = [against for against in exclusions(body, pool) if rules.MODEL not in against]
    lacks_something = any("conformance" in against or rules.FEATURES in against for against in of_its_models)
    return all(of_its_models) and not lacks_something


def _worker_list(body: Json, name: str) -> list[object]:
    ids = option(body, name)
    return ids if isinstance(ids, list) else []  # Any other value is invalid, so nothing says what effect it has.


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
    if value_at(body, "response_format.json_schema.strict") is True:  # A strict tool needs no guarantee.
        needed.add("structured_output_enforced")
    return needed
