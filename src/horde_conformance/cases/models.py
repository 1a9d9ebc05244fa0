"""What a case file may say.

The JSON Schema is generated from these classes. It is the format's reference, so every key has a description.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ..contract.bodies import Json
from ..contract.calls import Spelling
from ..contract.endpoints import ROUTES
from ..contract.options import options_with
from ..support.text import unknown
from . import glossary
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
from .glossary import listed
from .operators import OPERATORS, JsonPath
from .values import Location, is_directive

OutcomeWord = Literal["refused", "accepted", "served", "unserved", "any"]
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
    "invalid-declared-options",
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
    _OPERAND_TYPES = {
        name: Annotated[operator.operand, Field(description=operator.description)]
        for name, operator in OPERATORS.items()
    }
    Check = with_config(_STRICT)(TypedDict("Check", _OPERAND_TYPES, total=False))
    Check.__doc__ = glossary.CHECK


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
    """An answer. All of its keys must hold. A bare word stands for `outcome`."""

    outcome: OutcomeWord | None = _key(
        None, listed("The kind of answer. `accepted` and `any` stand alone.", glossary.OUTCOMES)
    )
    status: Statuses | None = _key(None, "An HTTP status, or a list of which any will do.")
    code: Codes = _key(None, "An error code, or a list of which any will do.")
    param: Any = _key(None, "The field that the error names, such as `horde.ignore`. The native route names none.")
    within: float | None = _key(None, "The most seconds that the answer may take.", gt=0)
    reply: Checks = _key(
        {},
        "Checks on the JSON body. A stream is joined into one completion, with `done: true` if it ended in `[DONE]`.",
    )
    headers: Checks = _key(
        {}, 'Checks on the response headers, with names in lower case. The value "5" also equals the number 5.'
    )
    events: Checks = _key(
        {},
        "Checks on a stream's data events, by index. The last is the text `[DONE]`, so `:-1` selects all the chunks.",
    )
    worker: Checks = _key(
        {}, "Checks on the worker that served. They can read the same fields as `where`. This needs --native-url."
    )
    job: Checks = _key(
        {},
        "Checks on the payload that the worker was handed. This needs --own-workers. To recognise its jobs, the "
        "harness appends a short token to the last user message. In a message of more than 210 characters, the "
        "token replaces the last 21, so that the size stays the same. Checks do not see the token.",
    )
    observed: Checks = _key(
        {}, listed("Checks whose paths begin with the name of a part of the result:", glossary.PARTS)
    )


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

    any_of: list[ExpectationOrWord] = Field(
        description="Expectations, of which the answer must meet one.", min_length=1
    )
    otherwise: str = Field(description="The reason that is shown for the skip.")


class Declaration(Strict):
    """What an own worker declares for one case.

    Normally it has every feature, a context of 4,096 tokens and replies of up to 512.
    """

    lacks: list[str] = _key(
        [], "The features that the worker does not declare, such as `seed` or `prompt_overflow_refused`."
    )
    limits: dict[str, float] = _key({}, "The entries of its `chat_limits` that differ.")


class WorkerQuery(Strict):
    """The workers that a name stands for."""

    where: Checks = _key(
        {},
        "Checks that the worker must meet. Only workers of the tested model match, unless you check "
        "`serves_model`. They can read any field of the backend's worker list, such as `id` and `trusted`, and "
        "also `serves_model`, `eligible`, `validated`, `slow`, `features`, and the `role` of an own worker.",
    )
    count: Annotated[int, Field(ge=1)] | Literal["all", "none"] = _key(
        1,
        "How many workers the name stands for. 1 gives an id. A larger number or `all` gives a list. `none` means "
        "that the case runs only if no worker matches.",
    )
    at_least: int = _key(1, "With `count: all`: the case runs only if at least so many match.", ge=1)
    at_most: int | None = _key(None, "With `count: all`: the case runs only if at most so many match.", ge=1)
    declares: Declaration | None = _key(
        None, "What these workers declare during this case. It needs --own-workers, and the case then runs alone."
    )


WorkerQueries = dict[str, WorkerQuery]
# A file may give a pool's name here. The loader replaces it before validation, so only the JSON Schema allows text.
_PoolOrName = Annotated[WorkerQueries, BeforeValidator(lambda pool: pool, json_schema_input_type=WorkerQueries | str)]


class Way(Strict):
    """One way to make the request, if its workers are online."""

    workers: _PoolOrName = Field(description="The workers that this way needs, written like a case's `workers`.")
    send: Json = Field(description="What this way adds to the request, written like a case's `send`.")


class Script(Strict):
    """What an own worker answers. Unstated, it greets, calls a tool if it must, and keeps to the format."""

    message: Json = _key(
        {}, "Keys to set in the reply's message, which is otherwise a greeting with reasoning. Null removes a key."
    )
    finish_reason: Literal["stop", "length", "content_filter", "tool_calls"] | None = _key(
        None, "Why the reply ended, as the worker reports it."
    )
    native_finish_reason: str | None = _key(None, "The same, in the words of the worker's own engine.")
    usage: dict[Literal["prompt_tokens", "completion_tokens", "reasoning_tokens"], int] = _key(
        {}, "The counts of tokens that the worker reports."
    )
    progress: list[dict[str, str]] = _key(
        [], "Deltas to post first, if the request is streamed. One without `content` gets an empty one.", max_length=20
    )
    relay: bool = _key(False, "If true, post the reasoning and the first word as deltas, in place of `progress`.")
    fault: bool = _key(False, "If true, give the job back in place of answering it.")


class Parallel(Strict):
    """Copies of the request that are sent at once."""

    count: Copies = Field(description="How many copies to send: 2 to 64, or the `$name` of such a number.")
    at_least: int | None = _key(None, "How many must meet `expect`. By default, all.", ge=1)


class Explore(Strict):
    """How a case is explored."""

    option: ShownByJob | None = _key(
        None,
        "Check the effect of this option, in place of `send`. Write `expect: served` beside it. Such cases share "
        "their jobs.",
    )
    without: list[str] = _key(
        [],
        "Factors to leave alone, because they rightly change what you check. For example, `stream` changes "
        "`reply.object`. A factor is a request field such as `seed`, an option such as `horde.max_kudos`, a form "
        "of conversation such as `messages.long`, `models`, `other_model`, `sender`, `path`, `chunked`, `gzip`, "
        "`pad_to`, `spelling`, `headers.NAME`, or `headers` for all.",
    )
    min_rows: int = _key(
        0, "The fewest requests to send. Each opens a connection, so more of them reach more replicas.", ge=0, le=1000
    )


def _as_explore(value: Any) -> Any:
    if isinstance(value, bool):
        return {} if value else None
    return value


class StepSpec(Strict):
    """One request and its expectation."""

    send: Json = _key(
        {},
        "What to merge into a small valid request, which has `model`, `messages` and `max_tokens`. Mappings are "
        f"merged, lists are replaced, and the value `$omit` removes a key.\n\n{glossary.DOLLARS}",
    )
    raw: str | None = _key(None, "The whole body as text, in place of `send`.")
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] = _key("POST", "The HTTP method.")
    path: UrlPath | None = _key(None, "Another path than the chat route's. It may have a query.")
    route: Route | None = _key(
        None,
        "`native` sends the request to the backend's native route, which needs --native-url. By default it goes "
        "to the front.",
    )
    headers: dict[HeaderName, HeaderValueOrVariable] = _key(
        {},
        "Request headers, which are not sent with the controls. `$omit` removes one, and `{$env: NAME}` takes a "
        "value from the environment. The reports mask every value, except those of Accept*, Access-Control-*, "
        "Content-*, If-*, X-Forwarded-*, Cache-Control, Client-Agent, Connection, Expect, Host, Origin, Range, "
        "Traceparent, User-Agent, X-Correlation-Id, X-Request-Id and X-Title.",
    )
    key: KeyOrVariable | None = _key(
        None,
        "Another API key, which is not sent with the controls. `$omit` sends none, and `{$env: NAME}` takes it "
        "from the environment. The reports mask it.",
    )
    pad_to: Padding | None = _key(None, "Put spaces before the body, up to this many bytes in all.")
    gzip: bool = _key(False, "If true, compress the body.")
    chunked: bool = _key(False, "If true, send the body in chunks, without a Content-Length.")
    new_connection: bool = _key(
        False,
        "If true, open a connection for this request. With `repeat`, that reaches the replicas behind a balancer.",
    )
    stall: float = _key(0, "Seconds to wait between the headers and the body.", ge=0, le=120)
    spelling: Spelling | None = _key(
        None, listed("Write the JSON in another way that means the same:", glossary.SPELLINGS)
    )
    parallel: Parallel | None = _key(None, "Send copies of the request at once, without keeping to --rate.")
    together: list[Json] = _key(
        [],
        "Up to three more requests to send at the same moment, each written like `send`. All must meet `expect`. "
        "This needs --own-workers.",
        max_length=3,
    )
    same_prompt: bool = _key(
        False,
        "If true, send exactly the same messages as the step before, to test for a cache. This needs --own-workers.",
    )
    abandon: Literal["queued", "taken"] | None = _key(
        None,
        "Hang up when the job is `queued`, or when it is `taken` by a worker. Without a stream, `queued` means a "
        "wait of a second or more. This needs --own-workers.",
    )
    controls: list[Json] | None = _key(
        None,
        "Similar requests without the invalid part, each written like `send`. A refusal counts only if the front "
        "accepts them. The default is the small valid request itself. The controls of a request with an invalid "
        "body share its `gzip` and `chunked`, and its `path` if that is a form of the chat route, so a front that "
        "refuses those does not pass by accident.",
        min_length=1,
    )
    stop: Literal["cap"] | None = _key(
        None,
        "`cap` makes the request pass the backend's checks too, such as that of the context length. It adds "
        "`max_kudos: 1`, which the backend checks last. A `raw` body must have that cap itself, and is skipped "
        "where the cap does not work. This key is unrelated to OpenAI's `stop`.",
    )
    first: list[str] = _key(
        [],
        "The workers that poll before the others. By default, those that `expect.worker` rules out. This needs "
        "--own-workers.",
    )
    answers: list[Script] = _key(
        [],
        "What the worker does with the job, with one item for each time that the job is handed out. The last item "
        "repeats. This needs --own-workers.",
    )
    given: Premise | None = _key(None, "Skip the case unless the answer meets one of these expectations.")
    or_refused: bool = _key(
        False, "If true, an error passes too. Use it where a front may refuse a value, but must not ignore it."
    )
    expect: ExpectationOrWord | None = _key(
        None,
        "The answer that the rule demands: a word of `outcome`, or a mapping whose keys must all hold. Some "
        "answers, such as a 429, are not judged unless the case names that status. A case that obviously cannot "
        "fail is an error.",
    )
    wire: (
        Annotated[
            list[ExpectationOrWord],
            BeforeValidator(as_list, json_schema_input_type=ExpectationOrWord | list[ExpectationOrWord]),
        ]
        | None
    ) = _key(
        None,
        "The exact answer on the wire, or a list of answers of which any will do. It is written like `expect`, "
        "but a difference is only a warning, so use it for details that the rule does not demand.",
    )
    save: dict[str, JsonPath] = _key(
        {}, "Values to take from the reply for later steps. `{job: id}` makes the reply's `id` known as `$job`."
    )


class ListedStep(StepSpec):
    """A step in a case's `steps`."""

    repeat: int = _key(1, "Send it this many times in a row.", ge=1, le=100)
    unless: list[_PoolOrName] = _key(
        [],
        "A list of `workers` mappings, or names from `pools`. If the workers of any of them are online, the step "
        "is left out. The first step cannot have it.",
    )


