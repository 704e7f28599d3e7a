"""One connection to the broker that mends itself, for publishers and subscribers alike."""

import logging
import math
import random
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo

from edge.config.service import MqttSettings
from edge.errors import TrusscanError
from edge.publish.broker import Broker
from edge.publish.connection import CONNECT_TIMEOUT_S, GOODBYE_S, hold

log = logging.getLogger(__name__)

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 10.0
# A broker that restarts may have forgotten its subscribers. Those that keep records try this often, and robots hold
# theirs back for longer, so that none is published to nobody.
SUBSCRIBER_RETRY_S, SUBSCRIBERS_BACK_S = 1.0, 2.0
STEADY_S = 5.0  # a connection that lasted this long resets the back-off
BACKLOG_BYTES = 512 * 1024  # about half a second of live messages; more would only be stale


@dataclass(frozen=True)
class Incoming:
    topic: str
    payload: bytes
    retained: bool


def settled(receipt: MQTTMessageInfo) -> bool:
    """Written (QoS 0), acknowledged (QoS 1), or given up."""
    return receipt.rc != 0 or receipt.is_published()


class Link:
    """Connects in the background, with back-off, until closed. Nothing is queued while it is down.

    `subscriptions` maps topics to QoS. The callbacks run on the network thread, and what they raise is logged;
    a QoS 1 message is acknowledged once `on_message` has returned. With `persistent`, the broker keeps QoS 1
    messages for this `client_id` while it is away. `will` is a topic and its retained payload.
    """

    def __init__(
        self,
        settings: MqttSettings,
        client_id: str | None = None,
        *,
        subscriptions: Mapping[str, int] | None = None,
        on_message: Callable[[Incoming], None] | None = None,
        on_connect: Callable[[], None] | None = None,
        persistent: bool = False,
        will: tuple[str, str] | None = None,
    ) -> None:
        self.broker = Broker(settings)
        self.problem = ""  # why it is not connected, in plain words
        self.dropped = 0
        self.session = 0  # rises with each connection; receipts of an earlier one never settle
        self.returned_s = -math.inf  # when it last connected after a failure, on time.monotonic()
        self._client_id = client_id or f"trusscan-{secrets.token_hex(6)}"
        self._subscriptions = list((subscriptions or {}).items())
        self._on_message, self._on_connect = on_message, on_connect
        self._persistent, self._will = persistent, will
        self._client: Client | None = None  # only while connected
        self._backlog: deque[tuple[MQTTMessageInfo, int]] = deque()
        self._backlog_lock = threading.Lock()
        self._probe: tuple[str, list[bytes]] | None = None
        self._last_unsubscribed = 0
        self._answered, self._closed, self._hung_up = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="mqtt", daemon=True)

    @property
    def connected(self) -> bool:
        return self._client is not None

    def start(self) -> "Link":
        self._thread.start()
        return self

    def connect(self) -> "Link":
        """Starts, and waits for the first attempt: a TrusscanError says why it failed."""
        self.start()._answered.wait(3 * CONNECT_TIMEOUT_S)
        if not self.connected or self.problem:
            problem = self.problem or self.broker.explain(TimeoutError("timed out"))
            self.close()
            raise TrusscanError(problem)
        return self

    def close(self) -> None:
        """Says goodbye if the link can carry it; never waits long."""
        self._closed.set()
        if client := self._client:
            client.disconnect()
            self._hung_up.wait(GOODBYE_S)
        self._hung_up.set()
        if self._thread.is_alive():
            self._thread.join(GOODBYE_S)

    def __enter__(self) -> "Link":
        return self.connect()

    def __exit__(self, *_: object) -> None:
        self.close()

    def publish(self, topic: str, payload: bytes | str, qos: int = 0, retain: bool = False) -> MQTTMessageInfo | None:
        """The receipt, or None when the link is down."""
        client = self._client
        receipt = client.publish(topic, payload, qos, retain) if client else None
        return receipt if receipt is not None and receipt.rc == 0 else None

    def offer(self, topic: str, payload: bytes, qos: int = 0) -> bool:
        """Publishes unless the link is down or behind; then the message is dropped and counted."""
        with self._backlog_lock:
            while self._backlog and settled(self._backlog[0][0]):
                self._backlog.popleft()
            behind = sum(size for _, size in self._backlog) >= BACKLOG_BYTES
            receipt = None if behind else self.publish(topic, payload, qos)
            if receipt is None:
                self.dropped += 1
            else:
                self._backlog.append((receipt, len(payload)))
            return receipt is not None

    def retained_payload(self, topic: str, timeout_s: float = 1.0) -> bytes | None:
        """What the broker retains on a subscribed topic.

        MQTT 3.1.1 clears the retain flag for those already subscribed, but repeats the message to a new SUBSCRIBE.
        The answer to a second, idle request shows that nothing more will come.
        """
        if (client := self._client) is None:
            return None
        found: list[bytes] = []
        self._probe = (topic, found)
        client.subscribe(topic, dict(self._subscriptions)[topic])
        _, request = client.unsubscribe(f"{topic}/none")
        deadline = time.monotonic() + timeout_s
        while self._last_unsubscribed != request and self._client is client and time.monotonic() < deadline:
            time.sleep(0.001)
        self._probe = None
        return found[-1] if found else None

    def _keep_connected(self) -> None:
        delay_s = FIRST_RETRY_S
        while not self._closed.is_set():
            began = time.monotonic()
            try:
                problem = self._one_connection()
            except Exception as error:  # whatever it is, this thread must live to try again
                problem = self.broker.explain(error)
            if problem != self.problem and not self._closed.is_set():
                self.problem = problem
                log.warning("%s", problem)
            self._answered.set()
            if time.monotonic() - began > STEADY_S:
                delay_s = FIRST_RETRY_S
            self._closed.wait(delay_s * random.uniform(0.75, 1))  # robots that lost one broker return one by one
            delay_s = min(2 * delay_s, SUBSCRIBER_RETRY_S if self._persistent else LAST_RETRY_S)

    def _one_connection(self) -> str:
        """Lasts as long as the connection, and returns why it ended."""
        client = self.broker.new_client(self._client_id, clean_session=not self._persistent)
        hung_up = self._hung_up = threading.Event()
        answers: list[Any] = []

        def on_connect(_client: Client, _data: object, _flags: object, reason: Any, _properties: object) -> None:
            answers.append(reason)
            if not reason.is_failure and not self._closed.is_set():
                self._accepted(client)

        client.on_connect = on_connect
        client.on_disconnect = lambda *_: hung_up.set()
        client.on_subscribe = lambda _client, _data, _mid, reasons, _properties: self._subscribed(reasons)
        client.on_unsubscribe = lambda _client, _data, mid, *_: setattr(self, "_last_unsubscribed", mid)
        client.on_message = lambda _client, _data, message: self._guarded(self._received, message)
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        client.connect(self.broker.host, self.broker.port, self.broker.keepalive_s)
        hold(client, hung_up, self._closed, lambda: self.connected)
        self._client = client.on_connect = None  # the cycle would keep its sockets open until a collection
        if not answers:
            return self.broker.explain_silence()
        if answers[0].is_failure:
            return self.broker.explain_refusal(answers[0])
        mend = "If this repeats, check the network, and that no two robots or dashboards have the same name."
        return f"Lost the connection to the broker {self.broker.address}. {mend}"

    def _accepted(self, client: Client) -> None:
        log.info("Connected to the broker %s", self.broker.address)
        with self._backlog_lock:
            self._backlog.clear()
            self.session += 1
            if self.problem:
                self.returned_s = time.monotonic()
            self.problem, self._client, self._last_unsubscribed = "", client, 0
        if self._subscriptions:
            client.subscribe(self._subscriptions)
        else:
            self._answered.set()
        if self._on_connect:
            self._guarded(self._on_connect)

    def _subscribed(self, reasons: list[Any]) -> None:
        if any(reason.is_failure for reason in reasons):
            topics = ", ".join(name for name, _ in self._subscriptions)
            self.problem = f"The broker {self.broker.address} refused a subscription to {topics}. Check its ACL."
            log.warning("%s", self.problem)
        self._answered.set()

    def _received(self, message: MQTTMessage) -> None:
        probe = self._probe
        if probe and message.retain and message.topic == probe[0]:
            probe[1].append(bytes(message.payload))
        elif self._on_message:
            self._on_message(Incoming(message.topic, bytes(message.payload), message.retain))

    @staticmethod
    def _guarded(callback: Callable[..., None], *arguments: object) -> None:
        try:
            callback(*arguments)
        except Exception:
            log.exception("A message could not be handled")
