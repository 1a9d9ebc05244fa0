"""What a case file may say.

The JSON Schema for editors is generated from these models, and their docstrings are its descriptions.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ..contract.bodies import Json
from ..contract.calls import Spelling
from ..contract.endpoints import ROUTES
from ..contract.options import options_with
from ..support.text import unknown
from .field_types import (
    Codes,
    Copies,
    HeaderName,
    HeaderValueOrVariable,
    KeyOrVariable,
    Padding,
    Statuses,
    UrlPath,
    as_list,
)
from .operators import OPERATORS, JsonPath
from .values import Location, is_directive

OutcomeWord = Literal["refused", "accepted", "served", "unserved", "any"]
# "spare-jobs" has no flag. On volunteers, such a case gets only what the others leave of --max-jobs.
# Nor has "unexplored". Such a case is skipped if exploring with own workers finds that its clause holds.
Need = Literal["native", "spend", "own-workers", "heavy", "spare-jobs", "unexplored"]
Shows = Literal["refused", "accepted", "forwarded", "honoured", "default"]
Generator = Literal[
    "valid-options",
    "unknown-keys",
    "both-lists",
    "colon-ids",
    "dry-run",
    "operation-key",
    "unknown-choices",
    "wrong-types",
    "valid-parameters",
    "invalid-parameters",
]

# The parts of an observation that a check can name, with what it takes to see each.
OBSERVED: dict[str, Need | None] = {
    "request": None,
    "status": None,
    "headers": None,
    "text": None,
    "reply": None,
    "code": None,
    "meaning": None,
    "param": None,
    "reasoning": None,
    "seconds": None,
    "waited": "spend",
    "events": None,
    "comments": None,
    "stream": None,
    "worker": "native",
    "job": "own-workers",
    "jobs": "own-workers",
    "passed_over": "own-workers",
    "progress": "own-workers",
    "submits": "own-workers",
    "breaches": "own-workers",
}

_STRICT = ConfigDict(extra="forbid", strict=True, defer_build=True)

# These types are built from tables, which a type checker cannot follow.
if TYPE_CHECKING:
    Check = Json
    Route = str
    ShownByJob = str
else:
    Route = Literal[tuple(ROUTES)]
    ShownByJob = Literal[options_with("workers", "payload")]  # Cases that explore these options share their jobs.
    _OPERAND_TYPES = {name: operator.operand for name, operator in OPERATORS.items()}
    Check = with_config(_STRICT)(TypedDict("Check", _OPERAND_TYPES, total=False))


def _key(default: Any, description: str, **limits: Any) -> Any:
    """Return the field for an optional key. A default that is a mapping or a list must be empty."""
    if isinstance(default, dict | list):  # A factory is quicker: pydantic would deep-copy the default for each case.
        return Field(default_factory=type(default), description=description, **limits)
    return Field(default, description=description, **limits)


def _as_check(value: Any) -> Any:
    """Return a check as a mapping of operators. A bare value, or a directive, is short for `{is: value}`."""
    if value == {}:
        raise ValueError("this check is empty, so it could not fail")
    if isinstance(value, dict) and not is_directive(value):
        return value
    return {"is": value}


def _as_expectation(value: Any) -> Any:
    """Return an expectation as a mapping. A bare word is short for `{outcome: word}`."""
    if isinstance(value, str) and value not in get_args(OutcomeWord):
        raise ValueError(unknown("outcome", value, get_args(OutcomeWord)))
    is_list_of_numbers = isinstance(value, list) and value and all(type(item) is int for item in value)
    if type(value) is int or is_list_of_numbers:
        raise ValueError(f"write a status as {{status: {value}}}")
    if isinstance(value, dict):
        _refuse_parts_outside_observed(value)
    return {"outcome": value} if isinstance(value, str) else value


def _refuse_parts_outside_observed(expectation: Json) -> None:
    for key in expectation:
        if key in OBSERVED and key not in Expectation.model_fields:
            raise ValueError(f"{key!r} is checked under 'observed', as in observed: {{{key}: ...}}")


_BareValue = str | int | float | bool | list[Any] | dict[Literal["$at"], str] | None
Checks = dict[JsonPath, Annotated[Check, BeforeValidator(_as_check, json_schema_input_type=Check | _BareValue)]]


class Strict(BaseModel):
    """A frozen model that refuses unknown keys and converts no value."""

    model_config = _STRICT | ConfigDict(frozen=True)


class Expectation(Strict):
    """An answer. A bare word stands for `outcome`."""

    outcome: OutcomeWord | None = None
    status: Statuses | None = _key(None, "An HTTP status, or a list of which any will do.")
    code: Codes = _key(None, "An error code, or a list of which any will do.")
    param: Any = None
    within: float | None = _key(None, "Seconds.", gt=0)
    reply: Checks = _key({}, "Checks on the reply's JSON, by dotted path; `*` is every item of a list.")
    headers: Checks = _key({}, "Checks on the response headers.")
    events: Checks = _key({}, "Checks on a stream's data events, by index.")
    worker: Checks = _key({}, "Checks on the worker that served the request.")
    job: Checks = _key({}, "Checks on the payload that an own worker was handed.")
    observed: Checks = _key({}, "Checks on any part of the observation, such as `jobs`, `text` or `comments`.")


def _check_expectation(expectation: Expectation) -> Expectation:
    """Return the expectation. Raise ValueError if it demands nothing, or more than its outcome can show."""
    stated = set()
    for name in expectation.model_fields_set:
        null_is_a_demand = name in ("code", "param")
        if null_is_a_demand or getattr(expectation, name):
            stated.add(name)
    if stated <= {"within"}:
        raise ValueError("this expectation names no answer, so it could not fail")
    if expectation.outcome in ("accepted", "any") and stated != {"outcome"}:
        raise ValueError(
            f"{expectation.outcome!r} stands alone: a job guard answers such a request; use 'served' for a reply"
        )
    return expectation


ExpectationOrWord = Annotated[
    Expectation,
    BeforeValidator(_as_expectation, json_schema_input_type=OutcomeWord | Expectation),
    AfterValidator(_check_expectation),
]


class Premise(Strict):
    """What the answer must show for the rule to be observable."""

    any_of: list[ExpectationOrWord] = Field(min_length=1)
    otherwise: str = Field(description="The reason for the skip.")


class Declaration(Strict):
    """What own workers declare for one case, in place of every feature and their usual limits."""

    lacks: list[str] = _key([], "Features and guarantees to leave out.")
    limits: dict[str, float] = _key({}, "Laid over `chat_limits`.")


class WorkerQuery(Strict):
    """Binds a name to workers. The case is skipped if there are none."""

    where: Checks = _key({}, "Only workers of the tested model match, unless `serves_model` is named.")
    count: Annotated[int, Field(ge=1)] | Literal["all", "none"] = _key(
        1, "1 binds an id, a larger number or `all` a list; `none` demands that no worker matches."
    )
    at_least: int = _key(1, "With `all`: the fewest that will do.", ge=1)
    at_most: int | None = _key(None, "With `all`: the most that will do.", ge=1)
    declares: Declaration | None = None


WorkerQueries = dict[str, WorkerQuery]
# A file may give a pool's name here. The loader replaces it before validation, so only the JSON Schema allows text.
_PoolOrName = Annotated[WorkerQueries, BeforeValidator(lambda pool: pool, json_schema_input_type=WorkerQueries | str)]


class Way(Strict):
    """One way to make the request, for a pool that fits."""

    workers: _PoolOrName
    send: Json


class Script(Strict):
    """What an own worker answers. Unstated, it greets, calls a tool if it must, and keeps to the format."""

    message: Json = _key({}, "Laid over the usual message; null removes a key.")
    finish_reason: Literal["stop", "length", "content_filter", "tool_calls"] | None = None
    native_finish_reason: str | None = None
    usage: dict[Literal["prompt_tokens", "completion_tokens", "reasoning_tokens"], int] = _key({}, "Reported counts.")
    progress: list[dict[str, str]] = _key([], "Deltas to post first, if the job is streamed.", max_length=20)
    relay: bool = _key(False, "Post the reasoning and the first word as progress, in place of `progress`.")
    fault: bool = _key(False, "Fault the job in place of answering it.")


class Parallel(Strict):
    """Copies of the request, sent at once and unpaced."""

    count: Copies
    at_least: int | None = _key(None, "How many must meet the expectation; all by default.", ge=1)


class Explore(Strict):
    """Send the request beside every combination of a few other fields. `true` stands for no further setting."""

    option: ShownByJob | None = _key(None, "The option whose effect the harness is to check, in place of `send`.")
    without: list[str] = _key([], "Factors to leave as the case has them, such as `stream` or `horde.max_kudos`.")
    min_rows: int = _key(0, "Add random rows up to this number. Each row opens a connection.", ge=0, le=1000)


def _as_explore(value: Any) -> Any:
    if isinstance(value, bool):
        return {} if value else None
    return value


class StepSpec(Strict):
    """One request and its expectation."""

    send: Json = _key({}, "Laid over the base request.")
    raw: str | None = _key(None, "The whole body as text, in place of `send`.")
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] = "POST"
    path: UrlPath | None = _key(None, "Below the route's URL; the chat path by default.")
    route: Route | None = None
    headers: dict[HeaderName, HeaderValueOrVariable] = _key({}, "Request headers; `$omit` removes one.")
    key: KeyOrVariable | None = _key(None, "Another key for this request; `$omit` sends none.")
    pad_to: Padding | None = _key(None, "Put spaces before the body, up to this many bytes in all.")
    gzip: bool = _key(False, "Compress the body.")
    chunked: bool = _key(False, "Send the body in chunks, without a Content-Length.")
    new_connection: bool = _key(False, "Open a connection for it, for which a balancer may pick another replica.")
    stall: float = _key(0, "Seconds to wait between the headers and the body.", ge=0, le=120)
    spelling: Spelling | None = _key(None, "Write the JSON in another way that means the same.")
    parallel: Parallel | None = None
    together: list[Json] = _key([], "Overlays for other requests, which are sent at the same moment.", max_length=3)
    same_prompt: bool = _key(False, "Send the messages of the step before to the byte, as a cache would need.")
    abandon: Literal["queued", "taken"] | None = _key(None, "Disconnect once the job is queued, or a worker has it.")
    controls: list[Json] | None = _key(
        None, "The same request without the fault; the base request by default.", min_length=1
    )
    stop: Literal["cap"] | None = _key(None, "Guard with the kudos cap, which comes after the backend's other checks.")
    first: list[str] = _key([], "The own workers that are offered the job before any other.")
    answers: list[Script] = _key([], "What the worker does on each try; the last one repeats.")
    given: Premise | None = None
    or_refused: bool = _key(False, "An error passes too. The checks hold only if the request is served.")
    expect: ExpectationOrWord | None = _key(None, "What the rule promises.")
    wire: (
        Annotated[
            list[ExpectationOrWord],
            BeforeValidator(as_list, json_schema_input_type=ExpectationOrWord | list[ExpectationOrWord]),
        ]
        | None
    ) = _key(None, "Upstream's exact answer, or a list of them; a difference is a warning.")
    save: dict[str, JsonPath] = _key({}, "Names for later steps, each with a dotted path into the reply.")


class ListedStep(StepSpec):
    """A step in a case's `steps`."""

    repeat: int = _key(1, "Send it this many times in a row.", ge=1, le=100)
    unless: list[_PoolOrName] = _key([], "Leave the step out where the pool fits one of these.")


