"""The bundled drive through the shipped model, the service, the embedded broker and the dashboard."""

import csv
import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

from edge.demo import DRIVE
from edge.demo.broker import embedded_broker, free_port
from edge.demo.pack import MOST_BYTES
from tests.broker import Listener, listens, until


@contextmanager
def demo(*arguments):
    """The process, and its page's address."""
    command = [sys.executable, "-m", "edge", "demo", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
        finally:
            process.kill()


def test_the_drive_is_small_and_has_six_plants_or_more():
    assert sum(path.stat().st_size for path in DRIVE.rglob("*")) <= MOST_BYTES == 8_000_000
    assert len(json.loads((DRIVE / "truth.json").read_text())["plants"]) >= 6


def test_it_prints_the_plants_writes_what_scan_writes_and_serves_the_same(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSSCAN_MQTT_PASSWORD_FILE", str(tmp_path / "missing"))  # a real robot's settings stay unused
    monkeypatch.setenv("TRUSSCAN_DASHBOARD_STATE_DIR", str(tmp_path / "real"))
    out, printed = tmp_path / "out", ""
    with demo("--out", out) as (process, url):
        while "The dashboard stays" not in printed:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            printed += line
        fetch = build_opener(ProxyHandler({})).open
        served, live = fetch(f"{url}heads.csv").read(), json.load(fetch(f"{url}api/live"))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert "Traceback" not in process.stderr.read()

    def by_id(content):
        return {row["id"]: row for row in csv.DictReader(content.decode("utf-8-sig").splitlines())}

    # A loaded machine drops frames, as it would a camera's, so how well it measures is left to checks/demo_drive.py.
    plants = by_id((out / "heads.csv").read_bytes())
    assert plants
    assert by_id(served) == plants
    assert f"Plant {len(plants)}: stem " in printed
    assert "Flowering" in printed
    assert live["robots"][0]["state"]["source"] == "simulated"
    assert live["skipped"]["count"] == 0
    files = "heads.json", "mosaic.jpg", "mosaic_depth.jpg", "mosaic_mask.png", "report.html", "plants/1.jpg"
    assert [name for name in files if not (out / name).is_file()] == []
    assert not (tmp_path / "real").exists()


def test_once_ends_with_the_pass(tmp_path, monkeypatch, trusscan):
    short = tmp_path / "drive"
    short.mkdir()
    for frame in sorted(DRIVE.glob("color/*"))[:3]:
        (short / frame.name).write_bytes(frame.read_bytes())
    monkeypatch.setattr("edge.demo.run.DRIVE", short)
    arguments = "demo", "--once", "--port", 0, "--out", tmp_path / "out"
    assert trusscan(*arguments).status == 0
    first = (tmp_path / "out" / "heads.json").read_bytes()
    refused = trusscan(*arguments)
    assert (refused.status, "--overwrite" in refused.err) == (2, True)
    assert (tmp_path / "out" / "heads.json").read_bytes() == first
    assert trusscan(*arguments, "--overwrite").status == 0
    assert (tmp_path / "out" / "heads.json").read_bytes() != first


def test_ctrl_c_during_the_pass_says_that_nothing_was_written(tmp_path):
    with demo("--out", tmp_path) as (process, _):
        process.send_signal(signal.SIGINT)
        assert process.wait() == 1
        assert "nothing was written" in process.stderr.read()
    assert list(tmp_path.iterdir()) == []


def test_the_embedded_broker_carries_messages_on_loopback_until_it_ends():
    with embedded_broker() as url:
        port = int(url.removeprefix("mqtt://127.0.0.1:"))
        with Listener(port, topics=["trusscan/#"]) as client:
            client.send("heads", {"id": "h1"})
            assert until(lambda: client["heads"]) == [{"id": "h1"}]
    assert until(lambda: not listens(port))


def test_a_port_that_is_taken_gives_way_to_another():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert free_port(taken.getsockname()[1]) not in (0, taken.getsockname()[1])
