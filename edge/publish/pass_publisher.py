"""Publishes a recorded pass for `trusscan scan --broker`. A recording can wait, so nothing is dropped."""

import time
from collections import deque

from paho.mqtt.client import MQTTMessageInfo

from edge.config.service import MqttSettings
from edge.errors import TrusscanError
from edge.measure.records import PassInfo
from edge.publish import messages as m
from edge.publish.mqtt import Link, settled
from edge.publish.payloads import LiveMessages, finding_message, head_message, pass_message
from edge.scan.results import Finish, Step
from edge.sources.frame import Frame
from edge.tasks import needs_generator

WINDOW = 16  # messages on their way at once


class PassPublisher:
    """A context manager. Entering it raises TrusscanError if the broker cannot be reached.

    If the link breaks later, `step` goes on without it, so that the scan's files are still written, and
    `finish` raises. It publishes no `state` or `available`, which belong to the robot's service.
    """

    def __init__(self, settings: MqttSettings, info: PassInfo, source: m.SourceKind = "recording") -> None:
        self._link = Link(settings)
        self._robot, self._source = settings.robot, source
        self._live = LiveMessages(settings, info.pass_id, needs_generator(info.tasks))
        self._receipts: deque[MQTTMessageInfo] = deque()
        self._frames = 0

    def __enter__(self) -> "PassPublisher":
        self._link.connect()
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def step(self, frame: Frame, step: Step) -> None:
        if self._unbroken():
            self._frames += 1
            self._send(self._live.of_frame(frame, step, time.time(), time.monotonic()))
            self._send_records(step)

    def finish(self, finish: Finish) -> None:
        """Returns once the broker has everything."""
        self._send(self._live.of_strips(finish.strips))
        self._send_records(finish)
        self._send([pass_message(finish.summary, self._source)])
        self._wait_until_at_most(0)
        if not self._unbroken():
            raise TrusscanError(
                f"Lost the connection to the broker {self._link.broker.address} after {self._frames} frames, "
                "so the pass is only partly published."
            )

    def _send_records(self, results: Step | Finish) -> None:
        self._send([head_message(plant, self._source) for plant in results.plants])
        self._send([finding_message(found, self._source) for found in results.found])

    def _unbroken(self) -> bool:
        return self._link.connected and self._link.session == 1

    def _send(self, messages: list[m.Message]) -> None:
        for message in messages:
            self._wait_until_at_most(WINDOW)
            topic = m.topic(self._robot, message.leaf)
            if self._unbroken() and (receipt := self._link.publish(topic, message.encode(), message.qos)):
                self._receipts.append(receipt)

    def _wait_until_at_most(self, count: int) -> None:
        while len(self._receipts) > count and self._unbroken():
            if settled(self._receipts[0]):
                self._receipts.popleft()
            else:
                time.sleep(0.002)
