"""SIGINT, SIGTERM and SIGHUP, taken alike. One that comes before anyone can act on it waits."""

import signal
import threading
from collections.abc import Callable
from types import FrameType

_NUMBERS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _raise(name: str) -> None:
    raise KeyboardInterrupt(name)


class Signals:
    def __init__(self) -> None:
        self._pending: list[str] = []
        self._handler: Callable[[str], object] = self._pending.append
        # nohup has the hang-up ignored, and that stays so.
        ours = [n for n in _NUMBERS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
        in_main = threading.current_thread() is threading.main_thread()
        self._before = {number: signal.signal(number, self._take) for number in ours if in_main}

    def _take(self, number: int, frame: FrameType | None) -> None:
        self._handler(signal.Signals(number).name)

    def send_to(self, handler: Callable[[str], object] = _raise) -> None:
        """From now on call `handler` with each signal's name. By default, raise KeyboardInterrupt."""
        self._handler = handler
        while self._pending:
            handler(self._pending.pop())

    def hold(self) -> None:
        self._handler = self._pending.append

    def restore(self) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
