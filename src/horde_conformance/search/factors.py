"""The factors of an exploration: the request's fields, its options, its conversation, its model, and how it is sent."""

from enum import IntEnum, auto
from typing import Any, NamedTuple

from ..cases.models import FormValues
from ..cases.overlay import OMIT
from ..cases.steps import FromEnvironment
from ..config.settings import SECOND_KEY_VARIABLE, Settings
from ..contract.bodies import Json, horde_of, models_of, with_model, without
from ..contract.endpoints import ANONYMOUS_KEY
from ..contract.vocabulary import OTHER_MODEL, Vocabulary, fits, request_fields
from .conversation import FORMS, ends_in_plain_question, messages_of
from .drawing import DrawnValues
from .http_parts import HEADER, is_http_part

PLAIN: Any = object()  # Each factor's first value, which leaves the request as it is.
WORKER_LISTS = ("horde.only", "horde.ignore")

_PAIRED_MODELS = 3  # Each further model is tried once.


class Scope(IntEnum):
    """The rows that try a value. Each kind of row also tries the values of the kinds before it."""

    EVERY_ROW = auto()
    FREE_ROW = auto()  # One that does not reach the backend.
    REFUSED_ROW = auto()  # One that the front must refuse by itself. So a front may refuse the value too.


class Level(NamedTuple):
    """One value of a factor. An option's factor is `horde.NAME`, and that of a form of conversation `messages.NAME`."""

    factor: str
    value: Any
    scope: Scope = Scope.EVERY_ROW
    needs: str = ""  # A factor that must have its last value, for this one to be valid.
    excludes: str = ""  # A factor that must stay plain.
    once: bool = False  # One row tries it, and it is not paired with every other value.


def body_levels(drawn: DrawnValues, vocabulary: Vocabulary, other_models: list[str]) -> list[Level]:
    """Return the levels of the request's fields, its options, its conversation and its model."""
    levels = []
    for name, schema in request_fields().items():
        levels += _field_levels(name, schema, drawn)
    for name, schema in vocabulary.offered.items():
        levels += _option_levels(f"horde.{name}", schema, drawn)
    for name, form in FORMS.items():
        scope = Scope.REFUSED_ROW if form.only_in_refusals else Scope.EVERY_ROW
        levels.append(Level(name, True, scope, form.needs))
    levels.append(Level("models", True))
    for index, model in enumerate(other_models):
        levels.append(Level(OTHER_MODEL, model, Scope.REFUSED_ROW, once=index >= _PAIRED_MODELS))
    return levels


def form_levels(forms: dict[str, FormValues], settings: Settings) -> list[Level]:
    """Return the levels of the manifest's `forms`, and the other senders. A header that the user sets is not varied."""
    levels = _sender_levels(settings)
    for name, form in forms.items():
        levels += [Level(name, value, Scope.REFUSED_ROW, once=True) for value in form.once]
        levels += [Level(name, value, Scope.REFUSED_ROW) for value in form.refused_rows]
        levels += [Level(name, value) for value in form.every_row]
    set_by_user = {HEADER + name.lower() for name in settings.headers}
    if f"{HEADER}authorization" in set_by_user:
        set_by_user.add("sender")
    return [level for level in levels if level.factor not in set_by_user]


def _field_levels(name: str, schema: Json, drawn: DrawnValues) -> list[Level]:
    needs, replacement = schema.get("x-needs", ""), schema.get("x-replaced-by", "")
    edges = drawn.edges[name]
    levels = [Level(name, value, Scope.REFUSED_ROW, needs, replacement) for value in drawn.random[name]]
    if fits(schema, None):
        is_in_free_rows = len(edges) < 2 and not replacement  # The factors with the most values set the number of rows.
        levels.append(Level(name, None, Scope.FREE_ROW if is_in_free_rows else Scope.REFUSED_ROW, excludes=replacement))
    if replacement:  # The base request has this field. It is left out for nothing, and for its replacement.
        levels += [Level(name, OMIT, Scope.REFUSED_ROW, excludes=replacement), Level(name, OMIT, needs=replacement)]
    return levels + [Level(name, value, needs=needs, excludes=replacement) for value in edges]


def _option_levels(name: str, schema: Json, drawn: DrawnValues) -> list[Level]:
    """An option is never null, since the ADR is silent on that."""
    edges = drawn.edges[name]
    if name in WORKER_LISTS:
        edges = edges[:1]  # The ids are picked for each row.
    levels = [Level(name, value, Scope.REFUSED_ROW) for value in drawn.random[name]]
    levels += [Level(name, value, Scope.FREE_ROW) for value in edges if value == schema.get("default")]
    return levels + [Level(name, value) for value in edges if value != schema.get("default")]


def _sender_levels(settings: Settings) -> list[Level]:
    levels = []
    if settings.key != ANONYMOUS_KEY:
        levels.append(Level("sender", ANONYMOUS_KEY, Scope.REFUSED_ROW))
    if settings.secret_keys:
        levels.append(Level("sender", OMIT))
    if settings.own_workers and settings.second_key:
        levels.append(Level("sender", FromEnvironment(SECOND_KEY_VARIABLE)))
    return levels


def factors_that_do_not_fit(body: Json, tested_model: str) -> set[str]:
    """Return the factors that would destroy something unusual in this request, such as an image."""
    names = set() if "model" in body else {"models"}
    [first_model, *more_models] = models_of(body) or [None]
    if more_models or str(first_model).partition(":")[0] != tested_model:
        names.add(OTHER_MODEL)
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
        elif name == OTHER_MODEL:
            body = with_model(body, value)
        elif not is_http_part(name):
            body = without(body, name) if value == OMIT else body | {name: value}
    if options:
        body = body | {"horde": options | horde_of(body)}
    # Clients add their extra fields last, where a firewall that reads only the start of a body misses them.
    return without(body, "horde") | {"horde": body["horde"]} if "horde" in body else body
