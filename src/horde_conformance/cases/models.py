"""What a case file may say. The JSON Schema for editors is generated from these models."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..text import unknown

Json = dict[str, Any]
Scalar = str | int | float | bool | None
Outcome = Literal["refused", "accepted", "served", "unserved", "any"]
Route = Literal["front", "native"]
Generator = Literal[
    "valid-options",
    "unknown-keys",
    "both-lists",
    "colon-ids",
    "dry-run",
    "operation-key",
    "unknown-choices",
    "wrong-types",
]
_OUTCOMES = get_args(Outcome)


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, use_attribute_docstrings=True)


class Check(Strict):
    """What a value must satisfy. A bare value stands for `is`."""

    is_: Any = Field(None, alias="is")
    not_: Any = Field(None, alias="not")
    in_: list[Any] | str | None = Field(None, alias="in")
    not_in: list[Any] | str | None = None
    present: bool | None = None
    """Present means neither missing, null nor empty text."""
    type: Literal["string", "number", "boolean", "array", "object"] | None = None
    at_least: float | None = None
    has: Any = None
    """Some item of the list is this value, or, for a mapping, has these keys and values."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("this check is empty, so it could not fail")
        return self


def _as_check(value: Any) -> Any:
    return value if isinstance(value, dict) else {"is": value}


Checks = dict[str, Annotated[Check, BeforeValidator(_as_check, json_schema_input_type=Check | Scalar | list[Any])]]


class Expectation(Strict):
    """An answer. A bare word stands for `outcome`."""

    outcome: Outcome | None = None
    status: int | None = Field(None, ge=100, le=599)
    code: Any = None
    param: Any = None
    reply: Checks = {}
    """Checks on the reply's JSON, by dotted path; `*` is every item of a list."""
    worker: Checks = {}
    """Checks on the worker that served the request."""
    within: float | None = Field(None, gt=0)
    """Seconds."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        stated = self.outcome or self.status or self.reply or self.worker or {"code", "param"} & self.model_fields_set
        if not stated:
            raise ValueError("this expectation names no answer, so it could not fail")
        if self.outcome in ("accepted", "any") and len(self.model_fields_set) > 1:
            raise ValueError(f"{self.outcome!r} stands alone: a stop answers such a request; use 'served' for a reply")
        return self


def _as_expectation(value: Any) -> Any:
    if isinstance(value, str) and value not in _OUTCOMES:
        raise ValueError(unknown("outcome", value, _OUTCOMES))
    return {"outcome": value} if isinstance(value, str) else value


Expected = Annotated[Expectation, BeforeValidator(_as_expectation, json_schema_input_type=Outcome | Expectation)]


class Premise(Strict):
    """What the reply must show for the rule to be observable."""

    any_of: list[Expected] = Field(min_length=1)
    otherwise: str
    """The reason for the skip."""


class WorkerQuery(Strict):
    """Binds a name to workers from the native worker list. The case is skipped if there are none."""

    where: Checks = {}
    """Only workers of the tested model match, unless `serves_model` is named."""
    count: Annotated[int, Field(ge=1)] | Literal["all", "none"] = 1
    """1 binds an id, a larger number or `all` a list; `none` demands that no worker matches."""
    at_least: int = Field(1, ge=1)
    """With `all`: the fewest that will do."""


class Step(Strict):
    """One request and its expectation."""

    send: Json = {}
    """Laid over the base request."""
    raw: str | None = None
    """The whole body as text, in place of `send`."""
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] = "POST"
    path: str | None = Field(None, pattern=r"^/[!-~]*$")
    """Below the front's or the native URL; the chat route by default."""
    controls: list[Json] | None = Field(None, min_length=1)
    """The same request without the fault; the base request by default."""
    stop: Literal["cap"] | None = None
    """Send with the kudos cap, which halts a request only after the backend's other checks."""
    given: Premise | None = None
    expect: Expected | None = None
    """What the ADR promises."""
    wire: Expected | None = None
    """Upstream's exact answer; a difference is a warning."""
    save: dict[str, str] = {}
    """Names for later steps, each with a dotted path into the reply."""


class ListedStep(Step):
    """A step in a case's `steps`."""

    unless: list[dict[str, WorkerQuery]] = []
    """Leave the step out where the pool fits one of these, each written like `workers`."""


class CaseSpec(Step):
    """A case as written, before variants and the matrix multiply it."""

    id: str = Field(json_schema_extra={"minLength": 1})
    clause: str
    title: str = ""
    """The rule as a sentence."""
    route: Route = "front"
    native_clause: str | None = None
    """Also run the case on the native route, counted under this clause."""
    needs: list[Literal["spend", "native"]] = []
    """Prerequisites beyond those that follow from the case itself."""
    workers: dict[str, WorkerQuery] = {}
    variants: Annotated[dict[str, Json], Field(min_length=1)] | None = None
    """Named overlays, each a case of its own."""
    matrix: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Values by dotted path; each combination is a case of its own."""
    steps: list[ListedStep] | None = Field(None, min_length=1)
    """Several requests in order, in place of the case's own."""
    generate: Generator | None = None
    """Requests drawn from the OpenAPI contract, in place of `send`."""

    @property
    def all_steps(self) -> Sequence[Step]:
        """A case without `steps` is its own one step."""
        return self.steps or [self]

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self.id.strip():
            raise ValueError("the id is empty")
        self._excludes("steps", set(Step.model_fields) | {"generate"})
        self._excludes("generate", set(CaseSpec.model_fields) - {"id", "clause", "title", "generate", "expect", "wire"})
        if self.steps and self.steps[0].unless:
            raise ValueError("the first step cannot have 'unless', or the case could send nothing")
        if any(step.unless and step.save for step in self.steps or ()):
            raise ValueError("'save' cannot stand beside 'unless'")
        for step in self.all_steps:
            if step.expect is None:
                raise ValueError("'expect' is missing")
            if step.expect.outcome == "any" and step.wire is None:
                raise ValueError("'expect: any' needs 'wire', or the case could not fail")
            has_body = step.send or step.stop or self.variants or self.matrix
            if has_body and (step.raw is not None or step.method in ("GET", "HEAD")):
                raise ValueError("'send', 'stop', 'variants' and 'matrix' need a JSON body: not 'raw', GET or HEAD")
        return self

    def _excludes(self, key: str, others: set[str]) -> None:
        if getattr(self, key) and (clash := sorted(others & self.model_fields_set)):
            raise ValueError(f"{clash[0]!r} cannot stand beside {key!r}")


class Clause(Strict):
    """One rule, in our words."""

    id: str
    title: str
    rule: str
    source: str = ""
    guarantee: bool = False
    """One of the rules that lead every report."""
    shows: Literal["refused", "accepted", "forwarded", "honoured"] | None = None
    """What a pass shows."""
    honours: list[str] = []
    """The options whose effect it shows."""
    if_through: str = ""
    """The likely cause, when a request that should be refused is not."""
    unobservable: str = ""
    """Why no case can check it from outside."""


class CaseFile(Strict):
    """A horde-conformance case file."""

    format: Literal[1] = 1
    anchors: Any = None
    """A place to define YAML anchors; otherwise ignored."""
    clauses: list[Clause] = []
    cases: list[CaseSpec] = Field(min_length=1)


class Catalogue(Strict):
    clauses: list[Clause]
