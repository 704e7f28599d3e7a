"""One connection of paho's, from its first packet to its closed socket. All use of paho's private names is here."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client

from edge.publish.messages import MAX_MESSAGE_BYTES

CONNECT_TIMEOUT_S, GOODBYE_S = 5.0, 0.5
SOCKET_BUFFER_BYTES = 128 * 1024  # the kernel's own megabytes would hold acknowledgements back on a slow link
KEPT_BYTES = MAX_MESSAGE_BYTES + 2**17  # with room for the longest topic, so that a cut payload is still too long
READ_BYTES = 2**18


class BoundedClient(Client):
    """MQTT allows 256 MB a message, which paho would hold three times over. This reads on, but keeps only the start.

    The receiver then refuses the payload for its length, and the broker gets its acknowledgement.
    """

    def _sock_recv(self, bufsize: int) -> bytes:
        del self._in_packet["packet"][KEPT_BYTES:]
        return super()._sock_recv(min(bufsize, READ_BYTES))


def hold(client: Client, hung_up: threading.Event, closed: threading.Event, accepted: Callable[[], bool]) -> None:
    """Runs a client that has sent its first packet, until the broker hangs up or `closed` is set."""
    wire: Any = client.socket()
    if wire is None:  # the broker hung up before that packet
        return
    wire = getattr(wire, "_socket", wire)  # beneath paho's websocket wrapper
    with suppress(OSError):
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BUFFER_BYTES)
    client.loop_start()
    hung_up.wait(CONNECT_TIMEOUT_S)
    # A packet that paho cannot parse ends its thread without a callback.
    while accepted() and client._thread and not closed.is_set() and not hung_up.wait(1):
        pass
    if closed.is_set():
        hung_up.wait(GOODBYE_S)
    with suppress(OSError):
        socket.socket.shutdown(wire, socket.SHUT_RDWR)  # frees the network thread from a dead link
    with suppress(AttributeError):  # paho's thread clears its own handle as it ends
        client.loop_stop()
