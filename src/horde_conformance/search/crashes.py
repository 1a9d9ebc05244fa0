"""Finds out whether an error that a repeat did not meet comes with a rule's request, or with any request.

Behind a balancer, one replica may crash on what it should refuse. So each turn sends the request once and its control
twice, on new connections. If errors came by chance, the first seven would all hit the request once in 3^7 = 2,187 runs.
"""

import asyncio
from dataclasses import replace

from ..cases.steps import Aim
from ..front.front import Front
from ..judge.answer import Answer
from ..judge.assess import assess
from ..judge.finding import Finding, Kind
from ..judge.match import describe
from ..judge.result import TrialResult
from ..results import Tries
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
            if clause not in self._proven:
                answers = await self._send_by_turns(trial)
                if answers and answers[-1].passed_validation:  # Some replica does not even refuse it.
                    return replace(result, finding=assess(trial.step, answers[-1]), answer=answers[-1])
                if sum(map(_met_error, answers)) < _ERRORS_THAT_CONVINCE:
                    return result
                self._proven[clause] = Tries(_ERRORS_THAT_CONVINCE, len(answers))
        error = result.answer.failed_tries[0]
        reason = "the front answered with an error that its controls never got"
        finding = Finding("fail", reason, Kind.CRASH, expected=describe(trial.step.expect), actual=error.summary)
        return replace(result, finding=finding, answer=error, tries=self._proven[clause])

    async def _send_by_turns(self, trial: Trial) -> list[Answer]:
        """Return the request's answers, up to the one that decides. Return none if its control fared no better."""
        control = replace(trial.controls[0], share=None)
        answers: list[Answer] = []
        while not self._control_met_error:
            answer, *controls = await asyncio.gather(*map(self._front.send, (trial.request, control, control)))
            self._control_met_error = any(map(_met_error, controls))
            if self._control_met_error or not all(each.passed_validation for each in controls):
                break
            answers.append(answer)
            has_gone_quiet = len(answers) >= _QUIET_TURNS and not any(map(_met_error, answers[-_QUIET_TURNS:]))
            if answer.passed_validation or has_gone_quiet or sum(map(_met_error, answers)) == _ERRORS_THAT_CONVINCE:
                return answers
        return []


def _met_error(answer: Answer) -> bool:
    return answer.is_trouble or bool(answer.failed_tries)
