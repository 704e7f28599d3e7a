"""What comes in over MQTT: odometry, and commands, each of which gets one answer and acts once."""

import logging
import math
import queue
import threading
import time
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from edge.errors import TrusscanError
from edge.publish import messages as m
from edge.publish.mqtt import Incoming
from edge.publish.orders import MAX_ORDER_BYTES, Ack, Command, Odometry
from edge.publish.outbox import Outbox
from edge.publish.reasons import reason
from edge.service.odometry import Odometer
from edge.service.uplink import Uplink

log = logging.getLogger(__name__)

WAITING_COMMANDS = 256
QUIET_S = 10.0  # between log lines about refused messages, so that a faulty sender cannot fill the journal

Kind = TypeVar("Kind", bound=m.Message)


def parse(kind: type[Kind], payload: bytes) -> Kind:
    """The message, or a TrusscanError that names the key."""
    if len(payload) > MAX_ORDER_BYTES:
        raise TrusscanError(f"the message is longer than {MAX_ORDER_BYTES} bytes")
    try:
        return kind.model_validate_json(payload.removeprefix(BOM_UTF8))
    except ValidationError as error:
        raise TrusscanError(reason(error)) from None


def id_of(payload: bytes) -> str | int | None:
    """The id as it was sent, even from a command that is cut off or otherwise wrong."""
    with suppress(ValueError, AttributeError):
        found = from_json(payload.removeprefix(BOM_UTF8), allow_partial=True).get("id")
        if type(found) in (str, int):
            return found
    return None


class Inbox:
    """`receive` is for the network thread, and never blocks; `serve` answers commands on a thread of its own."""

    def __init__(self, odometer: Odometer) -> None:
        self.refused = 0
        self._odometer = odometer
        self._commands: queue.Queue[Incoming] = queue.Queue(WAITING_COMMANDS)
        self._logged_s = -math.inf

    def receive(self, incoming: Incoming) -> None:
        leaf = m.split_topic(incoming.topic)[1]
        try:
            if leaf == Command.leaf:
                if incoming.payload:  # an empty one only clears a retained command
                    head = incoming.payload[: MAX_ORDER_BYTES + 1]
                    self._commands.put_nowait(Incoming(incoming.topic, head, incoming.retained))
            elif incoming.retained:
                raise TrusscanError("a retained position may be of any age")
            else:
                self._odometer.add(parse(Odometry, incoming.payload))
        except (TrusscanError, queue.Full) as error:
            self._count(leaf, str(error) or "too many commands are waiting")

    def serve(self, uplink: Uplink, outbox: Outbox, act: Callable[[Command], str], done: threading.Event) -> None:
        """`act` returns the id of the pass that it started or ended, or raises TrusscanError."""
        while not done.is_set():
            with suppress(queue.Empty):
                incoming = self._commands.get(timeout=0.1)
                uplink.send(self._answer(incoming, uplink, outbox, act))

    def _answer(self, incoming: Incoming, uplink: Uplink, outbox: Outbox, act: Callable[[Command], str]) -> Ack:
        sent_id = id_of(incoming.payload)
        try:
            command = parse(Command, incoming.payload)
            if missing := [key for key in ("row", "side") if command.action == "start" and not getattr(command, key)]:
                raise TrusscanError(f"start needs {' and '.join(missing)}")
            if uplink.is_retained(incoming):
                raise TrusscanError("a retained command is refused; publish it without the retain flag")
            text = command.model_dump_json(exclude_defaults=True)
            if earlier := outbox.answer_to(command.id):
                if earlier[0] != text:
                    raise TrusscanError("this id was used for another command; give each command a new id")
                return Ack.model_validate_json(earlier[1]).model_copy(update={"id": sent_id, "repeated": True})
        except TrusscanError as error:
            self._count(Command.leaf, str(error))
            return Ack(id=sent_id, ok=False, error=str(error))
        try:
            ack = Ack(id=sent_id, ok=True, pass_id=act(command))
        except TrusscanError as error:
            ack = Ack(id=sent_id, ok=False, error=str(error))
        outbox.remember(command.id, text, ack.encode().decode())
        return ack

    def _count(self, leaf: str, cause: str) -> None:
        self.refused += 1
        if time.monotonic() - self._logged_s > QUIET_S:
            self._logged_s = time.monotonic()
            log.warning("Refused a message on %s (%d so far): %r", leaf, self.refused, cause)
