"""Makes the invalid thing in a request as plain as it can be, to learn whether its details matter to a failure.

Each detail is like a part of the request, except that it is replaced and not taken out.
"""

from collections.abc import Collection

from ..contract import rules
from ..contract.bodies import Json, horde_of, models_of
from ..contract.fixed_values import MADE_UP_WORKER_IDS, OPERATION_KEY

NAME = "that name"
VALUE = "that value"

_PLAIN_KEY = "no_such_option"
_PLAIN_VALUES = {
    "operation_key": OPERATION_KEY,
    "only": MADE_UP_WORKER_IDS[:1],
    "ignore": MADE_UP_WORKER_IDS[1:],
}
_RULES_ABOUT_KEYS = (rules.UNKNOWN_KEY, rules.BOTH_LISTS, "dry_run", "operation_key")


def details_of(body: Json, rule: str, fields: Collection[str], model: str) -> list[str]:
    """Return the details in which the `fields` that break `rule` differ from their plainest form."""
    return [
        detail for detail in (NAME, VALUE) if repr(without_details(body, [detail], rule, fields, model)) != repr(body)
    ]


def without_details(body: Json, details: Collection[str], rule: str, fields: Collection[str], model: str) -> Json:
    if rule == rules.COLON and VALUE in details:
        return _with_plain_colon_id(body, f"{model}:free")
    if rule not in _RULES_ABOUT_KEYS:
        return body
    options = {}
    for key, value in horde_of(body).items():
        is_invalid = f"horde.{key}" in fields
        renames = is_invalid and NAME in details and rule == rules.UNKNOWN_KEY
        replaces_value = is_invalid and VALUE in details
        options[_PLAIN_KEY if renames else key] = _PLAIN_VALUES.get(key, True) if replaces_value else value
    return body | {"horde": options}


def _with_plain_colon_id(body: Json, plain_id: str) -> Json:
    models = [plain_id if ":" in str(model) else model for model in models_of(body)]
    return body | {"models": models} if "models" in body else body | {"model": models[0]}
