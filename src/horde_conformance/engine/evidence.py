"""What the answers of a run show beyond their own cases."""

from collections.abc import Iterator

from ..cases.loader import Catalogue
from ..cases.overlay import horde_of
from ..cases.values import fill
from ..endpoints import FRONT
from ..horde.target import Target
from ..judge.finding import Cause, Finding
from ..judge.match import in_words, meets
from ..judge.result import StepResult
from ..observation import Job, Observation, Outcome

QUEUES_NOTHING = "refusal-queues-nothing"


class Evidence:
    def __init__(self, catalogue: Catalogue, target: Target) -> None:
        clauses = catalogue.clauses.values()
        self._rules = [(clause, fill(checks, target.value)) for clause in clauses for checks in clause.never_served]
        self._offered = catalogue.vocabulary.offered
        self._violations: dict[str, StepResult] = {}
        self._accepted: set[str] = set()  # Options.
        self._refused: set[str] = set()

    def listen(self, seen: Observation) -> None:
        if seen.endpoint is FRONT and seen.job is Job.YES:
            for clause, checks in self._rules:
                if clause.id not in self._violations and meets(checks, seen.document):
                    reason, never = (
                        "an answer that was given for another purpose breaks this rule",
                        ", ".join(in_words(checks)),
                    )
                    finding = Finding("fail", reason, expected=f"no job with {never}", actual="a job with just that")
                    self._violations[clause.id] = StepResult(finding, seen)

    def note(self, judged: StepResult) -> None:
        for seen in filter(None, (judged.seen, *judged.controls)):
            options = horde_of(seen.document["request"]).keys() & self._offered
            if seen.passed_validation:
                self._accepted |= options
            elif seen.outcome is Outcome.REFUSED and (
                seen is not judged.seen or judged.finding.cause is Cause.WRONGLY_REFUSED
            ):
                self._refused |= {
                    name for name in options if len(options) == 1 or seen.document["param"] == f"horde.{name}"
                }

    def violations(self, strays: list[Observation]) -> Iterator[tuple[str, StepResult]]:
        """Each clause that some answer broke, with the first such answer."""
        yield from self._violations.items()
        for seen in strays[:1]:
            reason = "a worker was handed the job of a request whose answer said that there was none"
            yield QUEUES_NOTHING, StepResult(Finding("fail", reason, expected="no job", actual="a job"), seen)

    def refused_everywhere(self) -> list[str]:
        """Where no option at all is accepted, the front lacks more than an option."""
        return sorted(self._refused - self._accepted) if self._accepted else []
