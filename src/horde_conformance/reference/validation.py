"""Reading a chat body, in upstream's order: JSON, unknown keys, values, then the rules across fields."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

from pydantic import ValidationError

from .chat import Chat
from .refusal import Json, Refusal, bad_request, unsupported
from .rules import RULES
from .schema import DEFAULTS, NATIVE_ONLY, NO_OPS, ChatRequest, Message

_ROLES = ("system", "developer", "user", "assistant", "tool")


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _objects(value: Any) -> Iterator[tuple[int, Json]]:
    return ((i, item) for i, item in enumerate(value if isinstance(value, list) else ()) if isinstance(item, dict))


class Validator:
    """The vocabulary that both routes share."""

    def read(self, raw: bytes) -> Chat:
        body = self.parse(raw)
        for problem in self.problems(body):
            if self.objects_to(problem, body):
                raise problem
        stated = self._resolved(body)
        return Chat(stated, stated.get("models") or [stated.get("model", "")], stated["horde"])

    def parse(self, raw: bytes) -> Json:
        try:
            body = json.loads(raw, parse_constant=_no_constant)
            json.dumps(body, ensure_ascii=False).encode()  # Fails on a lone surrogate.
        except (ValueError, RecursionError):
            raise bad_request(None, "The body is not valid JSON.") from None
        if not isinstance(body, dict):
            raise bad_request(None, "The body must be an object.")
        return body

    def objects_to(self, problem: Refusal, body: Json) -> bool:
        return True

    def problems(self, body: Json) -> Iterator[Refusal]:
        yield from self.unknown_keys(body)
        yield from self.wrong_values(body)
        stated = self._resolved(body)
        for rule in RULES:
            yield from rule(stated)

    def unknown_keys(self, body: Json) -> Iterator[Refusal]:
        for key, value in body.items():
            idle = any(value == each and type(value) is type(each) for each in NO_OPS.get(key, ()))
            if key not in ChatRequest.model_fields and not idle:
                yield unsupported(key)
        for i, message in _objects(body.get("messages")):
            if message.get("role") not in _ROLES:
                yield unsupported(f"messages[{i}].role")
            for j, part in _objects(message.get("content")):
                if part.get("type") != "text" and (part.get("type"), message.get("role")) != ("image_url", "user"):
                    yield unsupported(f"messages[{i}].content[{j}].type={part.get('type')}")
        for key, value in body["horde"].items() if isinstance(body.get("horde"), dict) else ():
            if not self.admits(key, value, body):
                yield unsupported(f"horde.{key}")

    def admits(self, key: str, value: object, body: Json) -> bool:
        return key in DEFAULTS

    def wrong_values(self, body: Json) -> Iterator[Refusal]:
        try:
            ChatRequest.model_validate(body)
        except ValidationError as failure:
            for error in failure.errors(include_input=False):
                path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])[1:]
                code = error["type"] if error["type"][0].isupper() else "BadRequest"
                if not (error["type"] == "extra_forbidden" and error["loc"][0] == "horde"):  # `admits` has its say.
                    yield Refusal(400, code, path, f"{path}: {error['msg']}.")

    def defaults(self) -> Json:
        return DEFAULTS

    def _resolved(self, body: Json) -> Json:
        stated = {key: value for key, value in body.items() if value is not None}
        return stated | {"horde": self.defaults() | stated.get("horde", {})}


class NativeValidator(Validator):
    """The native route takes the whole vocabulary, and is stricter about the rest."""

    def wrong_values(self, body: Json) -> Iterator[Refusal]:
        yield from super().wrong_values(body)
        if body.get("horde", {}) is None:
            yield bad_request("horde", "horde must be an object.")
        for index, message in _objects(body.get("messages")):
            for key in message.keys() - {"name", *Message.model_fields}:
                yield bad_request(f"messages[{index}].{key}", "A message has no such key.")

    def problems(self, body: Json) -> Iterator[Refusal]:
        for problem in super().problems(body):
            yield replace(problem, code="BadRequest") if str(problem.param).startswith("models") else problem


class FrontValidator(Validator):
    """The front withholds the native keys."""

    def admits(self, key: str, value: object, body: Json) -> bool:
        return super().admits(key, value, body) and key not in NATIVE_ONLY
