"""Sends signals to a process that runs own workers, and checks that it cleans up."""

import asyncio
import signal
import subprocess

from .harness import Outcome, one_case


class Interruption:
    """The reference front on real sockets, which signals the process that checks it.

    The first signal comes while an own worker holds a job, and the second while the workers are being retired.
    """

    def __init__(self, listen, first, second):
        self.front = listen(empty=True, native_gateway=self._before_native_request)
        _, self.case_file = one_case("send: {}, expect: served")
        self._first = first
        self._second = second
        self._signals_sent = 0
        self._process = None

    def run(self, command, **options):
        """Run `command` to its end, and check that it has left no worker in service and no job open."""
        # A child inherits an ignored SIGINT, as from a pytest in the background, but not a handler.
        previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            self._process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
            )
        finally:
            signal.signal(signal.SIGINT, previous_handler)
        with self._process as process:
            text, _ = process.communicate(timeout=60)
        assert_cleaned_up(self.front)
        assert self._signals_sent == 2, text
        return Outcome(process.returncode, text)

    async def _before_native_request(self, request):
        if self._signals_sent == 0 and any(job.worker for job in self.front.jobs):
            await self._send(self._first)
        elif self._signals_sent == 1 and request.method in ("PUT", "DELETE"):
            await self._send(self._second)

    async def _send(self, number):
        self._signals_sent += 1
        self._process.send_signal(number)
        await asyncio.sleep(0.2)  # So that the signal arrives before this request's answer.


def assert_cleaned_up(front):
    deployment = front.deployment
    assert not deployment.registry.online()
    assert all(attempt.closed for attempt in deployment.queue.attempts.values())
    assert not [job for job in front.jobs if job.waiting]
    assert not any(account.suspicion for account in deployment.registry.accounts.values())
