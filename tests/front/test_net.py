"""Events, pacing, and the transport on real sockets."""

import asyncio
import time
from email.utils import formatdate

import pytest
from starlette.responses import StreamingResponse

from horde_conformance.contract.messages import events
from horde_conformance.front.throttle import Pacer, Window, now, retry_after

from support.fronts import on_post


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_events_and_comments_come_in_order(newline):
    text = ": wait\n\nevent: a\ndata: 1\ndata:2\n\nerror: no\n\ndata: last".replace("\n", newline)
    assert list(events(text)) == [
        {"comment": "wait"},
        {"event": "a", "data": "1\n2"},
        {"error": "no"},
        {"data": "last"},
    ]


def test_retry_after():
    for value, seconds in ("7", 7), ("0.5", 0.5), ("soon", 0), (formatdate(time.time() + 10**6, usegmt=True), 10**6):
        assert retry_after({"retry-after": value}) == pytest.approx(seconds, rel=0.01)


def test_a_pacer_spaces_requests_and_a_window_lets_bursts_through(network):
    async def main():
        pacer, window = Pacer(2), Window(3, 10)

        async def paced():
            async with pacer.turn():
                return now()

        async def windowed():
            await window.enter()
            return now() - 4

        return [await asyncio.gather(*(each() for _ in range(number))) for each, number in ((paced, 3), (windowed, 7))]

    with asyncio.Runner(loop_factory=network.runtime.new_loop) as runner:
        assert runner.run(main()) == [[0, 2, 4], [0, 0, 0, 10, 10, 10, 20]]


def test_an_endless_body_is_cut_off(listen, run):
    async def endless():
        while True:
            yield b" " * 65536
            await asyncio.sleep(0)

    outcome = run(
        listen(gateway=lambda request: on_post(StreamingResponse(endless()))(request)).url, "-k", "colon-escaped"
    )
    assert (outcome.code, "size limit" in outcome.text) == (3, True)
