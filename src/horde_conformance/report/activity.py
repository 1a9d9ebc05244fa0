"""What a run's traffic is doing at one moment. The runner gives it, and the progress line shows it."""

from dataclasses import dataclass

from ..support.text import count, listed


@dataclass(frozen=True)
class OpenRequest:
    case_id: str  # Empty if it is for no case.
    sent_at: float  # By the run's own clock.


@dataclass(frozen=True)
class Activity:
    requests: int  # Sent so far.
    throttled: dict[int, int]  # How many answers looked like a rate limiter's, by their status.
    is_backing_off: bool  # Whether a request is being held back because of those.
    keeping_to: str  # The flag whose limit a request is waiting for, such as "--rate 1.4", or nothing.
    oldest_open: OpenRequest | None = None
    front_is_down_because: str = ""  # Set while --wait lasts.

    @property
    def throttling(self) -> str:
        """The throttled answers in words, such as "12 answers of 429", or nothing if there were none."""
        return listed([f"{count(number, 'answer')} of {status}" for status, number in sorted(self.throttled.items())])
