"""The results of a run. Every report is rendered from these alone, and `results.json` holds them whole."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from .bugs import Bug, FailedRequest, FailureMode
from .errors import UsageError
from .support.reading import read_at_most

FORMAT = 1
RESULTS_FILE = "results.json"
MAX_MEBIBYTES = 512

Status = Literal["pass", "fail", "warn", "inconclusive", "skip"]
Verdict = Literal["conformant", "nonconformant", "inconclusive"]
Coverage = Literal[
    "full",  # Every case of the rule that applies to this front was judged.
    "partial",  # Some were skipped or not selected.
    "none",  # No case ran that would fail on a front that ignores the rule.
]

WORST_FIRST: tuple[Status, ...] = ("fail", "inconclusive", "warn", "pass", "skip")
JUDGED: tuple[Status, ...] = ("pass", "warn", "fail")

# The paths of a case. A request has the shape PLAIN unless it has one of the fields in SHAPES.
PLAIN = "plain"
SHAPES = ("stream", "models", "tools")
NATIVE_ROUTE = "route"
EXPLORED = "explored"

# Two of the things that a skipped case `needs`.
MORE_JOBS = "a larger --max-jobs"
MORE_EXAMPLES = "--examples above 0"

EXIT_CODES: dict[Verdict, int] = {"conformant": 0, "nonconformant": 1, "inconclusive": 3}


def worst(statuses: Iterable[Status]) -> Status:
    """Return the gravest of the statuses, or "skip" if there are none."""
    return min(statuses, key=WORST_FIRST.index, default="skip")


def fails(status: Status | None, strict: bool) -> bool:
    """Return whether a case with this status fails the run. Under --strict, a warning does."""
    return status == "fail" or (strict and status == "warn")


def is_unplanned(case_id: str) -> bool:
    """Return whether this is the id of one of the harness's own checks, which are no case of any suite."""
    return case_id.endswith(("[any-answer]", "[drift]", "[reproduction]"))


class Exchange(BaseModel):
    """A request and what came back. Secrets in `headers` are variables, such as `$HORDE_API_KEY`."""

    method: str
    url: str
    headers: dict[str, str] = {}
    variables: tuple[str, ...] = ()  # The variables that `headers` name. Files from before 0.3.0 do not list them.
    body: str | None = None  # That of a request that passed is cut at 1 MiB.
    status: int | None = None
    response_headers: dict[str, str] = {}
    response: str = ""  # The first 4,000 characters of the answer.
    summary: str = ""  # The answer in one line.
    seconds: float = 0
    pad_to: int = 0  # Spaces filled the body up to this many bytes.
    gzip: bool = False  # Whether it was then compressed.
    workers: tuple[str, ...] = ()  # What the run's own workers saw of it, in order.
    job: str = ""  # The payload that one of them was handed.


class Sent(BaseModel):
    """One exchange that was made for a case, and the part it played.

    A "request" is the one that the case's result is about, and a "step" is one of the case's that came before it.
    A "try" met trouble, and was repeated.
    """

    role: Literal["request", "step", "control", "try"]
    exchange: int  # An index into `Results.exchanges`.
    halted_by_guard: bool = False  # If so, its error shows that the request itself was accepted.


class Difference(BaseModel):
    """One way in which an answer differs from upstream's, although the rule holds."""

    part: str  # A path in the observation, such as `status`; or `schema`, for our OpenAPI document.
    expected: str = ""
    got: str


class Explored(BaseModel):
    """How much of the space of requests an explored case covered."""

    strength: int  # 2 means pairs of values.
    factors: list[str]  # What was varied.
    allowed: int  # The combinations of values that a request can have and still show the rule.
    covered: int  # Those that occurred in a row that held.
    rows: int  # The rows that held.


