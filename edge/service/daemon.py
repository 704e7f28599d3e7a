"""Runs a command that holds the camera as a process: until a signal, and with an exit that never hangs."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LAST_THREADS_S = 0.2


@contextmanager
def signals_noted() -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether SIGTERM or SIGINT has come."""
    received: list[int] = []  # a handler may not take locks, so no Event
    before = {
        kind: signal.signal(kind, lambda number, _frame: received.append(number))
        for kind in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield lambda: bool(received)
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)


def exit_if_hung(status: int, *names: str) -> None:
    """Ends the process at once if a thread of these names still runs: a library's destructor would wait for it."""
    deadline_s = time.monotonic() + LAST_THREADS_S
    while any(thread.name in names for thread in threading.enumerate()):
        if time.monotonic() > deadline_s:
            logging.shutdown()
            sys.stdout.flush()
            os._exit(status)
        time.sleep(0.01)
