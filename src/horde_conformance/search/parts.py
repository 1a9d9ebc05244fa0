"""The parts of a request: each thing in which it differs from the base request, and that can be taken out by itself.

A part has the name of its factor, such as `seed`, `horde.max_kudos`, `messages.system` or `sender`.
"""

import json
from collections.abc import Collection
from dataclasses import replace

from ..cases.overlay import OMIT
from ..cases.steps import Step
from ..contract.bodies import Json, horde_of, models_of, with_model, without
from ..contract.endpoints import FRONT
from ..contract.vocabulary import OTHER_MODEL, request_fields
from .conversation import FORMS, messages_of
from .http_parts import http_part_in_words, http_parts, is_http_part, without_http_parts

_WORDS = {"models": "a `models` list", "route": "gone to the native route"}


def parts_of(step: Step, base: Json) -> Json:
    """Return the step's parts, each with its value. A part comes after the one that it needs."""
    parts = body_parts(step.body or {}, base) | http_parts(step)
    if step.other_model:
        parts[OTHER_MODEL] = step.other_model
    if step.endpoint is not FRONT:
        parts["route"] = True
    return dict(sorted(parts.items(), key=lambda part: bool(prerequisite_of(part[0]))))


def body_parts(body: Json, base: Json) -> Json:
    parts = {}
    for name in base | body:
        value = body.get(name, OMIT)
        has_parts_of_its_own = name in ("model", "messages") or (name == "horde" and horde_of(body))
        if not has_parts_of_its_own and repr(value) != repr(base.get(name, OMIT)):
            parts[name] = value
    parts |= {f"horde.{name}": value for name, value in horde_of(body).items()}
    messages = messages_of(body)
    parts |= {name: True for name, form in FORMS.items() if messages and form.remove(messages) != messages}
    return parts


def prerequisite_of(name: str) -> str:
    """Return the part without which this one is not valid, or "" if there is none."""
    if name in FORMS:
        return FORMS[name].needs
    return str(request_fields().get(name, {}).get("x-needs", ""))


def without_parts(step: Step, names: Collection[str], base: Json) -> Step:
    """Return the step without these parts, in its request and in its controls."""
    step = without_http_parts(step, names)
    if "route" in names:
        step = replace(step, endpoint=FRONT, path=FRONT.chat_path)
    bodies = [body_without(body, names, base) for body in (step.body or {}, *step.controls)]
    if OTHER_MODEL in names:
        step = replace(step, other_model="")
        bodies = [with_model(body, base["model"]) for body in bodies]
    return replace(step, body=bodies[0], controls=tuple(bodies[1:]))


def body_without(body: Json, names: Collection[str], base: Json) -> Json:
    for name in reversed(body_parts(body, base)):
        if name in names:
            body = _without_part(body, name, base)
    return body


def _without_part(body: Json, name: str, base: Json) -> Json:
    if name in FORMS:
        return body | {"messages": FORMS[name].remove(messages_of(body))}
    if name.startswith("horde."):
        options = without(horde_of(body), name.removeprefix("horde."))
        return body | {"horde": options} if options else without(body, "horde")
    if name == "models":
        return {"model": _model_to_keep(body, base)} | without(body, "models")
    return body | {name: base[name]} if name in base else without(body, name)


def _model_to_keep(body: Json, base: Json) -> object:
    """Return the entry of `models` that stands for them all: one with a colon, the tested model, or else the first."""
    models = models_of(body) or [base["model"]]
    return min(models, key=lambda model: (":" not in str(model), model != base["model"]))


def in_words(name: str, value: object) -> str:
    """Return words that complete "when the request has ..."."""
    if name in FORMS:
        return FORMS[name].words
    if name in _WORDS:
        return _WORDS[name]
    if is_http_part(name):
        return http_part_in_words(name, value)
    if name == OTHER_MODEL:
        return f"the model `{value}`"
    if value == OMIT:
        return f"no `{name}`"
    if name == "horde" and value == {}:
        return "an empty `horde` object"
    is_choice_of_option = name.startswith("horde.") and isinstance(value, str) and value.isidentifier()
    if value is None or isinstance(value, bool) or is_choice_of_option:
        return f"`{name}: {json.dumps(value)}`"
    takes_no_article = name.startswith("horde") or name.endswith("s") or name in ("n", "metadata")
    return f"`{name}`" if takes_no_article else f"a `{name}`"