class CaseResult(BaseModel):
    """How one case ended, with the evidence."""

    id: str  # The same on every machine and front.
    clause: str  # The id of its rule.
    status: Status
    title: str = ""
    source: str = ""
    suite: str = ""  # The name of the suite, folder or file that it was loaded from.
    decisive: bool = True  # Whether it would fail on a front that ignores its clause.
    paths: tuple[str, ...] = ()  # Those of SHAPES, NATIVE_ROUTE and EXPLORED that it takes.
    reason: str = ""  # Why it has its status.
    fails_as: tuple[FailureMode, ...] = ()  # For a failure or a warning. Files from before 0.7.0 do not say.
    needs: tuple[str, ...] = ()  # For a skip: the flags with which it would run.
    applies: bool = True  # False for a skip that leaves nothing unchecked, as when the front lacks an optional field.
    expected: str = ""  # What the rule asks for.
    actual: str = ""  # What differs from `expected`, in the same terms.
    got: str = ""  # The answer in one line.
    hint: str = ""  # For a failure: what is likely to be wrong in the front.
    differences: tuple[Difference, ...] = ()  # Set for a warning that compares the answer with upstream's.
    sent: list[Sent] = []  # Its requests and controls, which point into `Results.exchanges`.
    differs: tuple[str, ...] = ()  # The keys of its request that differ from its control, as dotted paths.
    guard: tuple[str, ...] = ()  # The keys that the harness set, to keep the request from becoming a job.
    control: str = ""  # For a failure: the body of its nearest control, which need not have been sent.
    headers: tuple[str, ...] = ()  # The names of the request headers that the case itself sets or leaves out.
    examples: int | None = None  # For a generated case, how many examples were judged.
    seed: int | None = None  # For a generated case, the seed of its examples.
    explored: Explored | None = None  # Only for an explored case.
    unfinished: str = ""  # For a generated or explored case that failed: why its search for other bugs ended early.
    as_yaml: str = ""  # YAML for a case file, such as a generated case's shrunk failure.
    command: str = ""  # For a failure: the command that runs it again.
    seconds: float = 0  # How long it took, with its controls and waits. Files from before 0.13.0 do not say.

    @property
    def is_unplanned(self) -> bool:
        return is_unplanned(self.id)

    @property
    def requests(self) -> list[Sent]:
        """What was sent for the case itself: its request and the steps before it, without the controls."""
        return [sent for sent in self.sent if sent.role in ("request", "step")]


def commonest_reason(cases: Iterable[CaseResult]) -> str:
    """Return the reason that most of the cases have, or nothing if there are no cases."""
    reasons = Counter(case.reason for case in cases)
    return reasons.most_common(1)[0][0] if reasons else ""


class Tries(NamedTuple):
    """How often one request failed, of how often it was sent."""

    failed: int
    sent: int

    @property
    def is_every_try(self) -> bool:
        return self.failed == self.sent

    @property
    def is_only_once(self) -> bool:
        return self.failed == 1


class CauseResult(BaseModel):
    """One bug: the rule that it breaks, the condition on which it does, and the cases that it fails."""

    clause: str  # The id of the rule.
    when: list[str]  # What a request must have beside the rule's own option. Empty if the rule is always broken.
    cases: list[str]  # The ids of the cases that it fails.
    request: dict[str, Any] | None  # The smallest body found that shows it. None if that is no JSON object.
    summary: str = ""  # What is wrong, on which condition, and what was seen.
    heading: str = ""  # The same without what was seen.
    problem: str = ""  # Only what is wrong.
    seen: str = ""  # Only what was seen.
    conditions: list[str] = []  # `when` in words, each of which completes "the request has ...".
    condition: str = ""  # All that is known of when it happens, in sentences. Files from before 0.12.0 have none.
    tries: Tries | None = None  # Only for a failure that comes and goes.
    shrunk: bool = False  # If not, `request` is a case's own, and `when` is what the failing requests had in common.
    evidence: CaseResult | None = None  # The exchanges of `request`, and the same request as a case.
    command: str = ""  # It runs one of the cases again.
    bug: Bug | None = None  # Its identity, as in a baseline. Files from before 0.8.0 have none.
    failures: list[FailedRequest] = []  # The requests that showed it.


class ClauseResult(BaseModel):
    """A rule, and the status that its cases give it."""

    id: str
    status: Status  # The worst of its cases', in the order of WORST_FIRST.
    coverage: Coverage | None = None  # Files from before 0.6.0 do not say.
    title: str = ""
    rule: str = ""  # Its text.
    source: str = ""  # Where the specification states it.
    guarantee: bool = False
    shows: str = ""  # What a pass proves: "refused", "accepted", "forwarded" or "honoured", if its suite says.
    reason: str = ""
    suite: str = ""  # The title of its suite.
    position: int = 0  # Its place among all the clauses, in `clauses` and `unchecked` together.
    left_out: int = 0  # How many of its cases the run's flags did not select.
    partial: bool = False  # Whether its suite may have cases for it that the run did not load.
    observable: bool = True  # Whether any client could see it broken.


class ShapeResult(BaseModel):
    """Whether one option was accepted and honoured in one shape of request, or beside one other thing."""

    accepted: Status
    honoured: Status
    evidence: str = ""  # How the effect was seen.
    case: str = ""  # The id of the case that gives the best evidence.


class OptionResult(BaseModel):
    """Whether one option of `horde` was accepted and honoured, overall and in each shape of request."""

    name: str
    accepted: Status
    honoured: Status
    clause: str
    shapes: dict[str, ShapeResult] = {}
    beside: dict[str, ShapeResult] = {}  # By each other factor of exploring that it was judged with, such as `seed`.


