"""Ways to lose a rule that depend on who sends a request, on which route, or in which spelling."""

import json
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response

from ..backend import Backend
from ..chat import Chat
from ..front import Front
from ..overrides import Function, after, around, edited
from ..refusal import Json
from ..registry import ANONYMOUS, Registry
from ..schema import DEFAULTS
from ..validation import FrontValidator, NativeValidator
from .options import loses
from .registry import fault
from .traits import body_as_sent

# The sender


def _loses_options_of(is_affected: Callable[[str, Registry], bool]) -> type:
    """Return an override that serves a request with the default options if `is_affected(key, registry)` holds."""

    class LosesOptions(Front):
        async def serve(self, chat: Chat, key: str, request: Request) -> Response:
            if is_affected(key, self.backend.registry):
                chat = chat.with_options(DEFAULTS)
            return await super().serve(chat, key, request)

    return LosesOptions


def _is_untrusted_account(key: str, registry: Registry) -> bool:
    return key != ANONYMOUS and not registry.trusts(key)


def _without_unknown_options(raw: bytes) -> bytes:
    body = body_as_sent(raw)
    horde = body.get("horde")
    if not isinstance(horde, dict) or horde.keys() <= DEFAULTS.keys():
        return raw
    known_options = {key: value for key, value in horde.items() if key in DEFAULTS}
    return json.dumps(body | {"horde": known_options}).encode()


def _forgive_sdk_unknown_keys(original: Function, raw: bytes, request: Request) -> object:
    user_agent = request.headers.get("user-agent", "")
    if user_agent.startswith(("OpenAI/", "AsyncOpenAI/")):
        raw = _without_unknown_options(raw)
    return original(raw, request)


fault(
    "anonymous-options-lost",
    "trusted-workers",
    "loses every option of the anonymous user",
    _loses_options_of(lambda key, registry: key == ANONYMOUS),
)
fault(
    "untrusted-options-lost",
    "trusted-workers",
    "loses every option of an untrusted account",
    _loses_options_of(_is_untrusted_account),
)
fault(
    "unknown-key-from-sdk",
    "unknown-key",
    "ignores unknown keys if the User-Agent is an OpenAI SDK's",
    around(Front, "read", _forgive_sdk_unknown_keys),
)


# The route

fault(
    "native-trusted-dropped",
    "native-vocabulary",
    "loses trusted_workers on the native route alone",
    after(NativeValidator, "read", lambda chat, raw: chat.with_options({"trusted_workers": False})),
)


# The spelling


def _is_bridge_filter_after_messages(chat: Chat) -> bool:
    _before, _key, after_messages = chat.raw.partition(b'"messages"')
    return b'"validated_backends"' in after_messages


def _reads_as_false(option: str, spelling: object) -> type:
    """Return an override that takes this spelling of true for an option, and treats it as false."""

    def parse(body: Json, raw: bytes) -> object:
        horde = body.get("horde")
        value = horde.get(option) if isinstance(horde, dict) else None
        has_spelling = value == spelling and type(value) is type(spelling)  # Types count, since `1 == True`.
        if has_spelling:
            return edited(body, f"horde.{option}", value=False)
        return body

    return after(FrontValidator, "parse", parse)


def _check_ignored_ids_in_lower_case(original: Function, chat: Chat) -> object:
    ignored_ids = chat.options["ignore"] or []
    return original(chat.with_options({"ignore": [worker_id.lower() for worker_id in ignored_ids]}))


fault(
    "escaped-filter-missed",
    "trusted-workers",
    "looks for trusted_workers in the raw bytes, where a JSON escape hides it",
    loses("trusted_workers", when=lambda chat: b'"trusted_workers"' not in chat.raw),
)
fault(
    "early-filter-missed",
    "validated-backends",
    "looks for validated_backends only in the bytes after the messages",
    loses("validated_backends", when=lambda chat: not _is_bridge_filter_after_messages(chat)),
)
fault(
    "quoted-true-is-false",
    "trusted-workers",
    'takes trusted_workers: "true", and does not honour it',
    _reads_as_false("trusted_workers", spelling="true"),
)
fault(
    "one-is-false",
    "validated-backends",
    "takes validated_backends: 1, and does not honour it",
    _reads_as_false("validated_backends", spelling=1),
)
fault(
    "ignore-upper-case",
    "ignore-honoured",
    "takes an upper-case id in ignore, and matches no worker with it",
    around(Backend, "check_workers", _check_ignored_ids_in_lower_case),
)