class CaseSpec(StepSpec):
    """A case as written, before variants, the matrix and shapes multiply it."""

    id: str = Field(json_schema_extra={"minLength": 1})
    clause: str
    title: str = _key("", "The rule as a sentence.")
    shows: Shows | None = _key(None, "What a pass shows, where that is less than its clause claims.")
    about: list[str] = _key([], "Options without which it means nothing, beyond those of its clause.")
    native_clause: str | None = _key(None, "Also run the case on the native route, counted under this clause.")
    needs: list[Need] = _key([], "Prerequisites beyond those that follow from the case itself.")
    alone: bool = _key(False, "Send nothing else while it runs, and share no job with it.")
    workers: _PoolOrName = _key({}, "Names for workers, or the name of an entry of `pools`.")
    ways: list[Way] = _key([], "The first whose workers fit is laid over the request.")
    variants: Annotated[dict[str, Json], Field(min_length=1)] | None = _key(
        None, "Named overlays, each a case of its own."
    )
    matrix: dict[str, Annotated[list[Any], Field(min_length=1)]] = _key(
        {}, "Values by dotted path; each combination is a case."
    )
    shapes: Annotated[list[str] | dict[str, Json], Field(min_length=1)] | None = _key(
        None, "Other valid ways to ask, each a case of its own. A shape goes into the controls too."
    )
    steps: list[ListedStep] | None = _key(None, "Several requests in order, in place of the case's own.", min_length=1)
    generate: Generator | None = _key(None, "Requests drawn from the OpenAPI document, in place of `send`.")
    explore: Annotated[Explore | None, BeforeValidator(_as_explore, json_schema_input_type=Explore | bool)] = None