class Gate(BaseModel):
    """The outcome of comparing a run's failures with a baseline."""

    model_config = ConfigDict(extra="allow")  # As in `Results`.

    baseline: str
    entries: int | None = None  # How many entries the file has. Files from before 0.7.0 do not say.
    known: dict[str, str] = {}  # The cases whose failures are all excused, with their reasons.
    known_causes: dict[int, str] = {}  # The same for causes, by their index in `Results.causes`.
    known_earlier: dict[str, str] = {}  # The same for the cases of `Results.earlier`.
    new: list[str] = []  # The cases with a failure that the baseline does not excuse.
    changed: dict[str, str] = {}  # For some of `new`: what sets the failure apart from the listed ones.
    unfinished: dict[str, str] = {}  # Excused cases that could not look for other bugs, with why.
    stale: dict[str, str] = {}  # Entries to remove, with why.
    stale_clauses: list[str] = []  # The clauses of those entries.
    updated: bool = False
    added: dict[str, str] = {}  # Entries that the update wrote, each with its bug in words.
    removed: dict[str, str] = {}  # Entries that the update took out, with why.
    not_written: str = ""  # Why --update-baseline left the file alone.


class SuiteResult(BaseModel):
    """A suite, folder or file that a run loaded, or a bundled suite that it did not."""

    name: str
    title: str = ""
    loaded: bool = True


class Run(BaseModel):
    """The facts about a run as a whole: its target, its settings, its cost and how it ended."""

    target: str = ""  # The front's URL.
    native_url: str | None = None
    reference: str | None = None  # Describes the embedded front, when that was the target.
    model: str | None = None  # The model that it tested with.
    harness: str = ""  # The release of horde-conformance.
    python: str = ""
    started: str = ""  # In ISO 8601.
    seconds: float = 0  # How long it took.
    seed: int | None = None  # That of the generated and explored cases.
    examples: int = 0
    strength: int | None = None
    suite: tuple[str, ...] = ()  # This and the next two are as the flags of the same names gave them.
    without_option: tuple[str, ...] = ()
    deployment: tuple[str, ...] = ()
    strict: bool = False
    ca_bundle: str | None = None
    selection: str = ""  # For a partial run, how it fell short of the bundled suite, in words. A full run has none.
    suites: list[SuiteResult] = []  # What it loaded, and the bundled suites that it did not.
    variables: list[str] = []  # The environment variables that held its keys.
    requests: int = 0  # How many it sent.
    connections: int = 0  # How many carried an answer. Files from before 0.10.0 do not say.
    throttled: int = 0  # How many of the requests the target answered as a rate limiter does.
    rate: float = 0
    max_rate: float | None = None
    paced_seconds: float = 0  # How long it waited in order to keep to `rate`.
    jobs_created: int = 0  # Requests that are known to have become a job.
    jobs_uncertain: int = 0  # Requests whose answer does not show whether they created a job.
    max_jobs: int | None = None
    notes: list[str] = []  # What a reader should know of the run, in sentences.
    narrowed: bool = False  # Whether flags such as -k left out cases. Choosing another --suite does not set this.
    ended_early: bool = False  # Whether it could not finish its checks.
    ended_at: int | None = None  # The index of the exchange that ended it early, or that was open at that time.
    advice: str = ""  # What to do about `Results.reason`.
    own_workers: bool = False
    guarantees: list[str] = []  # The ids of the loaded rules that are marked as guarantees.
    settings_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    tls_name: str | None = None  # The name that --header Host gave the front.
    serve_again: str = ""  # The command that starts the embedded front as it was.


