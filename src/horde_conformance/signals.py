"""Takes the signals that ask a process to stop, so that a run can clean up first."""

import signal
import threading
from collections.abc import Callable
from types import FrameType

# Windows has no SIGHUP.
_STOP_SIGNALS = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Signals:
    """Takes SIGINT, SIGTERM and SIGHUP alike, until `restore`. They are held until `forward_to` names a callback.

    Python handles signals in the main thread alone, so in any other this does nothing.
    """

    def __init__(self) -> None:
        self._held: list[str] = []
        self._callback: Callable[[str], object] = self._held.append
        self._previous_handlers = {}
        if threading.current_thread() is not threading.main_thread():
            return
        for number in _STOP_SIGNALS:
            is_under_nohup = number.name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
            if not is_under_nohup:
                self._previous_handlers[number] = signal.signal(number, self._handle)

    def forward_to(self, callback: Callable[[str], object]) -> None:
        """Call `callback` with the name of each signal that was held, and of each that comes from here on."""
        self._callback = callback
        while self._held:
            callback(self._held.pop())

    def hold(self) -> None:
        """Keep each signal from here on for the next callback."""
        self._callback = self._held.append

    def restore(self) -> None:
        """Put the previous handlers back."""
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self._callback(signal.Signals(number).name)


def raise_keyboard_interrupt(signal_name: str) -> None:
    """Treat any signal as Python treats Ctrl-C. This is a callback for `Signals.forward_to`."""
    raise KeyboardInterrupt(signal_name)
