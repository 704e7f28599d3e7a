"""systemd's notification protocol: one datagram for each message."""

import os
import socket
from contextlib import suppress

BUILD_EXTENSION_S = 120  # asked for again at every sign of progress


def notify(**fields: object) -> None:
    """Such as notify(READY=1). Does nothing outside systemd."""
    address = os.environ.get("NOTIFY_SOCKET")
    if address:
        text = "\n".join(f"{name}={' '.join(str(value).split())}" for name, value in fields.items())
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto(text.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)


def still_building(status: str) -> None:
    """The first engine build outlasts any sensible start timeout."""
    notify(EXTEND_TIMEOUT_USEC=BUILD_EXTENSION_S * 1_000_000, STATUS=status)
