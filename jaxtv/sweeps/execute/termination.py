"""Putting SIGTERM off until the runs under way are saved."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator


class Terminated(SystemExit):
    """SIGTERM came. Catch it, save, and call `pass_on`."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)

    def pass_on(self) -> None:
        """To the program's own handler, or else to the end of the process."""
        signal.raise_signal(signal.SIGTERM)


@contextlib.contextmanager
def deferred_termination(wake: Callable[[], None], enabled: bool) -> Iterator[Callable[[], None]]:
    """In here SIGTERM only calls `wake`. The function that this yields then raises `Terminated`."""
    received = []

    def note(*_: object) -> None:
        received.append(True)
        wake()

    def check() -> None:
        if received:
            raise Terminated

    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    before = signal.getsignal(signal.SIGTERM)
    if not (enabled and is_main) or before in (signal.SIG_IGN, None):
        yield check
        return
    signal.signal(signal.SIGTERM, note)
    try:
        yield check
        check()
    finally:
        signal.signal(signal.SIGTERM, before)
