"""The rules that span several fields. Each takes a well-typed body, and yields what is wrong with it."""

import json
from collections.abc import Iterator

from .chat import images, text
from .refusal import Json, Refusal, bad_request, conflict, unsupported

MIB = 2**20


def _fields_agree(body: Json) -> Iterator[Refusal]:
    """Check the fields that go in pairs: the two token limits, `stream` and its options, a format and its schema."""
    distinct_limits = {body[key] for key in ("max_tokens", "max_completion_tokens") if key in body}
    if len(distinct_limits) > 1:
        yield conflict("max_completion_tokens", "The two token limits differ.")
    if "stream_options" in body and not body.get("stream"):
        yield bad_request("stream_options", "stream_options needs stream: true.")
    response_format = body.get("response_format", {})
    needs_schema = response_format.get("type") == "json_schema"
    has_schema = bool(response_format.get("json_schema"))
    if needs_schema != has_schema:
        yield bad_request("response_format.json_schema", "json_schema goes with the type json_schema.")


def _messages_are_well_formed(body: Json) -> Iterator[Refusal]:
    for index, message in enumerate(body["messages"]):
        if message.get("content") is None and not message.get("tool_calls"):
            yield bad_request(f"messages[{index}].content", "Only a message with tool calls may lack content.")
        if message.get("tool_calls") and message["role"] != "assistant":
            yield unsupported(f"messages[{index}].tool_calls", "belongs to an assistant message")
        if message["role"] == "tool" and not message.get("tool_call_id"):
            yield bad_request(f"messages[{index}].tool_call_id", "A tool message names its call.")
    if len(body["messages"]) > 1024:
        yield unsupported("messages", "takes at most 1,024 messages")
    if sum(len(text(message).encode()) for message in body["messages"]) > MIB:
        yield unsupported("messages", "takes at most 1 MiB of text")


def _models_are_named_once(body: Json) -> Iterator[Refusal]:
    models = body.get("models", [])
    if "model" in body and models:
        yield conflict("models", "Give model or models, not both.")
    if "model" not in body and "models" not in body:
        yield bad_request("model", "Give model or models.")
    if len(models) > 5:
        yield unsupported("models", "takes at most five entries")
    for index, name in enumerate(models[:5]):
        if name in models[:index]:
            yield bad_request(f"models[{index}]", "The entries of models must be distinct.")


def _tool_calls_are_answered(body: Json) -> Iterator[Refusal]:
    """Require that the tool messages after a message with tool calls answer each of those calls once."""
    call_ids: list[str] = []  # The calls of the latest message that is not a tool's. Most messages have none.
    unanswered: set[str] = set()  # Those of them that no tool message has answered yet.
    for index, message in enumerate(body["messages"]):
        path = f"messages[{index}]"
        answered_id = message.get("tool_call_id")
        if message["role"] == "tool":
            if call_ids and answered_id not in call_ids:
                yield unsupported(f"{path}.tool_call_id", "names no call")
            elif answered_id not in unanswered:  # There were no calls, or this one has its answer already.
                yield unsupported(f"{path}.role", "answers no open call")
            unanswered.discard(answered_id)
        else:
            if unanswered:
                yield unsupported(f"{path}.role", "comes before the tool calls are answered")
            call_ids = [call["id"] for call in message.get("tool_calls") or ()]
            unanswered = set(call_ids)
            if len(unanswered) < len(call_ids):
                yield unsupported(f"{path}.tool_calls", "has an id twice")
    if unanswered:
        yield unsupported("messages", "ends before the tool calls are answered")


def _tool_options_have_tools(body: Json) -> Iterator[Refusal]:
    for key in ("tool_choice", "parallel_tool_calls"):
        if key in body and not body.get("tools"):
            yield conflict(key, f"{key} needs tools.")


def _tools_are_within_size(body: Json) -> Iterator[Refusal]:
    """Limit the tools, the choice and the format together, as compact JSON."""
    size = 0
    for key in ("tools", "tool_choice", "response_format"):
        if key in body:
            size += len(json.dumps(body[key], separators=(",", ":")))
    if size > 256 * 1024:
        yield unsupported("tools", "is larger than 256 KiB")


def _schemas_are_supported(body: Json) -> Iterator[Refusal]:
    for index, tool in enumerate(body.get("tools", [])):
        yield from _schema_problems(f"tools[{index}].function.parameters", tool["function"])
    json_schema = body.get("response_format", {}).get("json_schema") or {}
    yield from _schema_problems("response_format", json_schema)


def _schema_problems(path: str, definition: Json) -> Iterator[Refusal]:
    """Yield what is wrong with the schema in a tool's `function`, or in a format's `json_schema`."""
    root = definition.get("parameters") or definition.get("schema")
    for depth, schema in _walk_schema(root):
        if depth > 10:
            yield unsupported(path, "is nested more than ten levels deep")
        if definition.get("strict") and schema.get("type") == "object" and not _is_closed(schema):
            yield unsupported(path, "is strict, so each object must be closed and require all its properties")


def _walk_schema(schema: object, depth: int = 0) -> Iterator[tuple[int, Json]]:
    """Yield a schema and every schema nested in it, each with its depth."""
    if not isinstance(schema, dict):
        return
    yield depth, schema
    children: list[object] = []
    for key in ("properties", "$defs", "anyOf"):
        group = schema.get(key)
        if isinstance(group, dict):
            children.extend(group.values())
        elif isinstance(group, list):
            children.extend(group)
    children.append(schema.get("items"))
    for child in children:
        yield from _walk_schema(child, depth + 1)


def _is_closed(schema: Json) -> bool:
    """Return whether an object's schema requires all of its properties, and allows no others."""
    properties = schema.get("properties", {})
    required = schema.get("required", [])
    if not isinstance(properties, dict) or not isinstance(required, list):
        return False
    all_required = all(name in required for name in properties)
    return all_required and schema.get("additionalProperties") is False


def _images_are_within_limits(body: Json) -> Iterator[Refusal]:
    urls = images(body["messages"])
    if len(urls) > 20:
        yield Refusal(400, "TooManyExtraSourceImages", "messages", "A request takes at most 20 images.")
    total_size = 0
    for path, url in urls.items():
        base64_data = url.partition(",")[2]
        size = len(base64_data) * 3 // 4
        total_size += size
        if size > 5 * MIB or total_size > 25 * MIB:
            yield Refusal(400, "SourceImageSizeExceeded", path, "An image takes 5 MiB, and all together 25.")


def json_is_asked_for(body: Json) -> Iterator[Refusal]:
    """With `openai_guards`, apply OpenAI's rule that the messages of a json_object request mention JSON."""
    if not body["horde"]["openai_guards"] or body.get("response_format") != {"type": "json_object"}:
        return
    if not any("json" in text(message).lower() for message in body["messages"]):
        yield conflict("messages", "The json_object format needs the word 'json' in the messages.")


# The order matters: a client is told of the first problem alone.
RULES = (
    _fields_agree,
    _messages_are_well_formed,
    _models_are_named_once,
    _tool_calls_are_answered,
    _tool_options_have_tools,
    _tools_are_within_size,
    _schemas_are_supported,
    _images_are_within_limits,
    json_is_asked_for,
)
