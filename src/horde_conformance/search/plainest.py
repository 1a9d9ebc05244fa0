"""Makes the invalid thing in a request as plain as it can be, to learn whether its details matter to a failure.

Each detail is like a part of the request, except that it is replaced and not taken out.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from ..contract import rules
from ..contract.bodies import Json, horde_of, models_of, with_models
from ..contract.fixed_values import MADE_UP_WORKER_IDS, OPERATION_KEY
from ..contract.vocabulary import Vocabulary
from ..judge.problems import value_in_words
from ..judge.symptoms import Symptom

_PLAIN_KEY = "no_such_option"
_PLAIN_VALUES = {
    "operation_key": OPERATION_KEY,
    "only": MADE_UP_WORKER_IDS[:1],
    "ignore": MADE_UP_WORKER_IDS[1:],
}
_RULES_ABOUT_KEYS = (rules.UNKNOWN_KEY, rules.BOTH_LISTS, "dry_run", "operation_key")
_MODEL_ID = "model:value"


class Detail(NamedTuple):
    """A name or a value that a failure may need."""

    subject: str  # What has it, as in "its value".
    kind: str  # Two failures that need details of one kind are taken for one bug.
    shown: str  # The name or the value itself, in words.


def details_of(body: Json, symptom: Symptom, model: str, vocabulary: Vocabulary) -> dict[str, Detail]:
    """Return the details in which the fields that break the symptom's rule differ from their plainest form."""
    details = {}
    if colon_ids := [name for name in models_of(body) if ":" in str(name)]:
        details[_MODEL_ID] = Detail("the id", "id", value_in_words(colon_ids[0]))
    for key, value in horde_of(body).items():
        subject = f"`horde.{key}`" if symptom.rule == rules.BOTH_LISTS else "its value"
        details[f"{key}:name"] = Detail("its name", _kind_of_name(key, vocabulary), value_in_words(key))
        details[f"{key}:value"] = Detail(subject, "value" if value else "empty value", value_in_words(value))
    # A detail that the rule is not about, or that is plain already, changes nothing when it is replaced.
    return {
        name: detail
        for name, detail in details.items()
        if repr(without_details(body, [name], symptom, model)) != repr(body)
    }


def without_details(body: Json, details: Collection[str], symptom: Symptom, model: str) -> Json:
    if symptom.rule == rules.COLON and _MODEL_ID in details:
        return _with_plain_colon_id(body, f"{model}:free")
    if symptom.rule not in _RULES_ABOUT_KEYS:
        return body
    options = {}
    for key, value in horde_of(body).items():
        is_invalid = f"horde.{key}" in symptom.own_fields
        renames = is_invalid and f"{key}:name" in details and symptom.rule == rules.UNKNOWN_KEY
        replaces_value = is_invalid and f"{key}:value" in details
        options[_PLAIN_KEY if renames else key] = _PLAIN_VALUES.get(key, True) if replaces_value else value
    return body | {"horde": options}


def _with_plain_colon_id(body: Json, plain_id: str) -> Json:
    return with_models(body, [plain_id if ":" in str(model) else model for model in models_of(body)])


def _kind_of_name(key: str, vocabulary: Vocabulary) -> str:
    """A front may match names loosely, match them by their beginning, or know further ones: three different bugs."""
    letters = _letters_of(key)
    options = [_letters_of(option) for option in vocabulary.known]
    if letters in options:
        return "respelt option"
    is_abbreviation = letters and any(option.startswith(letters) for option in options)
    return "abbreviated option" if is_abbreviation else "name"


def _letters_of(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())
