"""A chat request as typed models. Fields stand in the order of validation.

The models only validate: the other parts read the body as it was sent. A model's name and docstring would show in the
front's OpenAPI document, so each model that is published there is described in a comment instead.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from .refusal import Json


def _supported(test: Callable[[Any], bool]) -> AfterValidator:
    """Return a validator that refuses a value which fails `test`, with the code UnsupportedChatParameter.

    Pydantic's own constraints, such as `Field(ge=1)`, give the code BadRequest.
    """

    def check(value: Any) -> Any:
        if not test(value):
            raise PydanticCustomError("UnsupportedChatParameter", "This value is not supported")
        return value

    return AfterValidator(check)


def _within(low: float, high: float) -> AfterValidator:
    return _supported(lambda value: low <= value <= high)


def _text_as(expand: Callable[[str], object]) -> BeforeValidator:
    """Return a validator for a field that takes a string as short for a longer form, which `expand` builds.

    A union of the two forms would put the names of its branches into an error's `param`.
    """
    return BeforeValidator(lambda value: expand(value) if isinstance(value, str) else value)


Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Uuid = Annotated[str, Field(pattern=r"(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]
Ids = Annotated[list[str], Field(min_length=1)]
Count = Annotated[int, Field(ge=1)]
Tokens = Annotated[int, _within(16, 16384)]
Penalty = Annotated[float, _within(-2, 2)]
Metadata = dict[Annotated[str, Field(max_length=64)], Annotated[str, Field(max_length=512)]]
ListedModel = Annotated[str, _supported(lambda name: name != "")]
Stops = Annotated[list[str], _text_as(lambda text: [text]), _supported(lambda stops: len(stops) <= 4)]


class Closed(BaseModel):
    """The base of the objects that refuse an unknown key."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Open(Closed):
    """The base of the objects that ignore an unknown key."""

    model_config = ConfigDict(extra="ignore")


# The `horde` object.
class Options(Closed):
    only: Ids | None = None
    ignore: Ids | None = None
    trusted_workers: bool = False
    validated_backends: bool = False
    slow_workers: bool = True
    max_context_length: Count | None = None
    context_fit: Literal["grow", "reject", "truncate_oldest"] = "truncate_oldest"
    conformance: Literal["strict", "best_effort"] = "strict"
    openai_guards: bool = False
    availability_mode: Literal["wait", "fail_fast"] = "wait"
    max_kudos: Count | None = None
    include_reasoning: bool = True
    dry_run: bool = False
    operation_key: Uuid | None = None

    @field_validator("ignore")
    @classmethod
    def _one_list(cls, ignore: list[str] | None, info: ValidationInfo) -> list[str] | None:
        if ignore and info.data.get("only"):
            raise PydanticCustomError("ChatRequestConflict", "Give horde.only or horde.ignore, not both")
        return ignore


class Image(Open):
    url: Annotated[str, Field(pattern=r"^(https?://|data:image/[a-z]+;base64,)")]
    detail: Literal["auto", "low", "high"] | None = None


# One part of a message's content. `Validator.unknown_keys` checks its type, and a message's role.
class Part(Open):
    type: str
    text: str | None = None
    image_url: Image | None = None


# The function that a tool call in the history names.
class Called(Open):
    name: Name
    arguments: str


class Call(Open):
    id: Annotated[str, Field(min_length=1, max_length=256)]
    type: Literal["function"]
    function: Called


class Message(Open):
    role: str
    # Any string is valid content, and nothing reads the parsed model, so an empty text part stands in for it.
    content: Annotated[list[Part], Field(min_length=1), _text_as(lambda text: [{"type": "text"}])] | None = None
    tool_calls: Annotated[list[Call], Field(max_length=128)] | None = None
    tool_call_id: str | None = None


# The function that a tool offers.
class Function(Open):
    name: Name
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class Tool(Open):
    type: Literal["function"]
    function: Function


# The `json_schema` of a response format.
class Schema(Closed):
    name: Name
    schema_: Json = Field(alias="schema")
    description: str | None = None
    strict: bool | None = None


class Format(Closed):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: Schema | None = None


class StreamOptions(Closed):
    include_usage: bool | None = None


def _keyword_as_tool(word: str) -> object:
    """Give a keyword of `tool_choice` the shape of a tool, so that it validates. Any other string is left to fail."""
    if word in ("none", "auto", "required"):
        return {"type": "function", "function": {"name": word}}
    return word


class ChatRequest(Open):
    model: Annotated[str, Field(min_length=1)] | None = None
    models: Annotated[list[ListedModel], Field(min_length=1)] | None = None
    messages: Annotated[list[Message], Field(min_length=1)]
    max_tokens: Tokens | None = None
    max_completion_tokens: Tokens | None = None
    temperature: Annotated[float, _within(0, 2)] | None = None
    top_p: Annotated[float, _within(0, 1)] | None = None
    frequency_penalty: Penalty | None = None
    presence_penalty: Penalty | None = None
    n: Annotated[int, _within(1, 1)] | None = None
    stop: Stops | None = None
    seed: int | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = None
    tools: Annotated[list[Tool], _supported(lambda tools: len(tools) <= 128)] | None = None
    tool_choice: Annotated[Tool, _text_as(_keyword_as_tool)] | None = None
    parallel_tool_calls: bool | None = None
    response_format: Format | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: Annotated[str, Field(max_length=256)] | None = None
    metadata: Annotated[Metadata, Field(max_length=16)] | None = None
    horde: Options | None = None


# Unsupported keys that are accepted all the same if they have one of these values, which ask for nothing.
NO_OPS: dict[str, tuple[object, ...]] = {
    "logprobs": (False, None),
    "top_logprobs": (0, None),
    "store": (False,),
    "service_tier": ("auto", "default"),
}
DEFAULTS: Json = Options().model_dump()  # Every key of the `horde` object, with its default.
NATIVE_ONLY = ("dry_run", "operation_key")
