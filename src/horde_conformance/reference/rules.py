"""The rules that span several fields. Each takes a well-typed body, and yields what is wrong with it."""

import json
from collections.abc import Iterator

from .chat import images, text
from .refusal import Json, Refusal, bad_request, conflict, unsupported

MIB = 2**20


def _agreement(body: Json) -> Iterator[Refusal]:
    if len({body[key] for key in ("max_tokens", "max_completion_tokens") if key in body}) > 1:
        yield conflict("max_completion_tokens", "The two token limits differ.")
    if "stream_options" in body and not body.get("stream"):
        yield bad_request("stream_options", "stream_options needs stream: true.")
    wanted = body.get("response_format", {})
    if (wanted.get("type") == "json_schema") != bool(wanted.get("json_schema")):
        yield bad_request("response_format.json_schema", "json_schema goes with the type json_schema.")


def _messages(body: Json) -> Iterator[Refusal]:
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


def _models(body: Json) -> Iterator[Refusal]:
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


def _history(body: Json) -> Iterator[Refusal]:
    issued: list[str] = []
    unanswered: set[str] = set()
    for index, message in enumerate(body["messages"]):
        at, answered = f"messages[{index}]", message.get("tool_call_id")
        if message["role"] != "tool":
            if unanswered:
                yield unsupported(f"{at}.role", "comes before the tool calls are answered")
            issued = [call["id"] for call in message.get("tool_calls") or ()]
            unanswered = set(issued)
            if len(unanswered) < len(issued):
                yield unsupported(f"{at}.tool_calls", "has an id twice")
        elif issued and answered not in issued:
            yield unsupported(f"{at}.tool_call_id", "names no call")
        elif answered not in unanswered:
            yield unsupported(f"{at}.role", "answers no open call")
        unanswered -= {answered}
    if unanswered:
        yield unsupported("messages", "ends before the tool calls are answered")


def _tools(body: Json) -> Iterator[Refusal]:
    tools = body.get("tools", [])
    for key in ("tool_choice", "parallel_tool_calls"):
        if key in body and not tools:
            yield conflict(key, f"{key} needs tools.")
    together = [body[key] for key in ("tools", "tool_choice", "response_format") if key in body]
    if sum(len(json.dumps(each, separators=(",", ":"))) for each in together) > 256 * 1024:
        yield unsupported("tools", "is larger than 256 KiB")
    holders = {f"tools[{index}].function.parameters": tool["function"] for index, tool in enumerate(tools)}
    holders["response_format"] = body.get("response_format", {}).get("json_schema") or {}
    for at, holder in holders.items():
        for depth, schema in _schemas(holder.get("parameters") or holder.get("schema")):
            if depth > 10:
                yield unsupported(at, "is nested more than ten levels deep")
            if holder.get("strict") and schema.get("type") == "object" and not _is_closed(schema):
                yield unsupported(at, "is strict, so each object must be closed and require all its properties")


def _schemas(schema: object, depth: int = 0) -> Iterator[tuple[int, Json]]:
    if isinstance(schema, dict):
        yield depth, schema
        groups = [schema.get(key) for key in ("properties", "$defs", "anyOf")] + [[schema.get("items")]]
        for group in groups:
            for child in group.values() if isinstance(group, dict) else group if isinstance(group, list) else ():
                yield from _schemas(child, depth + 1)


def _is_closed(schema: Json) -> bool:
    properties, required = schema.get("properties", {}), schema.get("required", [])
    listed = isinstance(properties, dict) and isinstance(required, list) and all(p in required for p in properties)
    return listed and schema.get("additionalProperties") is False


def _images(body: Json) -> Iterator[Refusal]:
    urls, total = images(body["messages"]), 0
    if len(urls) > 20:
        yield Refusal(400, "TooManyExtraSourceImages", "messages", "A request takes at most 20 images.")
    for at, url in urls.items():
        total += (size := len(url.partition(",")[2]) * 3 // 4)
        if size > 5 * MIB or total > 25 * MIB:
            yield Refusal(400, "SourceImageSizeExceeded", at, "An image takes 5 MiB, and all together 25.")


def _guards(body: Json) -> Iterator[Refusal]:
    guarded = body["horde"]["openai_guards"] and body.get("response_format") == {"type": "json_object"}
    if guarded and not any("json" in text(message).lower() for message in body["messages"]):
        yield conflict("messages", "The json_object format needs the word 'json' in the messages.")


RULES = (_agreement, _messages, _models, _history, _tools, _images, _guards)
