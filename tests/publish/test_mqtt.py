import logging
import re
import subprocess
from pathlib import Path

import pytest

from edge.config import load_config
from edge.config.service import MqttSettings
from edge.errors import TrusscanError, UsageError
from edge.publish.messages import MAX_MESSAGE_BYTES
from edge.publish.mqtt import BACKLOG_BYTES, Link
from tests.broker import Listener, Mosquitto, Wire, free_port, listens, needs, until

PASSWORD = "t0mato sécret"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """An authority, and a certificate each for the broker (as 127.0.0.1 only) and for a robot."""
    needs("openssl")
    folder = tmp_path_factory.mktemp("keys")

    def certify(name, *extra):
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run([*command.split(), *files, *extra], cwd=folder, check=True, capture_output=True)

    certify("ca", "-addext", "keyUsage=keyCertSign")
    signed = ("-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    certify("broker", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("robot", *signed)
    return folder


@pytest.fixture(scope="module")
def tls_broker(keys):
    files = [f"cafile {keys}/ca.crt", f"certfile {keys}/broker.crt", f"keyfile {keys}/broker.key"]
    with Mosquitto(keys, *files, "require_certificate true") as running:
        yield running


@pytest.fixture
def locked_broker(tmp_path):
    needs("mosquitto_passwd")
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "accounts", "r1", PASSWORD], check=True)
    with Mosquitto(tmp_path, f"password_file {tmp_path}/accounts", anonymous=False) as running:
        yield running


def echo(**settings):
    """What a link hears of its own message."""
    heard = []
    with Link(MqttSettings(**settings), subscriptions={"echo": 1}, on_message=heard.append) as link:
        link.publish("echo", b"hello", qos=1)
        return until(lambda: heard)[0].payload


def test_a_message_goes_through_a_websocket(tmp_path):
    port = free_port()
    with Mosquitto(tmp_path, f"listener {port} 127.0.0.1", "socket_domain ipv4", "protocol websockets"):
        until(lambda: listens(port))
        assert echo(broker=f"ws://127.0.0.1:{port}") == b"hello"


def test_a_message_goes_through_tls_with_a_client_certificate(tls_broker, keys):
    files = {"ca_file": keys / "ca.crt", "cert_file": keys / "robot.crt", "key_file": keys / "robot.key"}
    assert echo(broker=f"mqtts://127.0.0.1:{tls_broker.port}", **files) == b"hello"


@pytest.mark.parametrize(
    ("address", "with_authority", "words"),
    [
        ("mqtts://127.0.0.1", False, "is not trusted"),
        ("mqtts://localhost", True, "Hostname mismatch"),
        ("mqtts://127.0.0.1", True, "mqtt.cert_file"),
        ("mqtt://127.0.0.1", False, "mqtts://"),
    ],
)
def test_a_tls_failure_names_its_cause(tls_broker, keys, address, with_authority, words):
    with pytest.raises(TrusscanError, match=words):
        echo(broker=f"{address}:{tls_broker.port}", ca_file=keys / "ca.crt" if with_authority else None)


@pytest.mark.parametrize("saved", [PASSWORD, f"{PASSWORD}\n", f"\ufeff{PASSWORD}\r\n"])
def test_the_password_comes_from_a_file(locked_broker, tmp_path, saved):
    (tmp_path / "secret").write_bytes(saved.encode())
    assert echo(broker=locked_broker.url, username="r1", password_file=tmp_path / "secret") == b"hello"


def test_the_password_comes_from_a_systemd_credential(locked_broker, tmp_path, monkeypatch):
    (tmp_path / "mqtt-password").write_text(PASSWORD, encoding="utf-8")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert echo(broker=locked_broker.url, username="r1") == b"hello"


def test_a_refusal_is_reported_as_one_without_the_password(locked_broker, caplog):
    caplog.set_level(logging.DEBUG, "edge")
    settings = MqttSettings(broker=f"mqtt://r1:wrong-word@127.0.0.1:{locked_broker.port}")
    with pytest.raises(TrusscanError, match="refused the connection: Not authorized") as failure:
        Link(settings).connect()
    assert "Connected" not in caplog.text
    assert "wrong-word" not in f"{caplog.text} {failure.value} {settings!r}"


def test_a_missing_broker_is_not_called_a_refusal():
    with pytest.raises(TrusscanError, match=r"Cannot reach the broker .* nothing listens"):
        echo(broker=f"mqtt://127.0.0.1:{free_port()}")