def located_steps(spec: CaseSpec) -> list[tuple[Location, StepSpec]]:
    """Return each step of a case with its location in the case. A case without `steps` is its own single step."""
    if not spec.steps:
        return [((), spec)]
    return [(("steps", index), step) for index, step in enumerate(spec.steps)]


def repeat_count(step: StepSpec) -> int:
    """Return how many times in a row a step is sent. Only a step in `steps` can have `repeat`."""
    return step.repeat if isinstance(step, ListedStep) else 1


class Clause(Strict):
    """One rule, in our words."""

    id: str
    title: str
    rule: str
    source: str = ""
    guarantee: bool = _key(False, "One of the rules that lead every report.")
    shows: Shows | None = _key(None, "What a pass shows.")
    honours: list[str] = _key([], "The options whose effect it shows.")
    about: list[str] = _key([], "Other options without which it means nothing.")
    if_through: str = _key("", "The likely cause, when a request that should be refused is not.")
    never_served: list[Checks] = _key(
        [], "Any answer of a run that made a job and meets one of these fails the clause."
    )
    unobservable: str = _key("", "Why no case can check it from outside.")


class Outline(Strict):
    """A case file, with its cases still unread: there may be very many."""

    format: Literal[1] = 1
    anchors: Any = _key(None, "A place to define YAML anchors; otherwise ignored.")
    options: dict[str, Json] = _key({}, "Keys that this front adds to `horde`, each with its JSON Schema.")
    pools: dict[str, WorkerQueries] = _key({}, "Named sets of workers, for `workers` and `unless`.")
    clauses: list[Clause] = _key([], "Rules beyond the bundled ones.")
    cases: list[Any] = _key([], "The cases.", min_length=1)


