"""The factors of an exploration: the request's fields, its options, the forms of its conversation, and its delivery."""

from dataclasses import dataclass, field, replace
from typing import Any

from .. import __version__
from ..cases.overlay import OMIT
from ..cases.steps import Delivery, FromEnvironment
from ..config.settings import SECOND_KEY_VARIABLE, Settings
from ..contract.bodies import Json, horde_of, without
from ..contract.vocabulary import Vocabulary, fits, request_fields
from .conversation import FORMS, ends_in_plain_question, messages_of

PLAIN: Any = object()  # Each factor's first value, which leaves the request as it is.
WORKER_LISTS = ("horde.only", "horde.ignore")

# The headers of a typical client library, where they differ from ours.
_CLIENT_HEADERS = {
    "User-Agent": f"OpenAI/Python 2.0.0 horde-conformance/{__version__}",
    "Accept": "application/json",
    "Content-Type": "application/json; charset=utf-8",
}
_DELIVERY_FIELDS = {"sender": "key", "headers": "headers", "spelling": "spelling"}


@dataclass(frozen=True)
class Factor:
    """Something that varies between rows. An option's name is `horde.NAME`, and a form's `messages.NAME`."""

    name: str
    values: list[Any]  # Without PLAIN. The last is the most ordinary.
    idle_values: list[Any] = field(default_factory=list)  # Null, or the default. Only rows that cost nothing have them.
    needs: str = ""  # The factor that must have its last value, for any of `values` to be valid.
    replaced_by: str = ""  # For a field of the base request: beside this factor, the field is also left out.


def all_factors(drawn: dict[str, list[Any]], vocabulary: Vocabulary, settings: Settings) -> list[Factor]:
    """Return the factors. `drawn` has the values of each field and each option, by the factor's name."""
    fields = [_field_factor(name, schema, drawn[name]) for name, schema in request_fields().items()]
    options = [_option_factor(name, schema, drawn[f"horde.{name}"]) for name, schema in vocabulary.offered.items()]
    forms = [Factor(name, [True], needs=form.needs) for name, form in FORMS.items()]
    delivery = [
        Factor("sender", _other_senders(settings)),
        Factor("headers", [_CLIENT_HEADERS]),
        Factor("spelling", ["compact", "escaped"]),
    ]
    factors = [*fields, *options, *forms, Factor("models", [True]), *delivery]
    return [factor for factor in factors if factor.values or factor.idle_values]


def _field_factor(name: str, schema: Json, values: list[Any]) -> Factor:
    replaced_by = schema.get("x-replaced-by", "")
    # Without its limit on tokens, a request that a broken front lets through would be a long generation.
    may_be_null = fits(schema, None) and not replaced_by
    has_room_for_null = len(values) < 2  # The factors with the most values set the number of rows.
    return Factor(
        name, values, [None] if may_be_null and has_room_for_null else [], schema.get("x-needs", ""), replaced_by
    )


def _option_factor(name: str, schema: Json, values: list[Any]) -> Factor:
    """An option is never null, since the ADR is silent on that."""
    if f"horde.{name}" in WORKER_LISTS:
        values = values[:1]  # The ids are picked for each row.
    defaults = [value for value in values if value == schema.get("default")]
    others = [value for value in values if value != schema.get("default")]
    return Factor(f"horde.{name}", others, defaults)


def _other_senders(settings: Settings) -> list[Any]:
    if "authorization" in map(str.lower, settings.headers):
        return []
    senders: list[Any] = []
    if settings.secret_keys:
        senders.append(OMIT)
    if settings.own_workers and settings.second_key:
        senders.append(FromEnvironment(SECOND_KEY_VARIABLE))
    return senders


def factors_that_do_not_fit(body: Json) -> set[str]:
    """Return the factors that would destroy something unusual in this request, such as an image."""
    names = set() if "model" in body else {"models"}
    messages = messages_of(body)
    if not messages:
        return names | set(FORMS)
    if not ends_in_plain_question(messages):
        names |= {"messages.non-ascii", "messages.parts"}
    return names


def body_with(body: Json, values: Json) -> Json:
    """Return `body` with each of these factors at its value. The options that it has already come last."""
    options: Json = {}
    for name, value in values.items():
        if name.startswith("horde."):
            options[name.removeprefix("horde.")] = value
        elif name in FORMS:
            body = body | {"messages": FORMS[name].add(messages_of(body))}
        elif name == "models":
            body = without(body, "model") | {"models": [body["model"]]}
        elif name not in _DELIVERY_FIELDS:
            body = without(body, name) if value == OMIT else body | {name: value}
    return body | {"horde": options | horde_of(body)} if options else body


def delivery_with(delivery: Delivery, values: Json) -> Delivery:
    changes = {field: values[name] for name, field in _DELIVERY_FIELDS.items() if name in values}
    return replace(delivery, **changes) if changes else delivery