class Results(BaseModel):
    """Everything that a run found. This class is the format of `results.json`.

    The fields without a default, here and in the classes above, are in every file.
    """

    model_config = ConfigDict(extra="allow")  # What only earlier releases wrote stays whole.

    format: int = FORMAT
    verdict: Verdict
    reason: str = ""  # What kept the run from judging everything.
    run: Run = Run()
    clauses: list[ClauseResult]  # Each selected rule.
    unchecked: list[ClauseResult] = []  # The rules without a selected case, and those that no client can observe.
    options: list[OptionResult] = []  # Whether each option of `horde` was shown to be accepted and honoured.
    gate: Gate | None = None  # The comparison with the baseline, if the run had one.
    not_selected: list[str] = []  # The ids of the cases that flags left out.
    # For each reproduction of a known bug that was judged, by its id: how it failed. That is empty if it passed.
    reproductions: dict[str, list[FailedRequest]] = {}
    causes: list[CauseResult] = []  # Each bug. Every failed case is in at least one, except in files before 0.5.0.
    cases: list[CaseResult]  # Each selected case.
    # The requests that the results rest on. This is not a log of all traffic: it lacks polls, most requests of
    # shrinking, and all but one example of a generated or explored case.
    exchanges: list[Exchange] = []
    # Only 0.6.0 and 0.7.0 wrote this: earlier runs into the same folder, with the cases that no later run had judged.
    earlier: list["Results"] = []

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        clause_ids = {clause.id for clause in self.clauses}
        for case in self.cases:
            if case.clause not in clause_ids or not self._has_exchanges_of(case):
                raise ValueError(f"the case {case.id!r} refers to a rule or an exchange that is not there")
        case_ids = {case.id for case in self.cases}
        for cause in self.causes:
            if not self._has_all_of(cause, case_ids):
                raise ValueError(f"a bug of {cause.clause!r} refers to a case or an exchange that is not there")
        if self.run.ended_at is not None and not self._has_exchange(self.run.ended_at):
            raise ValueError("the run refers to an exchange that is not there")
        return self

    def _has_all_of(self, cause: CauseResult, case_ids: set[str]) -> bool:
        has_its_cases = bool(cause.cases) and case_ids.issuperset(cause.cases)
        lists_each_failure = {failure.case for failure in cause.failures} <= set(cause.cases)
        has_its_exchanges = cause.evidence is None or self._has_exchanges_of(cause.evidence)
        return has_its_cases and lists_each_failure and has_its_exchanges

    def _has_exchanges_of(self, case: CaseResult) -> bool:
        return all(self._has_exchange(sent.exchange) for sent in case.sent)

    def _has_exchange(self, index: int) -> bool:
        return 0 <= index < len(self.exchanges)

    @model_validator(mode="after")
    def _check_verdict(self) -> Self:
        if self.verdict != "conformant":
            return self
        if any(self.fails(case) or case.status == "inconclusive" for case in self.cases):
            raise ValueError("the verdict contradicts the cases")
        return self

    def fails(self, case: CaseResult) -> bool:
        return fails(case.status, self.run.strict)

    @property
    def all_clauses(self) -> list[ClauseResult]:
        return [*self.clauses, *self.unchecked]

    @property
    def counts(self) -> Counter[Status]:
        return Counter(case.status for case in self.cases)

    @property
    def complete(self) -> bool:
        """Whether everything that should have been judged was."""
        counts = self.counts
        if self.verdict == "inconclusive" or counts["inconclusive"] or self.run.ended_early:
            return False
        return any(counts[status] for status in JUDGED)

    @property
    def exit_code(self) -> int:
        """The verdict's exit code or, with a baseline, the gate's: 0 if it holds, 1 if broken, 3 if undecided.

        A new failure breaks the gate even in an incomplete run. A stale entry does so only in a complete one.
        """
        if self.gate is None:
            return EXIT_CODES[self.verdict]
        if self.gate.new:
            return 1
        if not self.complete or self.gate.unfinished:
            return 3
        return 1 if self.gate.stale else 0


def read_results(path: Path) -> Results:
    """Read a `results.json` of this or an earlier release. Raise UsageError if it is unreadable or damaged."""
    try:
        results = _validate(path, _read_json(path))
    except MemoryError:
        raise UsageError(f"{path}: there is not enough memory to read it") from None
    if results.verdict == "conformant" and not results.complete:  # No run writes that, but an edited file may have it.
        results.verdict = "inconclusive"
        results.reason = results.reason or "the results hold no judged case"
    if results.run.strength is None:
        _add_settings_to_old_run(results)
    return results


def _add_settings_to_old_run(results: Results) -> None:
    """Files from before 0.8.0 do not state the settings that --last-failed repeats, but they show two of them."""
    results.run.strength = next((case.explored.strength for case in results.cases if case.explored), None)
    results.run.suite = tuple(suite.name for suite in results.run.suites if suite.loaded)


def _read_json(path: Path) -> object:
    try:
        return json.loads(read_at_most(path, MAX_MEBIBYTES))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: damaged, or not JSON ({error})") from None


def _check_format(path: Path, data: object) -> None:
    number = data.get("format") if isinstance(data, dict) else None
    if type(number) is not int or number < 1:  # isinstance would take `true` for a number.
        raise UsageError(f"{path}: not a results file: it has no format number")
    if number > FORMAT:
        raise UsageError(f"{path}: format {number} is newer than this release reads; upgrade horde-conformance")


def _validate(path: Path, data: object) -> Results:
    _check_format(path, data)
    try:
        results = Results.model_validate(data)
        results.model_dump_json()  # Fails on a lone surrogate, which no report could hold.
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "results"
        problem = first["msg"].removeprefix("Value error, ")
        raise UsageError(f"{path}: damaged: {where}: {problem}") from None
    except ValueError:
        raise UsageError(f"{path}: damaged: it holds text that is not Unicode") from None
    return results