class CaseFile(Outline):
    """A horde-conformance case file."""

    cases: list[CaseSpec] = _key([], "The cases.", min_length=1)


class OptionalField(Strict):
    """A request field that a front need not support. Each of these is laid over the base request."""

    use: Json = Field(description="A plain use. A front that refuses it does not support the field.")
    misuse: Json | None = _key(None, "An invalid use. A front that takes it ignores the field.")


class FormValues(Strict):
    """The values of a factor that a front need not take, by the rows that try them."""

    main: list[Any] = _key([], "For every explored case.")
    further: list[Any] = _key([], "For requests that the front must refuse by itself.")
    once: list[Any] = _key([], "For just one such request in each case.")


class BuiltInRules(Strict):
    """The clause under which each of the harness's own checks is reported."""

    no_job_after_refusal: str = ""
    one_job_per_request: str = ""
    known_options: str = ""
    rules: dict[str, str] = _key({}, "For each rule of the contract that no clause `honours`.")


class Manifest(Strict):
    """What the case files of one folder share."""

    name: str
    title: str
    opt_in: bool = _key(False, "It runs only when it is named, and not as part of the folder above.")
    spare_jobs: bool = _key(False, "On volunteers its cases get only the jobs that other suites leave.")
    request: Json = _key({}, "The valid request that every case overlays.")
    shapes: dict[str, Json] = _key({}, "The bundled shapes.")
    optional: dict[str, OptionalField] = _key({}, "Request fields that a front need not support.")
    forms: dict[str, FormValues] = _key({}, "What exploring varies, beyond the fields of the OpenAPI document.")
    never_together: list[Json] = _key([], "Values of factors that no valid request has together; `any` is every value.")
    deployment: dict[str, int] = _key({}, "Settings that differ between deployments, with their defaults.")
    pools: dict[str, WorkerQueries] = _key({}, "Named sets of workers, for every file.")
    built_in: BuiltInRules = BuiltInRules()
    clauses: list[Clause]
