"""What identifies a bug, and whether a known bug explains a failure. All of it is data: no sentence is compared."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

# The ways in which a request fails, the gravest first.
FailureMode = Literal[
    "not-refused",  # An invalid request got past validation, or was served.
    "not-served",  # A valid request was refused, or was not served.
    "wrong-result",  # Something else was wrong, such as the worker, the job or the reply.
    "hidden-error",  # An error came with a 2xx status.
    "crash",  # Every try got a 500 or lost its connection.
    "wrong-status",  # The answer had the wrong status.
    "wrong-code",  # The error had the wrong `code` or `param`.
    "warning",  # The case had a warning, which fails it under --strict.
]

# What a request has beyond the base request, such as `stream` or `horde.only`. Each part has one of LITERALS as its
# value, or else a digest of its value.
Parts = dict[str, str]
LITERALS = ("true", "false", "null")
ANY = "any"  # In a condition: every value but null.
Condition = dict[str, Annotated[str, Field(pattern="^(true|false|null|any)$")]]


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:6]


def check_name(path: str, got: str) -> str:
    """Return the name of a check that an answer does not meet. Two errors with different codes are different bugs."""
    value = got.strip('"')
    name = "code" if path == "meaning" else path  # A meaning is upstream's code.
    return f"{name}={value}" if name in ("status", "code") else name


def meets(parts: Parts, condition: Condition) -> bool:
    for name, wanted in condition.items():
        has_some_value = parts.get(name, "null") != "null"
        if not (has_some_value if wanted == ANY else parts.get(name) == wanted):
            return False
    return True


class SentRequest(BaseModel):
    """A request that was judged, as far as a bug's condition can depend on it."""

    case: str
    clause: str  # That of its case.
    parts: Parts = {}
    # Only for a request that the harness made up: a generated example, an explored variant, or a reproduction's id.
    sample: str = ""

    def fingerprint(self, condition: Condition) -> str:
        """Return what tells this made-up request from the others of its case that meet the condition."""
        return digest([self.case, self.sample, [self.parts.get(name) for name in sorted(condition)]])


class FailedRequest(SentRequest):
    fails: FailureMode
    checks: tuple[str, ...] = ()  # The names of what is wrong, the main one first.
    smallest: Parts = {}  # The parts that were left after shrinking.
    needed: tuple[str, ...] = ()  # The names of those that shrinking showed it to need.


class Bug(BaseModel):
    """A rule, the way in which it fails, the condition on which it does, and a reproduction.

    These are the keys of a baseline's entry that has `when`. It excuses a failure that has the same rule, fails in the
    same way and on the same checks, and meets the condition.
    """

    model_config = ConfigDict(extra="forbid")

    clause: str  # The id of the rule that it breaks.
    fails: FailureMode  # The way in which it fails.
    checks: tuple[str, ...] = ()  # The names of what is wrong, such as a rule or a field of the answer.
    when: Condition = {}  # What the request must have: each field is true, false, 'null' or any. {} asks for nothing.
    # If `when` is not the whole condition: the only cases that the bug explains, listed under their way.
    cases: dict[FailureMode, list[str]] = {}
    # With `cases`. Generated and explored requests change with the seed and cannot be listed, so these are the
    # fingerprints of those that met `when` and passed. The bug does not explain these if they fail later.
    passed: str = ""
    # With `cases`: the fields beyond `when` that some failing requests needed. The bug does not explain a generated or
    # explored failure that needs any other field.
    beside: tuple[str, ...] = ()
    # If `when` is the whole condition: the bug's cases that have another rule, or that fail in another way.
    also: dict[FailureMode, list[str]] = {}
    # One of these two shows whether the bug is still there.
    example: str = ""  # The id of a case.
    reproduction: str = ""  # The smallest request, as a case of its own in YAML.
    model: str = ""  # That of --model, if its run had one. A pass with another model shows no fix.
    needs: tuple[str, ...] = ()  # If `example` is CLAUSE[any-answer]: what its run was allowed, such as `spend`.

    @property
    def reproduction_id(self) -> str:
        return self.example or f"reproduction-{digest(self.reproduction)}"

    @property
    def named_cases(self) -> dict[FailureMode, list[str]]:
        return self.cases or self.also

    @property
    def ways(self) -> set[FailureMode]:
        return {self.fails, *self.named_cases}

    def explains(self, failure: FailedRequest) -> bool:
        if failure.sample == self.reproduction_id:
            return self.fails_like(failure)
        if self.cases and failure.sample and not set(failure.needed) <= {*self.when, *self.beside}:
            return False  # It fails on a condition that this bug was never seen to have.
        return failure.fails in self.ways_for(failure) and set(failure.checks) <= set(self.checks)

    def fails_like(self, failure: FailedRequest) -> bool:
        """Return whether the same thing is wrong as with this bug, whatever the request."""
        return failure.fails in self.ways and set(failure.checks[:1]) <= set(self.checks)

    def ways_for(self, request: SentRequest) -> set[FailureMode]:
        """Return the ways in which this bug can make the request fail. There are none if it spares the request."""
        if not meets(request.parts, self.when):
            return set()
        listed_ways = {way for way, cases in self.named_cases.items() if request.case in cases}
        is_of_its_clause = request.clause == self.clause
        follows_from_condition = is_of_its_clause and not self.cases
        if not request.sample:
            return listed_ways or ({self.fails} if follows_from_condition else set())
        if request.fingerprint(self.when) in self.passed:
            return set()
        may_be_new_with_this_seed = is_of_its_clause and bool(self.passed)
        return self.ways if listed_ways or follows_from_condition or may_be_new_with_this_seed else set()


class FoundBug(NamedTuple):
    """A bug that one run found, with the requests that showed it."""

    bug: Bug
    failures: list[FailedRequest]
    title: str

    @property
    def case_ids(self) -> list[str]:
        return list(dict.fromkeys(failure.case for failure in self.failures))


def explaining_bug(failure: FailedRequest, known: Sequence[Bug]) -> Bug | None:
    """Return the known bug that explains the failure, or None if it shows a new one.

    A request can meet two bugs at once. If it shrinks to a request that no known bug covers, it shows a new one.
    """
    explaining = [bug for bug in known if bug.explains(failure)]
    for bug in explaining:
        if meets(failure.smallest, bug.when):
            return bug
    shrinks_to_another_known_bug = any(_could_cause(bug, failure) for bug in known)
    return explaining[0] if explaining and shrinks_to_another_known_bug else None


def _could_cause(bug: Bug, failure: FailedRequest) -> bool:
    return bug.clause == failure.clause and bug.fails_like(failure) and meets(failure.smallest, bug.when)


def as_passed(fingerprints: set[str], failures: Iterable[FailedRequest], when: Condition) -> str:
    """Return a bug's `passed`: these fingerprints, without those of its failures."""
    return " ".join(sorted(fingerprints - {failure.fingerprint(when) for failure in failures}))


def cases_by_way(failures: Iterable[FailedRequest]) -> dict[FailureMode, list[str]]:
    cases: dict[FailureMode, set[str]] = {}
    for failure in failures:
        cases.setdefault(failure.fails, set()).add(failure.case)
    return {way: sorted(cases[way]) for way in sorted(cases)}
