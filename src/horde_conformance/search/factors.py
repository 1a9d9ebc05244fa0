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

_PAIRED_MODELS = 4  # Each further model is tried once.


class Scope(IntEnum):
    """The rows in which a value may be tried. Each kind of row is also one of the kinds before it."""

    ALL_ROWS = auto()
    FREE_ROWS = auto()  # Those that do not reach the backend.
    REFUSALS = auto()  # Those that the front must refuse by itself.


class Level(NamedTuple):
    """One value of a factor. An option's factor is `horde.NAME`, and that of a form of conversation `messages.NAME`."""

    factor: str
    value: Any
    scope: Scope = Scope.ALL_ROWS
    needs: str = ""  # A factor that must have its last value, for this one to be valid.
    excludes: str = ""  # A factor that must stay plain.
    once: bool = False  # One row tries it, and it is not paired with every other value.


def body_levels(drawn: DrawnValues, vocabulary: Vocabulary, models: list[str]) -> list[Level]:
    """Return the levels of the request's fields, its options, its conversation and its model."""
    levels = []
    for name, schema in request_fields().items():
        levels += _field_levels(name, schema, drawn)
    for name, schema in vocabulary.offered.items():
        levels += _option_levels(f"horde.{name}", schema, drawn)
    for name, form in FORMS.items():
        scope = Scope.REFUSALS if form.only_in_refusals else Scope.ALL_ROWS
        levels.append(Level(name, True, scope, form.needs))
    levels.append(Level("models", True))
    for index, model in enumerate(models):  # The tested one too, since a job guard changes its id in other rows.
        levels.append(Level(OTHER_MODEL, model, Scope.REFUSALS, once=index >= _PAIRED_MODELS))
    return levels


def form_levels(forms: dict[str, FormValues], settings: Settings) -> list[Level]:
    """Return the levels of the manifest's `forms`, and the other senders. A header that the user sets is not varied."""
    levels = _sender_levels(settings)
    for name, form in forms.items():
        levels += [Level(name, value, Scope.REFUSALS, once=True) for value in form.once]
        levels += [Level(name, value, Scope.REFUSALS) for value in form.further]
        levels += [Level(name, value) for value in form.main]
    set_by_user = {HEADER + name.lower() for name in settings.headers}
    if f"{HEADER}authorization" in set_by_user:
        set_by_user.add("sender")
    return [level for level in levels if level.factor not in set_by_user]


def _field_levels(name: str, schema: Json, drawn: DrawnValues) -> list[Level]:
    needs, replacement = schema.get("x-needs", ""), schema.get("x-replaced-by", "")
    edges = drawn.edges[name]
    levels = [Level(name, value, Scope.REFUSALS, needs, replacement) for value in drawn.random[name]]
    if fits(schema, None):
        # The factors with the most values set the number of rows. So valid rows try null only for a field with few.
        is_in_free_rows = len(edges) < 2 and not replacement
        levels.append(Level(name, None, Scope.FREE_ROWS if is_in_free_rows else Scope.REFUSALS, excludes=replacement))
    if replacement:  # The base request has this field. It is omitted once alone, and once beside its replacement.
        levels += [Level(name, OMIT, Scope.REFUSALS, excludes=replacement), Level(name, OMIT, needs=replacement)]
    return levels + [Level(name, value, needs=needs, excludes=replacement) for value in edges]


def _option_levels(name: str, schema: Json, drawn: DrawnValues) -> list[Level]:
    """An option is never null, since the ADR is silent on that."""
    edges = drawn.edges[name]
    if name in WORKER_LISTS:
        edges = edges[:1]  # The ids are picked for each row.
    levels = [Level(name, value, Scope.REFUSALS) for value in drawn.random[name]]
    levels += [Level(name, value, Scope.FREE_ROWS) for value in edges if value == schema.get("default")]
    return levels + [Level(name, value) for value in edges if value != schema.get("default")]


def _sender_levels(settings: Settings) -> list[Level]:
    levels = []
    if settings.key != ANONYMOUS_KEY:
        levels.append(Level("sender", ANONYMOUS_KEY, Scope.REFUSALS))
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
        elif name == "models":
            body = without(body, "model") | {"models": [body["model"]]}
        elif name == OTHER_MODEL:
            body = with_model(body, value)
        elif name not in FORMS and not is_http_part(name):
            body = without(body, name) if value == OMIT else body | {name: value}
    for name, form in FORMS.items():
        if name in values:
            body = body | {"messages": form.add(messages_of(body))}
    if options:
        body = body | {"horde": options | horde_of(body)}
    # Clients add their extra fields last, where a firewall that reads only the start of a body misses them.
    return without(body, "horde") | {"horde": body["horde"]} if "horde" in body else body
