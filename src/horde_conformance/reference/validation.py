"""Reading a chat body, in upstream's order: JSON, unknown keys, values, then the rules across fields."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from .chat import Chat
from .refusal import Json, Refusal, bad_request, unsupported
from .rules import RULES
from .schema import DEFAULTS, NATIVE_ONLY, NO_OPS, ChatRequest, Message

_ROLES = ("system", "developer", "user", "assistant", "tool")


def _refuse_constant(name: str) -> NoReturn:
    """Refuse NaN and Infinity, which Python's parser takes although they are not JSON."""
    raise ValueError(name)


def _dicts_in(value: Any) -> Iterator[tuple[int, Json]]:
    """Yield the objects in a list, each with its index. Anything of another type is left for `wrong_values`."""
    if not isinstance(value, list):
        return
    for index, item in enumerate(value):
        if isinstance(item, dict):
            yield index, item


def _is_allowed_part(part: Json, message: Json) -> bool:
    if part.get("type") == "image_url":
        return message.get("role") == "user"
    return part.get("type") == "text"


def _unknown_roles_and_parts(body: Json) -> Iterator[Refusal]:
    for message_index, message in _dicts_in(body.get("messages")):
        path = f"messages[{message_index}]"
        if message.get("role") not in _ROLES:
            yield unsupported(f"{path}.role")
        for part_index, part in _dicts_in(message.get("content")):
            if not _is_allowed_part(part, message):
                yield unsupported(f"{path}.content[{part_index}].type={part.get('type')}")


def _as_refusal(error: ErrorDetails) -> Refusal:
    """Turn one of pydantic's errors into a 400 whose param is a path such as `messages[0].role`."""
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"]]
    path = "".join(steps).removeprefix(".")
    # The schema's own errors have a Horde code as their type. Pydantic's types are in lower case.
    has_horde_code = error["type"][0].isupper()
    code = error["type"] if has_horde_code else "BadRequest"
    return Refusal(400, code, path, f"{path}: {error['msg']}.")


class Validator:
    """The validation that the front and the native route share."""

    def read(self, raw: bytes) -> Chat:
        """Return the request in a raw body, or raise its first problem."""
        body = self.parse(raw)
        for problem in self.problems(body):
            if self.objects_to(problem, body):
                raise problem
        body = self._normalised(body)
        models = body.get("models") or [body.get("model", "")]
        return Chat(body, models, options=body["horde"], raw=raw)

    def parse(self, raw: bytes) -> Json:
        try:
            body = json.loads(raw, parse_constant=_refuse_constant)
            json.dumps(body, ensure_ascii=False).encode()  # Fails on a lone surrogate.
        except (ValueError, RecursionError):
            raise bad_request(None, "The body is not valid JSON.") from None
        if not isinstance(body, dict):
            raise bad_request(None, "The body must be an object.")
        return body

    def objects_to(self, problem: Refusal, body: Json) -> bool:
        """Return whether a problem leads to a refusal. Every one does, unless a fault overrides this."""
        return True

    def problems(self, body: Json) -> Iterator[Refusal]:
        """Yield what is wrong with a body, in the order of validation.

        The caller must stop at a wrong type, and not collect every problem: `RULES` assume that the types are right.
        """
        yield from self.unknown_keys(body)
        yield from self.wrong_values(body)
        normalised = self._normalised(body)
        for rule in RULES:
            yield from rule(normalised)

    def unknown_keys(self, body: Json) -> Iterator[Refusal]:
        """Yield a refusal for each unknown parameter, role, type of part, and key of the `horde` object."""
        for key, value in body.items():
            if key not in ChatRequest.model_fields and not self.drops(key, value):
                yield unsupported(key)
        yield from _unknown_roles_and_parts(body)
        horde = body.get("horde")
        if isinstance(horde, dict):
            for key, value in horde.items():
                if not self.admits(key, value, body):
                    yield unsupported(f"horde.{key}")

    def drops(self, key: str, value: object) -> bool:
        """Return whether this route ignores a parameter that it does not support."""
        return False

    def admits(self, key: str, value: object, body: Json) -> bool:
        """Return whether this route takes a key of the `horde` object."""
        return key in DEFAULTS

    def wrong_values(self, body: Json) -> Iterator[Refusal]:
        """Yield a refusal for each value that the schema does not allow."""
        try:
            ChatRequest.model_validate(body)
        except ValidationError as failure:
            for error in failure.errors(include_input=False):
                is_unknown_option = error["type"] == "extra_forbidden" and error["loc"][0] == "horde"
                if not is_unknown_option:  # `admits` alone decides on those.
                    yield _as_refusal(error)

    def defaults(self) -> Json:
        return DEFAULTS

    def _normalised(self, body: Json) -> Json:
        """Return the body without its null keys, and with the default of each option that it leaves out."""
        normalised = {key: value for key, value in body.items() if value is not None}
        normalised["horde"] = self.defaults() | normalised.get("horde", {})
        return normalised


class NativeValidator(Validator):
    """The native route takes every key of `horde`, but refuses `horde: null` and a message's unknown keys."""

    def wrong_values(self, body: Json) -> Iterator[Refusal]:
        yield from super().wrong_values(body)
        if "horde" in body and body["horde"] is None:
            yield bad_request("horde", "horde must be an object.")
        for index, message in _dicts_in(body.get("messages")):
            for key in message.keys() - {"name", *Message.model_fields}:
                yield bad_request(f"messages[{index}].{key}", "A message has no such key.")

    def problems(self, body: Json) -> Iterator[Refusal]:
        """Yield the shared problems, but call any problem with `models` a plain bad request."""
        for problem in super().problems(body):
            if problem.param and problem.param.startswith("models"):
                yield replace(problem, code="BadRequest")
            else:
                yield problem


class FrontValidator(Validator):
    """The front refuses the keys of `horde` that only the native route takes."""

    def drops(self, key: str, value: object) -> bool:
        """Drop a value that asks for nothing. Types count, since `0 == False`."""
        return any(value == no_op and type(value) is type(no_op) for no_op in NO_OPS.get(key, ()))

    def admits(self, key: str, value: object, body: Json) -> bool:
        return super().admits(key, value, body) and key not in NATIVE_ONLY
