"""The dashboard's side of MQTT: every robot's messages in, and commands out."""

import logging
import math
import queue
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable
from typing import Any

from edge.config.service import MqttSettings
from edge.dashboard import intake
from edge.dashboard.fleet import Fleet
from edge.dashboard.payloads import READERS
from edge.dashboard.store import Store
from edge.errors import TrusscanError
from edge.publish import messages as m
from edge.publish.mqtt import Incoming, Link
from edge.publish.orders import Ack, Command
from edge.publish.reasons import reason
from edge.tasks import TASKS

log = logging.getLogger(__name__)

# Only records are taken at QoS 1: the broker would queue anything else too, and replay it as if it were news.
LIVE_LEAVES = m.AVAILABLE, "state", "stats", "preview", "mosaic", "ack"
LEAVES = dict.fromkeys((*TASKS, "passes"), 1) | dict.fromkeys(LIVE_LEAVES, 0)
FIRST_CONTACT_S = 2.0
ANSWER_S = 8.0
RETRY_S = 1.0
QUIET_S = 10.0  # between log lines about skipped messages


class Subscriber:
    """Connects in the background. The broker keeps records for it while it is away, under the store's identity."""

    def __init__(self, settings: MqttSettings, store: Store) -> None:
        self.fleet = Fleet()
        self._store = store
        self._skipped, self._last_skipped, self._store_problem = 0, "", ""
        self._logged_s = -math.inf
        self._waiting: dict[tuple[str, object], queue.SimpleQueue[Ack]] = {}
        self._closed = threading.Event()
        self._link = Link(
            settings,
            f"trusscan-d{store.identity}",
            subscriptions={m.topic("+", leaf): qos for leaf, qos in LEAVES.items()},
            on_message=self.receive,
            persistent=True,
        )

    def start(self) -> None:
        """Gives the first attempt a moment, so that a page that answers is one that listens."""
        self._link.start()
        deadline_s = time.monotonic() + FIRST_CONTACT_S
        while not (self._link.connected or self._link.problem) and time.monotonic() < deadline_s:
            time.sleep(0.01)

    def close(self) -> None:
        self._link.close()
        self._closed.set()  # only now: a record that waits for the disk must not be acknowledged

    def view(self) -> dict[str, Any]:
        link = self._link
        return {
            "broker": {"address": link.broker.address, "connected": link.connected, "problem": link.problem},
            "robots": self.fleet.views(),
            "skipped": {"count": self._skipped, "last": self._last_skipped},
            "store_problem": self._store_problem,
        }

    def command(self, name: str, fields: dict[str, Any]) -> Ack:
        """The robot's answer. Nothing is sent to a robot that is away, which might act on it hours later."""
        command = Command.model_validate(fields | {"id": f"page-{secrets.token_hex(8)}"})
        robot = self.fleet.get(name)
        if robot is None or not robot.online:
            raise TrusscanError(f"The robot {name} is not online.")
        answers = self._waiting[name, command.id] = queue.SimpleQueue[Ack]()
        try:
            if self._link.publish(m.topic(name, command.leaf), command.encode(), command.qos) is None:
                raise TrusscanError("There is no connection to the broker, so the command was not sent.")
            return answers.get(timeout=ANSWER_S)
        except queue.Empty:
            raise TrusscanError(f"The robot {name} has not answered. Check its state before you try again.") from None
        finally:
            del self._waiting[name, command.id]

    def receive(self, incoming: Incoming) -> None:
        try:
            self._take(*m.split_topic(incoming.topic), incoming.payload)
        except (ValueError, OverflowError) as error:
            self._skipped += 1
            self._last_skipped = f"{incoming.topic[:100]}: {reason(error)}"
            if time.monotonic() - self._logged_s > QUIET_S:
                self._logged_s = time.monotonic()
                log.warning("Skipped a malformed message (%d so far): %r", self._skipped, self._last_skipped)

    def _take(self, robot: str, leaf: str, payload: bytes) -> None:
        if leaf == m.AVAILABLE:
            return self._availability(robot, payload)
        if leaf == m.StateMessage.leaf and not payload:  # clears the retained message
            return None
        if len(payload) > m.MAX_MESSAGE_BYTES:
            raise ValueError(f"it is longer than {m.MAX_MESSAGE_BYTES} bytes")
        message = READERS[leaf].model_validate_json(payload)
        if message.schema_number > m.SCHEMA:
            raise ValueError(f"its schema {message.schema_number} needs a newer dashboard")
        match message:
            case m.HeadMessage():
                self._keep(lambda db: intake.add_heads(db, robot, [message]))
            case m.FindingMessage():
                self._keep(lambda db: intake.add_findings(db, robot, leaf, [message]))
            case m.PassMessage():
                self._keep(lambda db: intake.close_pass(db, robot, message))
            case m.MosaicMessage():
                self._keep(lambda db: intake.add_strip(db, message))
            case m.StateMessage(current_pass=info) if info:
                self._keep(lambda db: intake.open_pass(db, robot, info, message.source))
            case Ack() if answers := self._waiting.get((robot, message.id)):
                answers.put(message)
        return self.fleet.hear(robot, message)

    def _availability(self, robot: str, payload: bytes) -> None:
        if not payload:
            self.fleet.forget(robot)
        elif (word := payload.decode()) in (m.ONLINE, m.OFFLINE):
            self.fleet.hear(robot, word == m.ONLINE)
        else:
            raise ValueError(f"it is neither {m.ONLINE} nor {m.OFFLINE}")

    def _keep(self, change: Callable[[sqlite3.Connection], object]) -> None:
        """Holds the network thread until the change is stored, so that the broker keeps this and later records."""
        while not self._closed.is_set():
            try:
                with self._store.writing() as db:
                    change(db)
            except sqlite3.Error as error:
                problem = f"Cannot write to {self._store.path}: {error}."
                if problem != self._store_problem:
                    log.error("%s New records wait at the broker.", problem)
                self._store_problem = problem
                self._closed.wait(RETRY_S)
            else:
                self._store_problem = ""
                return