class CaseSpec(StepSpec):
    """A case: a request, and the answer that it must get."""

    id: str = Field(
        description="A unique name. Variants, the matrix and shapes add to it, as in `our-suffixes[free+stream:true]`.",
        json_schema_extra={"minLength": 1},
    )
    clause: str = Field(
        description="The id of the rule that the case checks. `horde-conformance list` shows the bundled rules."
    )
    title: str = _key("", "What the case checks, as a sentence.")
    shows: Shows | None = _key(
        None,
        listed(
            "What a pass proves, if that is less than its rule claims. With `accepted` or `default`, the case does "
            "not count as checking the rule. Nor does a case that expects only `any`, or only `accepted` under a rule "
            "that claims more.",
            glossary.SHOWS,
        ),
    )
    about: list[str] = _key(
        [],
        "Options that the case depends on, beyond those of its rule. --without-option with one of them skips it. "
        "With `generate`, only the examples that set one of them are sent.",
    )
    native_clause: str | None = _key(
        None,
        "Run the case on the native route too, under this rule, with the id `ID[native]`. Only its plain, "
        "unstreamed form is sent there, and `param` is not compared.",
    )
    needs: list[Need] = _key([], listed("When the case runs, where the harness cannot tell by itself:", glossary.NEEDS))
    alone: bool = _key(
        False,
        "If true, send nothing else while this case runs, and share no job with it. Otherwise a job that several "
        "cases need is made once. Identical steps within one case are all sent.",
    )
    workers: _PoolOrName = _key(
        {},
        "Names for online workers, or the name of an entry of `pools`. `{pinned: {}}` makes a worker's id known "
        "as `$pinned`. If there is no such worker, the case is skipped. This needs --native-url.",
    )
    ways: list[Way] = _key(
        [],
        "Alternatives, so that a case can run on whichever volunteers are online. The first whose workers are "
        "online is used.",
    )
    variants: Annotated[dict[str, Json], Field(min_length=1)] | None = _key(
        None, "Named additions to `send`, each a case of its own. They do not go into the controls."
    )
    matrix: dict[str, Annotated[list[Any], Field(min_length=1)]] = _key(
        {},
        "Values for keys of the request, each given by its dotted path. Each combination is a case of its own. "
        "Only `stream: true` goes into the controls.",
    )
    shapes: Annotated[list[str] | dict[str, Json], Field(min_length=1)] | None = _key(
        None,
        "Other valid forms of the request, each a case of its own. They go into the controls too. Give a list of "
        "the bundled ones (`plain`, `stream`, `models`, `tools`), or a mapping from a name to an addition. Under "
        "a rule of the ADRs, a bundled shape is skipped if the front does not support it. Under your own rule, it "
        "is not.",
    )
    steps: list[ListedStep] | None = _key(
        None,
        "Several requests, in place of the case's own. They are sent in order, until one does not pass.",
        min_length=1,
    )
    generate: Generator | None = _key(
        None,
        listed(
            "Have Schemathesis make up the requests from the harness's OpenAPI document, in place of `send`. The case "
            "sends any boundary values of the schema, and --examples random ones, each with a job guard and a "
            "control. It goes on after a failure, and shrinks each one. A generator varies the value that is tested; "
            "to vary the rest of the request, use `explore`.",
            glossary.GENERATORS,
        ),
    )
    explore: Annotated[Explore | None, BeforeValidator(_as_explore, json_schema_input_type=Explore | bool)] = _key(
        None,
        "Send the request with many combinations of other fields; `expect` must hold each time. Write `true`, or "
        "a mapping. The fields that `send` sets are not varied. It stays one case with one id, even with "
        "`variants`, so a baseline entry survives a new seed. If the requests reach the backend, it needs "
        "--own-workers. It cannot have `steps`, `shapes`, `matrix`, `raw`, `path` or `pad_to`, among others.",
    )


