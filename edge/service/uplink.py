"""The service's end of MQTT: presence, state, live messages, and the outbox's letters."""

import threading
import time
from collections.abc import Callable

from paho.mqtt.client import MQTTMessageInfo

from edge.config.service import MqttSettings
from edge.publish import messages as m
from edge.publish.home_assistant import announcements
from edge.publish.mqtt import SUBSCRIBERS_BACK_S, Incoming, Link
from edge.publish.orders import Command, Odometry
from edge.publish.outbox import Outbox

BATCH = 16  # letters on their way at once
OFFLINE_S = 0.4


class Uplink:
    """With no broker set, it is a link that never connects."""

    def __init__(self, settings: MqttSettings, on_message: Callable[[Incoming], None]) -> None:
        self._settings = settings
        self._state: m.StateMessage | None = None
        self._state_lock = threading.Lock()
        self.link = None
        if settings.broker:
            # A clean session: a `start` that the broker had kept overnight would scan the wrong row.
            self.link = Link(
                settings,
                f"trusscan-{settings.robot}",
                subscriptions={self._topic(kind.leaf): kind.qos for kind in (Command, Odometry)},
                on_message=on_message,
                on_connect=self._greet,
                will=(self._topic(m.AVAILABLE), m.OFFLINE),
            )

    @property
    def connected(self) -> bool:
        return self.link is not None and self.link.connected

    def start(self) -> None:
        if self.link:
            self.link.start()

    def close(self) -> None:
        if self.link:
            receipt = self._publish(m.AVAILABLE, m.OFFLINE, retain=True)
            if receipt is not None:
                receipt.wait_for_publish(OFFLINE_S)
            self.link.close()

    def announce(self, state: m.StateMessage) -> bool:
        """Publishes the state if it is new, and says whether it was."""
        with self._state_lock:
            changed, self._state = state != self._state, state
            if changed:
                self.send(state)
            return changed

    def send(self, message: m.Message) -> None:
        """A live (QoS 0) message is dropped when the link is behind."""
        if message.qos:
            self._publish(message.leaf, message.encode(), message.retained)
        elif self.link:
            self.link.offer(self._topic(message.leaf), message.encode())

    def is_retained(self, incoming: Incoming) -> bool:
        return incoming.retained or (
            self.link is not None and self.link.retained_payload(incoming.topic) == incoming.payload
        )

    def deliver(self, outbox: Outbox, done: threading.Event) -> None:
        """Sends the letters in order until `done`; each leaves the outbox only once the broker has acknowledged it."""
        while self.link and not done.is_set():
            outbox.changed.clear()
            session = self.link.session
            ready = self.connected and time.monotonic() - self.link.returned_s >= SUBSCRIBERS_BACK_S
            letters = outbox.letters(BATCH) if ready and outbox.depth else []
            receipts = [self._publish(letter.leaf, letter.payload) for letter in letters]
            acknowledged = 0
            for receipt in receipts:
                while receipt is not None and not receipt.is_published() and self._lasts(session, done):
                    time.sleep(0.002)
                if receipt is None or not receipt.is_published():
                    break
                acknowledged += 1
            if acknowledged:
                outbox.delivered(letters[:acknowledged])
            else:
                outbox.changed.wait(0.1)

    def _lasts(self, session: int, done: threading.Event) -> bool:
        return self.link is not None and self.link.connected and self.link.session == session and not done.is_set()

    def _greet(self) -> None:
        with self._state_lock:
            if self._state:
                self.send(self._state)
        self._publish(m.AVAILABLE, m.ONLINE, retain=True)
        if self.link and self._state and self._settings.home_assistant:
            for topic, payload in announcements(self._settings.robot, self._state.tasks):
                self.link.publish(topic, payload, qos=1, retain=True)

    def _publish(self, leaf: str, payload: bytes | str, retain: bool = False) -> MQTTMessageInfo | None:
        return self.link.publish(self._topic(leaf), payload, 1, retain) if self.link else None

    def _topic(self, leaf: str) -> str:
        return m.topic(self._settings.robot, leaf)
