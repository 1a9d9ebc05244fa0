"""A valid chat request, and what it asks of a worker."""

from dataclasses import dataclass, field, replace

from .refusal import Json

# What a worker may declare. A request needs the features that it uses, and a strict one needs guarantees too.
GUARANTEES = {"prompt_overflow_refused", "tool_choice_enforced", "structured_output_enforced"}
FEATURES = {
    "seed",
    "reasoning_effort",
    "frequency_penalty",
    "presence_penalty",
    "vision",
    "tools",
    "json_object",
    "json_schema",
    "tools_with_response_format",
}


def parts(message: Json) -> list[Json]:
    """Return a message's content as a list of parts, even if it is plain text or missing."""
    content = message.get("content")
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content or ""}]


def text(message: Json) -> str:
    """Return a message's text, followed by the names and arguments of its tool calls."""
    pieces = [part.get("text") or "" for part in parts(message)]
    for call in message.get("tool_calls") or ():
        function = call["function"]
        pieces.append(f"{function['name']}{function['arguments']}")
    return "".join(pieces)


def images(messages: list[Json]) -> dict[str, str]:
    """Return each image's URL, keyed by its path in the request."""
    urls = {}
    for message_index, message in enumerate(messages):
        for part_index, part in enumerate(parts(message)):
            if part.get("image_url"):
                path = f"messages[{message_index}].content[{part_index}].image_url.url"
                urls[path] = part["image_url"]["url"]
    return urls


@dataclass
class Chat:
    """A chat request that has passed validation."""

    body: Json  # Without the keys that were null.
    models: list[str]
    options: Json  # The `horde` object, with the default of each option that it leaves out.
    raw: bytes = field(default=b"", compare=False, repr=False)  # The body as the client sent it. Only faults read it.

    def with_options(self, changes: Json) -> "Chat":
        """Return a copy in which these options have other values."""
        return replace(self, options=self.options | changes)

    @property
    def listed_workers(self) -> list[str]:
        """The worker ids in `only` or in `ignore`. A valid request has at most one of the two."""
        return self.options["only"] or self.options["ignore"] or []

    @property
    def max_tokens(self) -> int:
        return int(self.body.get("max_tokens") or self.body.get("max_completion_tokens") or 512)

    @property
    def tools(self) -> list[Json]:
        """The tools that the worker is offered: those that `tool_choice` leaves it."""
        tools: list[Json] = self.body.get("tools", [])
        choice = self.body.get("tool_choice")
        if choice == "none":
            return []
        if isinstance(choice, dict):
            return [tool for tool in tools if tool["function"]["name"] == choice["function"]["name"]]
        return tools

    @property
    def must_call(self) -> bool:
        """Whether `tool_choice` demands a tool call."""
        return self.body.get("tool_choice") not in (None, "auto", "none")

    @property
    def format(self) -> str | None:
        """The type of `response_format`, or None for plain text."""
        kind = self.body.get("response_format", {}).get("type")
        return None if kind == "text" else kind

    @property
    def strict_schema(self) -> Json | None:
        """The JSON schema that the reply must follow, if `response_format` marks one as strict."""
        json_schema = self.body.get("response_format", {}).get("json_schema") or {}
        return json_schema.get("schema") if json_schema.get("strict") else None

    @property
    def strict(self) -> bool:
        return bool(self.options["conformance"] == "strict")

    @property
    def include_usage(self) -> bool:
        """Whether a stream is to end with a chunk of token counts."""
        return bool(self.body.get("stream_options", {}).get("include_usage"))

    @property
    def features(self) -> set[str]:
        """The features and guarantees that a worker must declare to take this request."""
        return self._used_features() | self._needed_guarantees()

    def _used_features(self) -> set[str]:
        messages = self.body["messages"]
        used: set[str] = set()
        for name in ("seed", "reasoning_effort"):
            if name in self.body:
                used.add(name)
        for name in ("frequency_penalty", "presence_penalty"):
            if self.body.get(name):  # A penalty of 0 asks for nothing.
                used.add(name)
        if images(messages):
            used.add("vision")
        if self.tools or any(message.get("tool_calls") for message in messages):
            used.add("tools")
        if self.format:
            used.add(self.format)
        if self.tools and self.format:
            used.add("tools_with_response_format")
        return used

    def _needed_guarantees(self) -> set[str]:
        if not self.strict:
            return set()
        needed = {"prompt_overflow_refused"}
        if self.must_call:
            needed.add("tool_choice_enforced")
        if self.strict_schema is not None:
            needed.add("structured_output_enforced")
        return needed
