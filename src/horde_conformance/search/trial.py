"""A trial: one filled-in request with its controls and its expectation, and how each may be sent."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from ..cases.steps import Aim, Case, Step
from ..contract import codes
from ..contract.bodies import Json, models_of
from ..contract.calls import Call
from ..contract.context import is_large_job
from ..contract.messages import Framing
from ..front.budget import Priority
from ..front.limits import Purpose
from ..front.request import SHARED, Depth, Guarding, Request
from ..judge.exceptions import NotApplicable
from .bind import Binding
from .target import Target


@dataclass(frozen=True, slots=True)
class Trial:
    case: Case
    step: Step  # With its values filled in.
    request: Request
    controls: tuple[Request, ...]  # Each with a job guard.
    beside: tuple[Request, ...]  # Those that are sent at the same moment as `request`.
    job_share: Hashable  # Under this, equal controls that must be served are sent once.

    @property
    def size(self) -> int:
        """About how many bytes it sends, with its copies and padding."""
        calls = [request.call for request in (self.request, *self.beside)]
        return sum(max(len(call.text or ""), call.framing.pad_to) for call in calls)


class ControlsShare(Enum):
    """What the controls have in common with their request, apart from their bodies."""

    NOTHING = auto()
    FRAMING = auto()  # Its path, its compression and its chunks, any of which a front may refuse.
    ALL_BUT_BODY = auto()


class Terms(NamedTuple):
    """How the trials of one kind may be sent."""

    refusal_guarding: Guarding  # For a request that the front must refuse.
    valid_priority: Priority  # For a valid request that no guard halts.
    refusal_priority: Priority = Priority.REFUSAL
    job_priority: Priority = Priority.NEEDED  # For a request that is meant to become a job.
    about_front_alone: tuple[Aim, ...] = ()  # With these aims, the backend's checks of its fields do not matter.
    shares_jobs: bool = False  # Equal requests of several cases make one job.
    controls_share: ControlsShare = ControlsShare.FRAMING
    guards_large: bool = False  # A bundled request that could become a large job for a volunteer needs a job guard.


# A written refusal goes without a guard for as long as it can, just as a client's request would.
WRITTEN = Terms(Guarding.AFTER_A_JOB, Priority.OPTIONAL, shares_jobs=True, guards_large=True)
EXAMPLE = Terms(Guarding.ALWAYS, Priority.OPTIONAL, guards_large=True)
PLAIN_ROW = Terms(Guarding.ALWAYS, Priority.NEVER, about_front_alone=(Aim.REFUSED, Aim.ACCEPTED))
ROW = PLAIN_ROW._replace(controls_share=ControlsShare.NOTHING)  # So all rows have the same controls.
ROW_WITH_OWN_CONTROLS = PLAIN_ROW._replace(controls_share=ControlsShare.ALL_BUT_BODY)
SMALLER = Terms(
    Guarding.ALWAYS,
    Priority.NEVER,
    refusal_priority=Priority.SHRINKING,
    job_priority=Priority.SHRINKING,
    about_front_alone=(Aim.REFUSED,),
)


class TrialMaker:
    """Makes the trials of one attempt at a case."""

    def __init__(self, case: Case, binding: Binding, target: Target, terms: Terms, attempt: Hashable) -> None:
        """Different attempts share no job."""
        self._case = case
        self._binding = binding
        self._target = target
        self._terms = terms
        self._job_share = attempt, case.id if case.alone else None
        self._times_sent = Counter[Call]()  # A request that the case repeats is a job of its own each time.

    def trial(self, step: Step) -> Trial:
        """Return the trial of a filled-in step. Raise Skip if it would show nothing on this front."""
        expects_unknown_model = step.aim is Aim.REFUSED and step.expects_value("code", codes.UNKNOWN_MODEL)
        if expects_unknown_model and all(map(self._target.is_in_use, models_of(step.body))):
            raise NotApplicable("a worker has registered the id that this case takes for unknown")
        call = self._binding.call_for(step)
        request = self._request(step, call)
        if self._would_be_too_large(step, call):
            request = replace(request, guarding=Guarding.ALWAYS, priority=Priority.NEVER)
        if step.aim.takes_job and self._terms.shares_jobs and not step.endpoint.is_backend:
            request = replace(request, share=(self._job_share, self._times_sent[call]))
            self._times_sent[call] += 1
        copies = [request] * (self._binding.copies(step) - 1)
        others = [replace(request, call=call.with_body(body)) for body in step.delivery.together]
        controls = tuple(self._control(step, call, body) for body in step.controls)
        share_of_first_sending = self._job_share, 0  # A served control and an equal request make one job.
        return Trial(self._case, step, request, controls, (*copies, *others), share_of_first_sending)

    def _request(self, step: Step, call: Call) -> Request:
        terms = self._terms
        plan = self._target.pool.poll_plan(step, self._binding.lookup)
        request = Request(call, Purpose.JOB, plan=plan, expected_statuses=step.expected_statuses)
        if step.aim.takes_job:
            return replace(request, priority=terms.job_priority)
        if step.aim is Aim.ANSWERED:
            return replace(request, purpose=Purpose.BACKEND)

        depth = Depth.ALL if step.is_for_backend else self._depth(step, step.body or {})
        if step.aim is Aim.REFUSED:
            needs_cap_added = step.capped and step.raw is None  # A raw body has the cap already.
            return replace(
                request,
                purpose=_purpose(step),
                guarding=self._guarding_of_refusal(step, call),
                depth=depth,
                priority=Priority.OPTIONAL if needs_cap_added else terms.refusal_priority,
                refused_by=self._case.clause,
                keeps_model=bool(step.other_model),
            )
        purpose = _purpose(step)
        is_malformed = call.body is None and purpose is not Purpose.JOB  # It can take no guard, and should need none.
        priority = terms.refusal_priority if is_malformed else self._valid_priority(step)
        return replace(request, purpose=purpose, guarding=Guarding.ALWAYS, depth=depth, priority=priority)

    def _would_be_too_large(self, step: Step, call: Call) -> bool:
        is_ours_to_limit = self._terms.guards_large and not (self._case.is_literal or self._target.pool.own_facts)
        if not is_ours_to_limit or step.aim.takes_job or call.body is None or not call.is_chat:
            return False
        return is_large_job(call.body)

    def _control(self, step: Step, call: Call, body: Json) -> Request:
        return Request(
            self._call_of_control(call, body),
            Purpose.JOB,
            Guarding.ALWAYS,
            depth=Depth.ALL if step.capped else self._depth(step, body),
            priority=self._valid_priority(step),
            share=SHARED,
        )

    def _call_of_control(self, call: Call, body: Json) -> Call:
        plain = Call.chat(call.endpoint, body)
        is_about_its_body = call.is_chat and body != call.body  # Otherwise its framing may be what the case is about.
        match self._terms.controls_share:
            case ControlsShare.ALL_BUT_BODY:
                return call.with_body(body)
            case ControlsShare.FRAMING if is_about_its_body:
                framing = Framing(gzip=call.framing.gzip, chunked=call.framing.chunked)
                return replace(plain, path=call.path, framing=framing)
        return plain

    def _guarding_of_refusal(self, step: Step, call: Call) -> Guarding:
        if step.capped:
            return Guarding.ALWAYS
        guard_would_change_result = step.given or step.has_check_on("jobs")
        if guard_would_change_result or not call.is_chat:
            return Guarding.NEVER
        if self._terms.refusal_guarding is Guarding.ALWAYS and (step.about_model or step.is_for_backend):
            # Only an option can guard such a request, and that option could be what its failure depends on.
            # The one job that it may then make can be a large one.
            return Guarding.NEVER if self._target.pool.own_facts else Guarding.AFTER_A_JOB
        return self._terms.refusal_guarding

    def _valid_priority(self, step: Step) -> Priority:
        """A step that says `stop: cap` counts on making no job, so it gets none unasked."""
        priority = self._terms.valid_priority
        return Priority.OPTIONAL if step.capped and priority is Priority.BASIC else priority

    def _depth(self, step: Step, body: Json) -> Depth:
        is_about_front_alone = step.aim in self._terms.about_front_alone and not step.is_for_backend
        return Depth.FRONT if is_about_front_alone else self._target.depth_for(body)


def _purpose(step: Step) -> Purpose:
    """Return how far a conforming front takes a step that is to be accepted or refused, if it has no guard."""
    upstream_accepts_it = step.aim is Aim.ANY and any(expected.outcome == "accepted" for expected in step.wire)
    if step.aim is Aim.ACCEPTED or upstream_accepts_it:
        return Purpose.JOB
    return Purpose.BACKEND if step.is_for_backend else Purpose.FRONT
