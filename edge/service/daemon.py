"""What the long-running commands share: a state folder, an end on a signal, and an exit that never hangs."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_state_path

from edge.config.dashboard import DashboardSettings
from edge.config.service import ServiceSettings

LAST_THREADS_S = 0.2
POLL_S = 0.1


def state_folder(settings: ServiceSettings | DashboardSettings) -> Path:
    return settings.state_dir or Path(os.environ.get("STATE_DIRECTORY") or user_state_path("trusscan"))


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


def wait_for(signalled: Callable[[], bool]) -> None:
    while not signalled():
        time.sleep(POLL_S)


def exit_if_hung(status: int, *names: str) -> None:
    """Ends the process at once if a thread of these names still runs: a library's destructor would wait for it."""
    deadline_s = time.monotonic() + LAST_THREADS_S
    while any(thread.name in names for thread in threading.enumerate()):
        if time.monotonic() > deadline_s:
            logging.shutdown()
            sys.stdout.flush()
            os._exit(status)
        time.sleep(0.01)