@pytest.mark.parametrize("key", ["password_file", "ca_file", "cert_file"])
def test_a_missing_file_names_its_setting(tmp_path, key):
    with pytest.raises(UsageError, match=f"mqtt.{key}"):
        Link(MqttSettings(broker="mqtts://127.0.0.1:1", **{key: tmp_path / "absent"}))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("mqtt.broker", url) for url in ["host:1883", "http://h", "mqtt://", "mqtt://h:99999", "mqtt://u:p/w@h"]),
        *(("mqtt.robot", name) for name in ["a/b", "+", "#", "", "a b"]),
    ],
)
def test_a_wrong_setting_is_refused_by_name(key, value):
    with pytest.raises(UsageError, match=key) as failure:
        load_config(None, {key: value})
    assert "p/w" not in str(failure.value)


def test_certificates_with_a_plain_broker_are_refused_not_ignored():
    with pytest.raises(UsageError, match="not encrypted"):
        load_config(None, {"mqtt.broker": "mqtt://127.0.0.1:1", "mqtt.ca_file": "ca.crt"})


def test_the_link_returns_with_its_subscriptions_after_the_broker_was_killed(broker):
    heard = []
    with Link(MqttSettings(broker=broker.url), subscriptions={"echo": 1}, on_message=heard.append) as link:
        broker.kill()
        until(lambda: link.problem)
        assert link.publish("echo", b"while down", qos=1) is None
        broker.start()
        until(lambda: link.publish("echo", b"again", qos=1))
        assert until(lambda: heard)[0].payload == b"again"


def test_an_exception_in_a_callback_leaves_the_client_alive(broker):
    heard = []
    settings = MqttSettings(broker=broker.url)
    with Link(settings, subscriptions={"n": 1}, on_message=lambda got: heard.append(int(got.payload))) as link:
        link.publish("n", b"not a number", qos=1)
        link.publish("n", b"7", qos=1)
        assert until(lambda: heard) == [7]
        assert link.session == 1


def test_live_messages_on_a_stuck_link_are_dropped_and_counted(broker):
    payload = bytes(50_000)
    with Wire(broker.port) as wire, Listener(broker.port) as listener, Link(MqttSettings(broker=wire.url)) as link:
        wire.frozen = True
        taken = sum(link.offer("masks", payload) for _ in range(2000))
        assert taken * len(payload) < 4 * BACKLOG_BYTES
        assert link.dropped == 2000 - taken
        wire.mend()
        until(lambda: len(listener["masks"]) == taken)
        until(lambda: link.offer("masks", payload))


def test_the_documented_acl_keeps_robots_apart(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "mqtt.md").read_text(encoding="utf-8")
    (tmp_path / "acl").write_text(re.search(r"```\n(# /etc/mosquitto/trusscan.acl.*?)```", manual, re.S)[1])
    (tmp_path / "accounts").write_text("dashboard:word\nrobot2:word\n")
    subprocess.run([needs("mosquitto_passwd"), "-U", tmp_path / "accounts"], check=True)
    with (
        Mosquitto(tmp_path, f"acl_file {tmp_path}/acl", f"password_file {tmp_path}/accounts") as broker,
        Listener(broker.port, ["trusscan/#"], login=("dashboard", "word")) as dashboard,
    ):
        for topic in ("trusscan/robot1/cmd", "trusscan/robot1/heads", "trusscan/robot2/heads"):
            with Link(MqttSettings(broker=broker.url.replace("//", "//robot2:word@"))) as robot2:
                robot2.publish(topic, "{}", qos=1).wait_for_publish(1)
        assert [message.topic for message in until(lambda: dashboard.raw)] == ["trusscan/robot2/heads"]


def test_an_oversized_message_is_cut_short_acknowledged_and_does_not_break_the_link(broker):
    heard = []
    link = Link(MqttSettings(broker=broker.url), subscriptions={"big": 1}, on_message=heard.append)
    with link, Listener(broker.port, topics=("none",)) as sender:
        for size in (MAX_MESSAGE_BYTES, 5 * MAX_MESSAGE_BYTES, 5):
            sender.client.publish("big", bytes(size), 1)
        whole, cut, after = (len(one.payload) for one in until(lambda: heard[2:] and heard))
    assert (whole, after, link.session) == (MAX_MESSAGE_BYTES, 5, 1)
    assert MAX_MESSAGE_BYTES < cut < 1.2 * MAX_MESSAGE_BYTES
