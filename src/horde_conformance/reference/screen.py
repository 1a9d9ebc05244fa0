"""Validation of a chat body, in upstream's order: JSON, unknown keys, values, models, guards."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from .refusal import Json, bad_request, conflict, unsupported

_TOP_LEVEL = frozenset(
    {"model", "models", "messages", "max_tokens", "stream", "stream_options", "temperature", "top_p", "stop", "seed"}
    | {"response_format", "tools", "tool_choice", "user", "horde"}
)
_ROLES = ("system", "developer", "user", "assistant", "tool")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def _boolean(value: object) -> bool:
    return isinstance(value, bool)


def _count(value: object) -> bool:
    return value is None or (type(value) is int and value >= 1)


def _ids(value: object) -> bool:
    return value is None or (isinstance(value, list) and bool(value))


def _one_of(*choices: str) -> Callable[[object], bool]:
    return lambda value: value in choices


# Each option's test and default, in the order of validation.
OPTIONS: dict[str, tuple[Callable[[object], bool], object]] = {
    "only": (_ids, None),
    "ignore": (_ids, None),
    "trusted_workers": (_boolean, False),
    "validated_backends": (_boolean, False),
    "slow_workers": (_boolean, True),
    "max_context_length": (_count, None),
    "context_fit": (_one_of("grow", "reject", "truncate_oldest"), "truncate_oldest"),
    "conformance": (_one_of("strict", "best_effort"), "strict"),
    "openai_guards": (_boolean, False),
    "availability_mode": (_one_of("wait", "fail_fast"), "wait"),
    "max_kudos": (_count, None),
    "include_reasoning": (_boolean, True),
    "dry_run": (_boolean, False),
    "operation_key": (lambda value: value is None or bool(_UUID.fullmatch(str(value))), None),
}
NATIVE_ONLY = ("dry_run", "operation_key")


@dataclass
class Chat:
    """A valid request, with every option resolved."""

    body: Json
    models: list[str]
    options: Json

    @property
    def max_tokens(self) -> int:
        return int(self.body.get("max_tokens") or 64)


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)


class Screen:
    """The vocabulary that both routes share."""

    def read(self, raw: bytes) -> Chat:
        body = self.parse(raw)
        self.check_keys(body)
        self.check_sampling(body)
        options = self.options(body)
        self.check_lists(options)
        chat = Chat(body, self.models(body), options)
        self.check_guards(chat)
        return chat

    def parse(self, raw: bytes) -> Json:
        try:
            body = json.loads(raw, parse_constant=_no_constant)
            json.dumps(body, ensure_ascii=False).encode()  # Fails on a lone surrogate.
        except (ValueError, RecursionError):
            raise bad_request(None, "The body is not valid JSON.") from None
        if not isinstance(body, dict):
            raise bad_request(None, "The body must be an object.")
        return body

    def check_keys(self, body: Json) -> None:
        for key in body:
            if key not in _TOP_LEVEL:
                raise unsupported(key)
        if isinstance(body.get("messages"), list):
            for index, message in enumerate(body["messages"]):
                if isinstance(message, dict) and message.get("role") not in _ROLES:
                    raise unsupported(f"messages[{index}].role")
        if isinstance(body.get("horde"), dict):
            for key, value in body["horde"].items():
                if not self.admits(key, value, body):
                    raise unsupported(f"horde.{key}")

    def admits(self, key: str, value: object, body: Json) -> bool:
        return key in OPTIONS

    def check_sampling(self, body: Json) -> None:
        messages = body.get("messages")
        if not (isinstance(messages, list) and messages and all(isinstance(each, dict) for each in messages)):
            raise bad_request("messages", "messages must be a list of at least one message.")
        if not _count(body.get("max_tokens")):
            raise bad_request("max_tokens", "max_tokens must be a positive integer.")
        if (body.get("max_tokens") or 16) < 16:
            raise unsupported("max_tokens", "must be at least 16")

    def options(self, body: Json) -> Json:
        horde = body.get("horde", {})
        if not isinstance(horde, dict):
            raise bad_request("horde", "horde must be an object.")
        for key in OPTIONS:
            if key in horde:
                self.check_value(key, horde[key])
        return {key: horde.get(key, self.default(key)) for key in OPTIONS}

    def default(self, key: str) -> object:
        return OPTIONS[key][1]

    def check_value(self, key: str, value: Any) -> None:
        if not OPTIONS[key][0](value):
            raise bad_request(f"horde.{key}", f"horde.{key} has an invalid value.")
        for index, item in enumerate(value if isinstance(value, list) else ()):
            if not isinstance(item, str):
                raise bad_request(f"horde.{key}[{index}]", "A worker id must be a string.")

    def check_lists(self, options: Json) -> None:
        if options["only"] is not None and options["ignore"] is not None:
            raise conflict("horde.ignore", "Give horde.only or horde.ignore, not both.")

    def models(self, body: Json) -> list[str]:
        model, models = body.get("model"), body.get("models")
        if models is None:
            if not (isinstance(model, str) and model):
                raise bad_request("model", "model must be a model id.")
            return [model]
        if model is not None:
            raise conflict("models", "Give model or models, not both.")
        if not (isinstance(models, list) and models):
            raise bad_request("models", "models must be a list of at least one model id.")
        if len(models) > 5:
            raise unsupported("models", "takes at most five entries")
        for index, name in enumerate(models):
            if name == "":
                raise unsupported(f"models[{index}]", "is empty")
            if not isinstance(name, str) or name in models[:index]:
                raise bad_request(f"models[{index}]", "The entries of models must be distinct model ids.")
        return models

    def check_guards(self, chat: Chat) -> None:
        wants_json = chat.body.get("response_format") == {"type": "json_object"}
        if chat.options["openai_guards"] and wants_json and "json" not in str(chat.body["messages"]).lower():
            raise conflict("messages", "The json_object format needs the word 'json' in the messages.")


class NativeScreen(Screen):
    """The native route takes the whole vocabulary."""


class FrontScreen(Screen):
    """The front withholds the native keys, and takes a null `horde`."""

    def admits(self, key: str, value: object, body: Json) -> bool:
        return super().admits(key, value, body) and key not in NATIVE_ONLY

    def options(self, body: Json) -> Json:
        return super().options({} if body.get("horde") is None else body)
