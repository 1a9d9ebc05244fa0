"""The entries of a baseline, and which failures they excuse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..bugs import ANY, Bug, FailedRequest, FailureMode, FoundBug, explaining_bug
from ..cases.field_types import as_list
from ..report.found import failure_of
from ..results import CaseResult
from ..support.text import encodable, listed

# The milder ways, the mildest first. All the others are equally grave.
_SEVERITY: dict[FailureMode, int] = {"warning": 1, "wrong-code": 2, "wrong-status": 3}
_SEVERITY_OF_OTHERS = 4


class Exemption(BaseModel):
    """One case or one rule that may fail. Users write these, as --update-baseline did before 0.8.0."""

    model_config = ConfigDict(extra="forbid")

    # One case that may fail. It is stale when the case passes, and an update turns it into an entry for its bug.
    case: str = ""
    # A rule whose cases may all fail. It is stale when a run judges all its written cases, and none fails.
    clause: str = ""
    # The ways that are allowed, with any milder one. Empty allows every way.
    fails: Annotated[list[FailureMode], BeforeValidator(as_list)] = []
    # Beside `clause`: a case. The entry then covers only the bug that this case shows, and an update rewrites it.
    example: str = ""
    # Beside `clause`: the cases that must not fail all the same.
    excepted: Annotated[list[str], BeforeValidator(as_list)] = Field([], alias="except")

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if bool(self.case) == bool(self.clause):
            raise ValueError("an entry has either 'case' or 'clause'")
        if (self.example or self.excepted) and self.case:
            raise ValueError("'example' and 'except' belong to an entry with 'clause'")
        return self

    def covers(self, failure: FailedRequest) -> bool:
        return failure.case == self.case or (failure.clause == self.clause and failure.case not in self.excepted)

    def allows(self, way: FailureMode) -> bool:
        return not self.fails or way in self.fails or _severity(way) < max(map(_severity, self.fails))


def _severity(way: FailureMode) -> int:
    return _SEVERITY.get(way, _SEVERITY_OF_OTHERS)


@dataclass(eq=False)
class Entry:
    subject: Bug | Exemption
    reason: str = ""
    title: str = ""  # A bug in words, for the file's readers.
    comments: list[str] = field(default_factory=list)
    comment_after_reason: str = ""

    @property
    def shown_by(self) -> str:
        """The id of the case or the reproduction that shows its bug. An entry for a whole clause has none."""
        subject = self.subject
        return subject.reproduction_id if isinstance(subject, Bug) else subject.case or subject.example

    def take_comments_of(self, other: "Entry") -> None:
        self.comments += other.comments
        if not self.comment_after_reason:
            self.comment_after_reason = other.comment_after_reason
        elif other.comment_after_reason not in ("", self.comment_after_reason):
            self.comments.append(other.comment_after_reason)

    @property
    def name(self) -> str:
        """What the reports call it."""
        subject = self.subject
        if isinstance(subject, Exemption):
            return encodable(subject.case or f"rule {subject.clause}")
        parts = [name if value == ANY else f"{name}: {value}" for name, value in subject.when.items()]
        condition = f" with {listed(parts)}" if parts else ""
        way = f"wrong {listed(subject.checks)}" if subject.fails == "wrong-result" else subject.fails
        return encodable(f"{subject.clause}: {way}{condition}, as in {self.shown_by}")


class Excuses:
    """Finds the entry that excuses a failure. `found` are the bugs of the run, once it is over."""

    def __init__(self, entries: Sequence[Entry], found: Sequence[FoundBug] = ()) -> None:
        self._found = found
        self._named_cases = {entry.shown_by for entry in entries}
        self._bugs = [entry.subject for entry in entries if isinstance(entry.subject, Bug)]
        self._entry_of_bug = {id(entry.subject): entry for entry in entries}
        self._exemptions = {
            (entry.subject.case, entry.subject.clause): (entry, entry.subject)
            for entry in entries
            if isinstance(entry.subject, Exemption)
        }

    def entry_for(self, failure: FailedRequest) -> Entry | None:
        if bug := explaining_bug(failure, self._bugs):
            return self._entry_of_bug[id(bug)]
        for entry, exemption in self._exemptions_for(failure):
            # A generated or explored case can show several bugs, and its entry excuses only one.
            is_for_one_bug = exemption.example or (exemption.case and failure.sample)
            if is_for_one_bug and self._found and not self._is_of_bug_shown_by(entry, failure):
                continue
            if exemption.allows(failure.fails):
                return entry
        return None

    def is_exempt(self, case: CaseResult) -> bool:
        """Return whether an entry exempts the case's whole clause, and not just one bug in it."""
        return any(
            exemption.clause and not exemption.example for _, exemption in self._exemptions_for(failure_of(case))
        )

    def listed_ways(self, failure: FailedRequest) -> list[FailureMode]:
        """Return the ways in which the entries say that this request fails."""
        ways = {way for bug in self._bugs for way in bug.ways_for(failure)}
        return sorted(ways.union(*(exemption.fails for _, exemption in self._exemptions_for(failure))))

    def bug_shown_by(self, entry: Entry) -> FoundBug | None:
        """Return the one bug that an exemption stands for.

        If its case shows several, that is the bug of which the baseline names the most cases.
        """
        shown = [found for found in self._found if entry.shown_by in found.case_ids]
        return max(shown, key=lambda found: len(self._named_cases.intersection(found.case_ids)), default=None)

    def _is_of_bug_shown_by(self, entry: Entry, failure: FailedRequest) -> bool:
        found = self.bug_shown_by(entry)
        return found is not None and any(each is failure for each in found.failures)

    def _exemptions_for(self, failure: FailedRequest) -> Iterator[tuple[Entry, Exemption]]:
        for_its_case, for_its_clause = (failure.case, ""), ("", failure.clause)
        for key in (for_its_case, for_its_clause):
            if key in self._exemptions:
                entry, exemption = self._exemptions[key]
                if exemption.covers(failure):
                    yield entry, exemption