def located_steps(spec: CaseSpec) -> list[tuple[Location, StepSpec]]:
    """Return each step of a case with its location in the case. A case without `steps` is its own single step."""
    if not spec.steps:
        return [((), spec)]
    return [(("steps", index), step) for index, step in enumerate(spec.steps)]


def repeat_count(step: StepSpec) -> int:
    """Return how many times in a row a step is sent. Only a step in `steps` can have `repeat`."""
    return step.repeat if isinstance(step, ListedStep) else 1


class Clause(Strict):
    """A rule that a front must follow."""

    id: str = Field(
        description="A unique name, which cases give as their `clause`. To amend a bundled rule, skip it with "
        "--skip-clause, and give yours another id."
    )
    title: str = Field(description="The rule in a few words.")
    rule: str = Field(description="The rule in full.")
    source: str = _key("", "Where the rule is laid down.")
    guarantee: bool = _key(
        False,
        "If true, --guarantees runs the rule and demands that it is checked, so it must have a case. It comes "
        "first in the report, and its first case is sent first.",
    )
    shows: Shows | None = _key(None, listed("What a pass proves:", glossary.SHOWS))
    honours: list[str] = _key([], "The options whose effect the rule checks. The report's table of options uses this.")
    about: list[str] = _key([], "Other options that the rule depends on. --without-option with one of them skips it.")
    if_through: str = _key(
        "", "The likely reason, which is printed if even the simplest invalid request is not refused."
    )
    never_served: list[Checks] = _key(
        [],
        "A list of sets of checks, each written like `observed`. The rule is broken if any request of the run "
        "becomes a job and meets one of the sets. With own workers, the checks can read `worker` and `job`. A set "
        "is skipped if the front lacks one of its `$values`, and is inconclusive if it cannot be run on some "
        "answer.",
    )
    unobservable: str = _key("", "For a rule without cases: why it cannot be checked from outside.")


