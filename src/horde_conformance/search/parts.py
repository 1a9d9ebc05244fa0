"""The parts of a request: each thing in which it differs from the base request, and that can be taken out by itself.

A part has the name of its factor, such as `seed`, `horde.max_kudos`, `messages.system` or `sender`.
"""

import json
from collections.abc import Collection
from dataclasses import replace

from ..cases.overlay import OMIT
from ..cases.steps import Step
from ..contract.bodies import Json, horde_of, models_of, without
from ..contract.endpoints import FRONT
from ..contract.vocabulary import request_fields
from .conversation import FORMS, messages_of

_WORDS = {
    "models": "a `models` list",
    "spelling": "another spelling of its JSON",
    "route": "gone to the native route",
}


def parts_of(step: Step, base: Json) -> Json:
    """Return the step's parts, each with its value. A part comes after the one that it needs."""
    parts = body_parts(step.body or {}, base)
    delivery = step.delivery
    unusual = {
        "sender": delivery.key,
        "headers": delivery.headers,
        "spelling": delivery.spelling,
        "route": step.endpoint is not FRONT,
    }
    parts |= {name: value for name, value in unusual.items() if value}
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
    delivery = step.delivery
    if "sender" in names:
        delivery = replace(delivery, key=None)
    if "headers" in names:
        delivery = replace(delivery, headers={})
    if "spelling" in names:
        delivery = replace(delivery, spelling=None)
    if "route" in names:
        step = replace(step, endpoint=FRONT, path=FRONT.chat_path)
    return replace(
        step,
        body=body_without(step.body or {}, names, base),
        controls=tuple(body_without(control, names, base) for control in step.controls),
        delivery=delivery,
    )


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
    """Return the entry of `models` that a case is most likely about: one with a colon, or any but the tested model."""
    others = [model for model in models_of(body) if model != base["model"]]
    with_colon = [model for model in others if ":" in str(model)]
    return [*with_colon, *others, base["model"]][0]


def in_words(name: str, value: object) -> str:
    """Return words that complete "when the request has ..."."""
    if name in FORMS:
        return FORMS[name].words
    if name in _WORDS:
        return _WORDS[name]
    if name == "headers" and isinstance(value, dict):
        return f"another {' or '.join(value)} header"
    if name == "sender":
        return "no key" if value == OMIT else "another key"
    if value == OMIT:
        return f"no `{name}`"
    if value is None or isinstance(value, bool):
        return f"`{name}: {json.dumps(value)}`"
    takes_no_article = name.startswith("horde") or name.endswith("s") or name in ("n", "metadata")
    return f"`{name}`" if takes_no_article else f"a `{name}`"
