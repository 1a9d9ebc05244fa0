"""The front under test. Each request of a case and each of its controls goes through `Front.send`."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ..contract import codes
from ..contract.calls import Call
from ..contract.endpoints import FRONT, ROUTES, Endpoint
from ..judge.answer import Answer, JobCreated, Outcome
from ..judge.exceptions import CannotJudge, Inconclusive, NotApplicable, Skip
from ..judge.wording import same_in_every_word
from ..support.tasks import SingleFlight
from .base_control import ValidRequests
from .client import Client
from .job_errors import JobErrors
from .lacks import Lacks, OptionalPart
from .limits import Purpose
from .outages import OutageWatch
from .request import Guarding, Request
from .validator import Validator


class Front:
    """The front, and its native route if the run has one."""

    def __init__(self, client: Client, valid: ValidRequests) -> None:
        self.client = client
        self.budget = client.budget
        self.lacks = Lacks()
        self._valid = valid
        self._validators = {endpoint: Validator(client, endpoint, valid) for endpoint in ROUTES.values()}
        self.outages = OutageWatch(client.history, self._validators)
        self._job_errors = JobErrors(client, self._validators[FRONT])
        # A clause's refusals keep the pace once one has got past the front, or a probe has shown that they would.
        self._leaking_clauses: set[str] = set()
        self._probes_by_clause = SingleFlight[bool | None](is_reusable=lambda result: result is not None)
        self._parts = SingleFlight[bool]()

    @property
    def needs_jobs_for_controls(self) -> bool:
        """Whether even the base control becomes a job, as on a front that ignores `max_kudos`."""
        return self._validators[FRONT].base.makes_job

    async def base_control(self, endpoint: Endpoint) -> Answer:
        """Return the answer that accepted the plain request. Raise AbortRun or Inconclusive if none did."""
        return await self._validators[endpoint].base.answer()

    async def require_cap(self, endpoint: Endpoint) -> None:
        """Raise NotApplicable unless the kudos cap halts a request, so that a case can rely on its answer."""
        if (await self.base_control(endpoint)).meaning != codes.CAP:
            raise NotApplicable("a kudos cap of 1 halts no request on this front")

    async def send(self, request: Request) -> Answer:
        """Return the answer to the request. Raise NeedsGeneration if it could become a job that cannot be spared."""
        endpoint = request.call.endpoint
        if endpoint.is_backend or request.purpose is Purpose.JOB:
            await self.base_control(endpoint)  # No job is spent before the key and the model are known to be good.
        self._skip_if_header_is_taken(request.call)
        is_paced = request.refused_by in self._leaking_clauses or await self._is_left_to_backend(request)
        answer = await self._validate(request, is_paced) if self._needs_guard(request) else None
        if answer is None:
            answer = await self._send_unguarded(request, is_paced)
        elif answer.is_refused_by_front and request.guarding is Guarding.AFTER_A_JOB and self._valid.has_model:
            # The guard has shown that no job will come of it. But the case is about the request as it is written.
            answer = await self._send_unguarded(request, is_paced=False)
        self._count(request, answer)
        return answer

    async def send_at_once(self, requests: list[Request]) -> list[Answer]:
        """Send the requests at the same moment and without guards, outside the pace and the concurrency."""
        await self.base_control(requests[0].call.endpoint)
        in_burst = [replace(each, purpose=Purpose.BURST, guarding=Guarding.NEVER, share=None) for each in requests]
        return await asyncio.gather(*map(self.send, in_burst))

    async def accepts(self, part: OptionalPart) -> bool:
        """Return False if the front refuses this part even in a plain request, and True if it was not seen to."""
        with suppress(CannotJudge):
            return await self._parts.run(("use", part.use.call), lambda: self._try_use(part))
        return True

    async def may_take(self, part: OptionalPart, *, must_know: bool) -> bool:
        """Return False if a plain request with this part draws a refusal or any other error.

        It is asked with a colon id, which costs nothing. If that cannot tell, only `must_know` has other guards tried.
        """
        with suppress(CannotJudge):
            key = "cheap use", part.name, repr(part.value)
            return await self._parts.run(key, lambda: self._try_cheaply(part, must_know))
        return True

    async def reads(self, part: OptionalPart) -> bool:
        """Return False if the front takes even a misuse of this part."""
        if misuse := part.misuse:
            with suppress(CannotJudge):
                return await self._parts.run(("misuse", misuse.call), lambda: self._try_misuse(part, misuse))
        return True

    async def _is_left_to_backend(self, request: Request) -> bool:
        """Return whether the front leaves this request's clause to the backend. An extra request asks that once."""
        if self.client.settings.rate and request.refused_by and request.purpose is Purpose.FRONT:
            ask = partial(self._validators[request.call.endpoint].passes_fronts_checks, request)
            with suppress(CannotJudge):
                return bool(await self._probes_by_clause.run(request.refused_by, ask))
        return False

    def _needs_guard(self, request: Request) -> bool:
        if request.guarding is Guarding.NEVER or request.call.body is None:
            return False
        # If the front lists no model, ours is made up, and it may refuse a request just for that. A guard's answer is
        # known in advance, so only with one can the two refusals be told apart.
        if request.guarding is Guarding.ALWAYS or not self._valid.has_model:
            return True
        return self.budget.has_cost_a_job(request.refused_by)

    async def _validate(self, request: Request, is_paced: bool) -> Answer | None:
        """Send the request with a job guard. Return None if none works."""
        answer = await self._validators[request.call.endpoint].validate(request, is_paced)
        if answer is None and not self._valid.has_model:
            raise Inconclusive("this front looks the model up before it validates, and it lists none")
        return answer

    async def _send_unguarded(self, request: Request, is_paced: bool) -> Answer:
        validator = self._validators[request.call.endpoint]
        skip = self.budget.why_not(request.priority, request.refused_by, validator.base.makes_job)
        if skip and not self.client.has_sent(request.call, request.share, request.plan):
            raise skip
        purpose = Purpose.BACKEND if is_paced and request.purpose is Purpose.FRONT else request.purpose
        examine = partial(self._job_errors.examine, request)
        answer = await self.client.send(
            request.call, purpose, request.share, request.plan, request.expected_statuses, examine
        )
        return await validator.with_backend_refusal_recognised(answer)

    def _count(self, request: Request, answer: Answer) -> None:
        if answer.job_created is not JobCreated.NO:
            self.budget.charge(request.priority, request.refused_by, jobs=1 + len(answer.failed_tries))
        got_past_front = answer.passed_validation or answer.reached_backend
        if request.refused_by and request.purpose is Purpose.FRONT and got_past_front:
            self._leaking_clauses.add(request.refused_by)

    async def _try_use(self, part: OptionalPart) -> bool:
        if not (await self.send(part.use)).is_refused_by_front:
            return True
        await self._add_lack_unless_all_is_refused(part)
        return False

    async def _try_cheaply(self, part: OptionalPart, must_know: bool) -> bool:
        async def ask(request: Request) -> Answer | None:
            answer = await self._validators[FRONT].try_with_colon(request)
            return await self.send(request) if answer is None and must_know else answer

        answer = await ask(part.use)
        if answer is None or answer.passed_validation or answer.reached_backend:
            return True
        self._add_lack(part, await ask(self._plain_like(part.use)))
        return False

    def _plain_like(self, request: Request) -> Request:
        return replace(request, call=Call.chat(FRONT, self._valid.base), share=None)

    async def _add_lack_unless_all_is_refused(self, part: OptionalPart) -> None:
        self._add_lack(part, await self._validators[FRONT].validate(self._plain_like(part.use), is_paced=False))

    def _add_lack(self, part: OptionalPart, answer_without_part: Answer | None) -> None:
        if answer_without_part and not answer_without_part.passed_validation:
            raise Inconclusive("the front refuses every request at the moment")
        self.lacks.add({part.name: part.value})

    async def _try_misuse(self, part: OptionalPart, misuse: Request) -> bool:
        answer = await self.send(misuse)
        if answer.passed_validation or answer.reached_backend:
            self.lacks.add({part.name: part.value})
            return False
        # A gateway may drop the part, and put in a model that does not exist. A valid use then fares no better.
        may_be_about_model = answer.outcome is Outcome.REFUSED and (answer.status == 404 or answer.is_in_own_words)
        if may_be_about_model and same_in_every_word(answer, await self.send(part.use)):
            await self._add_lack_unless_all_is_refused(part)
            return False
        return True

    def _skip_if_header_is_taken(self, call: Call) -> None:
        own_headers = [header.name.lower() for header in call.headers]
        if call.key:
            own_headers.append(call.endpoint.key_header[0].lower())
        for name in self.client.settings.headers:
            if name.lower() in own_headers:
                raise Skip(f"--header sets {name.lower()}, which this case needs for itself")
