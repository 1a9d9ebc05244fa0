"""Takes the signals that ask a process to stop, so that a run can clean up first."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

# Windows has no SIGHUP.
_STOP_SIGNALS = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Signals:
    """Handles SIGINT, SIGTERM and SIGHUP alike, from the moment that it is created until `restore`.

    At first it only holds the signals that come. `forward_to` passes them on to a callback.
    Python handles signals in the main thread alone, so in any other this does nothing.
    """

    def __init__(self) -> None:
        self._held: list[str] = []
        self._callback: Callable[[str], object] = self._held.append
        self._previous_handlers = {}
        if not _is_main_thread():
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


@contextmanager
def deferred_signals(on_signal: Callable[[str], object]) -> Iterator[None]:
    """Put off the effect of SIGINT, SIGTERM and SIGHUP until the block ends. Use it inside another program's process.

    `on_signal` is called at once with each signal's name, and should make the block end soon. Then the previous
    handlers are put back, and each signal that came is delivered to its own: once, as a blocked signal would be.
    """
    received: list[int] = []

    def record(number: int, frame: FrameType | None) -> None:
        if number not in received:
            received.append(number)
        on_signal(signal.Signals(number).name)

    previous_handlers = {number: signal.signal(number, record) for number in _deferrable_signals()}
    try:
        yield
    finally:
        # SIGINT goes back last, because a KeyboardInterrupt would end this loop.
        for number, handler in reversed(previous_handlers.items()):
            signal.signal(number, handler)
        _deliver_all(received)


def _deferrable_signals() -> list[signal.Signals]:
    """Return the stop signals whose effect can be put off.

    That leaves out one that is ignored, and one whose handler was not set from Python and so cannot be put back.
    """
    if not _is_main_thread():
        return []
    return [number for number in _STOP_SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]


def _deliver_all(numbers: list[int]) -> None:
    """Deliver the signals in order. If a handler raises, as that of SIGINT does, the others still get theirs."""
    with ExitStack() as stack:  # It calls every callback, whatever they raise, and the last one first.
        for number in reversed(numbers):
            stack.callback(_deliver, number)


def _deliver(number: int) -> None:
    handler = signal.getsignal(number)
    if callable(handler):
        # Call the handler, and do not raise the signal again. An event loop has heard of it already, through its
        # wake-up socket, and would act on it twice.
        handler(number, sys._getframe())
    else:
        signal.raise_signal(number)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
