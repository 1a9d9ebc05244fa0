"""A run that goes on in its thread while pytest reports one test after another."""

from contextlib import nullcontext

import pytest

from ..results import CaseResult
from ..runner.preflight import cautions
from ..runner.session import Session
from ..support.signals import Signals
from ..support.text import log_safe
from .outcomes import Outcomes

_SECONDS_BETWEEN_LOOKS = 0.5  # How often a waiting test looks for a message from the run.


class LiveRun:
    """Creating one starts it."""

    def __init__(self, config: pytest.Config, session: Session) -> None:
        self.session = session
        self.outcomes = Outcomes(session)
        self._config = config
        self._results: dict[str, CaseResult] = {}
        self._is_stopping = False
        for caution in cautions(session.plan):
            self._say(f"warning: {caution}")
        signals = Signals()  # This holds any signal until the run has started and can be told to stop.
        config.add_cleanup(signals.restore)
        session.start()
        signals.forward_to(self._on_signal)

    def wait_for_result(self, case_id: str) -> CaseResult:
        if case_id in self._results:
            return self._results[case_id]
        for result in self.session.results(timeout=_SECONDS_BETWEEN_LOOKS):
            for sentence in self.session.announcements():
                self._say(sentence)
            if result is None:
                continue
            self._results[result.id] = result
            if result.id == case_id:
                return result
        self.session.finish()  # The run has ended without this result, so this raises its error.
        raise KeyError(case_id)

    def stop(self) -> None:
        """End the run if it is still going, and wait for its clean-up and its reports."""
        self._is_stopping = True
        if self.outcomes.has_failed:
            self.session.stop_after_failure()
        else:
            self.session.interrupt("pytest stopped before this case was judged")
        self.session.finish()

    def _on_signal(self, signal_name: str) -> None:
        """Stop the run, and stop pytest as Ctrl-C does. A signal during the clean-up is dropped."""
        if self._is_stopping and not self.session.is_finished:
            return
        self._is_stopping = True
        self.session.interrupt_by_signal(signal_name)
        raise KeyboardInterrupt(signal_name)

    def _say(self, sentence: str) -> None:
        """Show a line at once, even while pytest captures the output of a test."""
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else nullcontext():
            writer = self._config.get_terminal_writer()
            if writer.width_of_current_line:
                writer.line()
            writer.line(log_safe(sentence))
            writer.flush()
