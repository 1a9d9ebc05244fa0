"""When a request may be sent again."""

import time
from email.utils import parsedate_to_datetime

from .budget import created_job
from .reply import Reply

THROTTLED_ATTEMPTS = 5
OTHER_ATTEMPTS = 3
MAX_WAIT = 60  # Seconds, over all the retries of one request.


def retry_delay(reply: Reply, attempts: int, waited: float) -> float | None:
    """Seconds to wait before another attempt, or None if there must be none."""
    advice = reply.headers.get("x-should-retry")
    if advice == "false" or created_job(reply) is not False:
        return None
    passing = (
        reply.dropped or not reply.delivered or reply.status in (502, 503, 504) or (advice == "true" and reply.silence)
    )
    if not (reply.throttled or passing) or attempts >= (THROTTLED_ATTEMPTS if reply.throttled else OTHER_ATTEMPTS):
        return None
    delay = max(_retry_after(reply.headers.get("retry-after", "")), 0.25 * 2.0 ** (attempts - 1 + reply.throttled))
    return delay if waited + delay <= MAX_WAIT else None


def _retry_after(value: str) -> float:
    try:
        return float(value) if value.replace(".", "", 1).isdecimal() else _seconds_until(value)
    except (ValueError, OverflowError):
        return 0


def _seconds_until(date: str) -> float:
    return parsedate_to_datetime(date).timestamp() - time.time()
