"""A valid chat request, and what it asks of a worker."""

from dataclasses import dataclass

from .refusal import Json

GUARANTEES = {"prompt_overflow_refused", "tool_choice_enforced", "structured_output_enforced"}
FEATURES = {
    *("seed", "reasoning_effort", "frequency_penalty", "presence_penalty", "vision"),
    *("tools", "json_object", "json_schema", "tools_with_response_format"),
}


def parts(message: Json) -> list[Json]:
    content = message.get("content")
    return content if isinstance(content, list) else [{"type": "text", "text": content or ""}]


def text(message: Json) -> str:
    """Its words, and the names and arguments of its calls."""
    calls = [call["function"] for call in message.get("tool_calls") or ()]
    words = [part.get("text") or "" for part in parts(message)]
    return "".join([*words, *(f"{call['name']}{call['arguments']}" for call in calls)])


def images(messages: list[Json]) -> dict[str, str]:
    """Each image's URL, by its path in the request."""
    return {
        f"messages[{i}].content[{j}].image_url.url": part["image_url"]["url"]
        for i, message in enumerate(messages)
        for j, part in enumerate(parts(message))
        if part.get("image_url")
    }


@dataclass
class Chat:
    body: Json  # Without the keys that were null.
    models: list[str]
    options: Json  # Every option, stated or not.

    @property
    def max_tokens(self) -> int:
        return int(self.body.get("max_tokens") or self.body.get("max_completion_tokens") or 512)

    @property
    def tools(self) -> list[Json]:
        """What the worker is offered."""
        tools, choice = self.body.get("tools", []), self.body.get("tool_choice")
        if isinstance(choice, dict):
            return [tool for tool in tools if tool["function"]["name"] == choice["function"]["name"]]
        return [] if choice == "none" else tools

    @property
    def must_call(self) -> bool:
        return self.body.get("tool_choice") not in (None, "auto", "none")

    @property
    def format(self) -> str | None:
        kind = self.body.get("response_format", {}).get("type")
        return None if kind == "text" else kind

    @property
    def strict_schema(self) -> Json | None:
        wanted = self.body.get("response_format", {}).get("json_schema") or {}
        return wanted.get("schema") if wanted.get("strict") else None

    @property
    def strict(self) -> bool:
        return bool(self.options["conformance"] == "strict")

    @property
    def features(self) -> set[str]:
        """What a worker must declare to take it."""
        body, messages = self.body, self.body["messages"]
        strict_tool = any(tool["function"].get("strict") for tool in self.tools)
        needs = {
            "seed": "seed" in body,
            "reasoning_effort": "reasoning_effort" in body,
            "frequency_penalty": body.get("frequency_penalty"),
            "presence_penalty": body.get("presence_penalty"),
            "vision": images(messages),
            "tools": self.tools or any(message.get("tool_calls") for message in messages),
            str(self.format): self.format,
            "tools_with_response_format": self.tools and self.format,
            "prompt_overflow_refused": self.strict,
            "tool_choice_enforced": self.strict and self.must_call,
            "structured_output_enforced": self.strict and (self.strict_schema is not None or strict_tool),
        }
        return {name for name, needed in needs.items() if needed}
