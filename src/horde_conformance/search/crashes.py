"""Finds out whether an error that a repeat did not meet comes with a rule's request, or with any request.

Behind a balancer, one replica may crash on what it should refuse. So the request and its control are sent by turns, on
new connections. If errors come by chance, two in three fall on the control, which goes twice in each turn. So the
request meets seven before the control meets one in at most one run of 2,187.
"""

import asyncio
from dataclasses import replace

from ..cases.steps import Aim
from ..front.front import Front
from ..judge.answer import Answer
from ..judge.finding import Finding, Kind
from ..judge.match import describe
from ..judge.result import TrialResult, Tries
from .trial import Trial

_ERRORS_THAT_CONVINCE = 7
_QUIET_TURNS = 45  # After so many in a row without an error, the test ends.


def needs_crash_test(result: TrialResult) -> bool:
    """Return whether a request that the front must refuse by itself was refused only on a repeat."""
    step, answer = result.step, result.answer
    if not (result.holds and step and answer and answer.failed_tries):
        return False
    return step.aim is Aim.REFUSED and step.is_chat and not step.is_for_backend and step.delivery.max_copies == 1


class CrashTest:
    def __init__(self, front: Front) -> None:
        self._front = front
        self._turn = asyncio.Lock()
        self._control_met_error = False  # Errors then come with any request, and no further test is made.
        self._proven: dict[str, Tries] = {}  # By clause.

    async def judge(self, result: TrialResult, trial: Trial) -> TrialResult:
        """Return a failure if the error comes with the trial's request alone, and otherwise `result`."""
        assert result.answer
        clause = trial.case.clause
        async with self._turn:
            if clause not in self._proven and (tries := await self._test(trial)):
                self._proven[clause] = tries
        if clause not in self._proven:
            return result
        error = result.answer.failed_tries[0]
        reason = "the front answered with an error that its controls never got"
        finding = Finding("fail", reason, Kind.CRASH, expected=describe(trial.step.expect), actual=error.summary)
        return replace(result, finding=finding, answer=error, tries=self._proven[clause])

    async def _test(self, trial: Trial) -> Tries | None:
        """Return how often the request met an error, or None if that does not convince."""
        control = replace(trial.controls[0], share=None)
        errors = sent = quiet_turns = 0
        while errors < _ERRORS_THAT_CONVINCE:
            if self._control_met_error or quiet_turns == _QUIET_TURNS:
                return None
            answer, *controls = await asyncio.gather(*map(self._front.send, (trial.request, control, control)))
            self._control_met_error = any(map(_met_error, controls))
            if not all(each.passed_validation for each in controls):
                return None
            sent += 1
            errors += _met_error(answer)
            quiet_turns = 0 if _met_error(answer) else quiet_turns + 1
        return None if self._control_met_error else Tries(errors, sent)


def _met_error(answer: Answer) -> bool:
    return answer.is_trouble or bool(answer.failed_tries)
