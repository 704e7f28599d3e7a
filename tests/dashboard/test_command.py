import re
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

from edge.dashboard import bench
from tests.broker import Listener, free_port, until
from tests.dashboard.payloads import head


def test_it_serves_what_it_hears_and_keeps_a_second_dashboard_off_its_store(broker, tmp_path, trusscan):
    arguments = ["dashboard", "--broker", broker.url, "--port", "0", "--state-dir", str(tmp_path)]
    with subprocess.Popen([sys.executable, "-m", "edge", *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with Listener(broker.port) as robot:
                robot.send("heads", head(1), retain=True)
                until(lambda: b"p1-0001" in build_opener(ProxyHandler({})).open(f"{url}heads.csv").read())
            second = trusscan(*arguments)
            assert (second.status, "Another dashboard" in second.err) == (1, True)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_a_missing_broker_or_password_is_bad_usage(trusscan, tmp_path):
    for arguments, named in (([], "--broker"), (["--no-broker", "--host", "office.invalid"], "needs a password")):
        outcome = trusscan("dashboard", "--state-dir", tmp_path / "state", "--port", free_port(), *arguments)
        assert (outcome.status, named in outcome.err) == (2, True)
    assert not (tmp_path / "state").exists()


def test_a_port_in_use_is_named(trusscan, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        outcome = trusscan("dashboard", "--no-broker", "--port", port, "--state-dir", tmp_path)
    assert (outcome.status, f"port {port}" in outcome.err) == (1, True)


def test_the_benchmark_asks_for_every_view(monkeypatch, capsys):
    for name, value in (("ROWS", 7), ("PLANTS", 20), ("RUNS", 1), ("LIMIT_MS", float("inf"))):
        monkeypatch.setattr(bench, name, value)
    bench.bench(weeks=2, browser=False)
    table = capsys.readouterr().out
    assert [word for word in ("560 heads", "Live", "Row", "Crop", "Export", "heads.csv") if word not in table] == []
