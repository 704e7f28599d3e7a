"""An MQTT broker inside this process, on loopback."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from amqtt.broker import Broker

HOST = "127.0.0.1"
GOODBYE_S = 1.0
PLUGINS = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}


def free_port(wanted: int = 0) -> int:
    """`wanted` if nothing listens there, else any other."""
    with suppress(OSError), socket.create_server((HOST, wanted)) as probe:
        return int(probe.getsockname()[1])
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Its URL. It keeps nothing once it has ended."""
    for name in ("amqtt", "transitions"):  # they report every ordinary goodbye as a warning
        logging.getLogger(name).setLevel(logging.CRITICAL)
    address = f"{HOST}:{free_port()}"
    started: Future[None] = Future()
    ended: Future[None] = Future()

    async def serve() -> None:
        try:
            broker = Broker({"listeners": {"default": {"type": "tcp", "bind": address}}, "plugins": PLUGINS})
            await broker.start()
        except Exception as error:
            return started.set_exception(error)
        started.set_result(None)
        await asyncio.wrap_future(ended)
        return await broker.shutdown()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="broker", daemon=True)
    thread.start()
    started.result()
    try:
        yield f"mqtt://{address}"
    finally:
        ended.set_result(None)
        thread.join(GOODBYE_S)
