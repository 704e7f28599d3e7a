"""A real Mosquitto on loopback, a link to it that can be cut, and a subscriber; for tests and checks."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import suppress

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

PATIENCE_S = 30  # only a failing test waits this long


def until(condition, timeout_s=PATIENCE_S):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def needs(program):
    """A system program's path; without it the test is skipped, except in CI."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
    return path or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """`with Mosquitto(folder) as broker`; `lines` are further lines of its configuration, for its one listener."""

    def __init__(self, folder, *lines, anonymous=True):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._file = folder / f"mosquitto-{self.port}.conf"
        head = [f"user {getpass.getuser()}", "log_dest none", "set_tcp_nodelay true", "max_queued_messages 0"]
        listener = [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(anonymous).lower()}"]
        self._file.write_text("\n".join([*head, *listener, *lines, ""]))

    def start(self):
        self.process = subprocess.Popen([needs("mosquitto"), "-c", self._file])
        until(lambda: listens(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, "Mosquitto did not start"
        return self

    def kill(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, kill


class Wire:
    """A loopback proxy to a port. `cut` resets its connections; `frozen` holds all bytes, as lost Wi-Fi does."""

    def __init__(self, port):
        self.frozen = self.deaf = self.down = False  # deaf: only the broker's bytes are lost
        self._to, self._sockets = port, set()
        self._server = socket.create_server(("127.0.0.1", 0))
        self._server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._server.accept()[0], socket.socket()
                if self.down or far.connect_ex(("127.0.0.1", self._to)):
                    near.close()
                    far.close()
                    continue
                self._sockets |= {near, far}
                for ends in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, from_broker):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                while self.frozen and source in self._sockets:
                    time.sleep(0.01)
                if not (self.deaf and from_broker):
                    sink.sendall(data)
        self._drop(sink)
        source.close()

    def _drop(self, end):
        self._sockets.discard(end)
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

    def cut(self):
        for end in list(self._sockets):
            self._drop(end)

    def mend(self):
        self.frozen = self.deaf = self.down = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._drop(self._server)
        self._server.close()
        self.cut()


class Listener:
    """A plain paho client that keeps what it hears, by the topic's last level: `listener["heads"]`."""

    def __init__(self, port, topics=("#",), robot="r1", persistent=False, login=None):
        self.heard, self.raw, self.robot = defaultdict(list), [], robot
        self.subscribed = threading.Event()
        name = f"listener-{id(self)}"
        self.client = Client(CallbackAPIVersion.VERSION2, name, clean_session=not persistent)
        self.client.on_connect = lambda client, *_: client.subscribe([(topic, 1) for topic in topics])
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_disconnect = lambda *_: self.subscribed.clear()
        self.client.on_message = self._keep
        self.client.reconnect_delay_set(0.1, 0.1)
        if login:
            self.client.username_pw_set(*login)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        until(self.subscribed.is_set)

    def _keep(self, _client, _data, message):
        try:
            payload = json.loads(message.payload)
        except (ValueError, RecursionError):
            payload = message.payload.decode(errors="replace")
        self.raw.append(message)
        self.heard[message.topic.rpartition("/")[2]].append(payload)

    def __getitem__(self, leaf):
        return list(self.heard[leaf])

    def send(self, leaf, payload, qos=1, retain=False):
        body = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        return self.client.publish(f"trusscan/{self.robot}/{leaf}", body, qos, retain)

    def answer(self, payload, **options):
        """Sends anything as a command, and returns the next acknowledgement."""
        before = len(self["ack"])
        self.send("cmd", payload, **options)
        return until(lambda: self["ack"][before:])[0]

    def state(self, name):
        """Waits until the latest state is this one."""
        return until(lambda: [state for state in self["state"][-1:] if state["state"] == name])[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