class Outline(Strict):
    """A case file, with its cases still unread: there may be very many."""

    format: Literal[1] = _key(1, "The version of this format.")
    anchors: Any = _key(None, "A place to define YAML anchors, which is otherwise ignored. Merge keys work too.")
    options: dict[str, Json] = _key(
        {},
        "The extra options of your front: keys of `horde`, each with its JSON Schema. The front must accept the "
        "values that the schema names or has as bounds, and refuse those that it does not allow. It may convert a "
        'value first, such as "5" to 5, and may read null as omitted. Give `examples` if no valid value follows '
        "from the schema. Exploring uses the option too: `x-explore` narrows its main values, `x-draw` has "
        "schemas for further ones, and `x-needs` names a field that must be sent too.",
    )
    pools: dict[str, WorkerQueries] = _key(
        {},
        "Names for `workers` mappings. Such a name can stand in place of the mapping, in `workers`, `ways` and "
        "`unless`.",
    )
    clauses: list[Clause] = _key([], "Your own rules.")
    cases: list[Any] = _key([], "The cases.", min_length=1)


class CaseFile(Outline):
    """A horde-conformance case file.

    Its name ends in .yaml or .yml. It is read as YAML 1.2, so `no`, `12:30` and `2026-01-01` are text, and `1e3` is a
    number. It may be UTF-8, or UTF-16 with a byte order mark. `send` describes the `$values` and the directives, and
    `Check` the paths and the operators.

    These limits are errors as the file loads:
    - A file: 32 MiB, 64 levels of nesting, and two million values added by aliases.
    - A run: 100,000 cases.
    - A regular expression, with its counts written out: 100,000 characters, so `(a{1000}){1000}` is too long.

    These are measured when a case is about to be sent. Above one, it is not sent, and is inconclusive:
    - A body or a check, with its values filled in: 64 MiB.
    - All requests of one case, with padding and copies: 256 MiB.
    """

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
    """The rule under which each of the harness's own checks is reported."""

    no_job_after_refusal: str = ""
    one_job_per_request: str = ""
    known_options: str = ""
    rules: dict[str, str] = _key({}, "The rule of each check of the contract, unless a rule `honours` its option.")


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
