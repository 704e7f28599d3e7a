"""The dashboard as a whole: the store, the subscriber and the web server."""

import logging
import os
import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from waitress.server import create_server

from edge.config import Config
from edge.config.dashboard import DashboardSettings
from edge.dashboard.guard import password_for
from edge.dashboard.store import Store
from edge.dashboard.subscriber import Subscriber
from edge.dashboard.web import new_app
from edge.errors import TrusscanError
from edge.service.daemon import state_folder

THREADS = 8  # a few tablets that poll, beside a long export and a command that waits for its answer


def open_store(settings: DashboardSettings) -> Store:
    return Store(state_folder(settings), settings.max_store_gb)


class Dashboard:
    """Runs on threads of its own from its making until `close`, or the end of a `with`."""

    def __init__(self, config: Config) -> None:
        settings = config.dashboard
        password = password_for(settings)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's pictures always queue briefly
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(settings))
            self.store = stack.enter_context(closing(open_store(settings)))
            self.subscriber = None
            if config.mqtt.broker:
                stack.enter_context(_only_subscriber(self.store.path))
                self.subscriber = stack.enter_context(closing(Subscriber(config.mqtt, self.store)))
                self.subscriber.start()
            self.url = _url(*listener.getsockname()[:2])
            stack.enter_context(_serving(new_app(self.store, self.subscriber, password), listener))
            self.close = stack.pop_all().close

    def __enter__(self) -> "Dashboard":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _listen(settings: DashboardSettings) -> socket.socket:
    host = settings.host.strip("[]")
    try:
        return socket.create_server((host, settings.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the name is unknown"
        raise TrusscanError(
            f"Cannot listen on {host} port {settings.port}: {cause}. Check --host and --port."
        ) from None


def _url(host: str, port: int) -> str:
    shown = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{shown}:{port}/"


@contextmanager
def _only_subscriber(store: Path) -> Iterator[None]:
    """Two with one identity would throw each other off the broker. SQLite's lock works on every system."""
    with closing(sqlite3.connect(store.with_suffix(".lock"), timeout=0, check_same_thread=False)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise TrusscanError(f"Another dashboard is using {store}. Stop it, or give another --state-dir.") from None
        yield


@contextmanager
def _serving(app: object, listener: socket.socket) -> Iterator[None]:
    channels: dict = {}
    server = create_server(app, channels, sockets=[listener], threads=THREADS, ident="trusscan")
    thread = threading.Thread(target=server.run, name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: server.asyncore.close_all(channels))  # its loop ends with its last socket
        thread.join(1)
