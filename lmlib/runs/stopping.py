"""Ctrl-C, a kernel's interrupt, `kill` and a closed terminal, made to wait until the run can be saved whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

# `kill` sends SIGTERM, and a terminal sends SIGHUP when it closes. Windows has no SIGHUP.
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopper:
    """Inside this block, each of those signals raises KeyboardInterrupt, which gives the code a chance to save.

    Between `hold` and `release` a signal waits. When the block is left, a signal that ends the process takes effect.
    """

    def __init__(self) -> None:
        self.is_held = True
        self.received: set[int] = set()
        self.handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # Only the main thread receives signals.
            for number in (signal.SIGINT, *ENDING_SIGNALS):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self.handlers[number] = signal.signal(number, self.receive)
        return self

    def receive(self, number: int, _frame: object) -> None:
        self.received.add(number)
        if not self.is_held:
            self.release()

    def hold(self) -> None:
        self.is_held = True

    def release(self) -> None:
        self.is_held = bool(self.received)  # A second signal must not break into the save that follows.
        if self.received:
            raise KeyboardInterrupt

    def __exit__(self, *exception: object) -> None:
        for number, handler in self.handlers.items():
            signal.signal(number, handler)
        for number in self.received.intersection(ENDING_SIGNALS):
            signal.raise_signal(number)


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """If this block is interrupted, give `advice` in place of a single run's, which is to pass `resume`."""
    try:
        yield
    except KeyboardInterrupt:
        raise give_advice(KeyboardInterrupt(advice), advice) from None


def give_advice(interrupt: BaseException, advice: str) -> BaseException:
    """Have Jupyter show the advice in place of a traceback."""
    interrupt._render_traceback_ = lambda: [advice]  # type: ignore[attr-defined]
    return interrupt
