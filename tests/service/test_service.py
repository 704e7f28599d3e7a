import csv
import json
import shutil
import socket
import sys
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from edge.dashboard.importer import import_folder
from edge.dashboard.passes import pass_view
from edge.dashboard.store import Store
from edge.service import archive, clock, service, uplink
from tests.broker import Listener, until
from tests.service.conftest import START, IdleSegmenter


def table(rig, pass_id):
    folder = rig.state_dir / "passes" / pass_id
    until((folder / "pass.json").exists)
    return list(csv.DictReader((folder / "heads.csv").read_text(encoding="utf-8-sig").splitlines()))


def test_heads_wait_out_a_cut_link_and_a_restart(rig):
    first = rig.serve()
    pass_id = rig.start()
    rig.wire.down = True
    rig.wire.cut()
    until(lambda: rig.heard["available"][-1] == "offline")  # the last will
    until(lambda: first._parts.outbox.depth >= 3)
    first.stop()
    rig.wire.mend()
    rig.serve()
    summary = until(lambda: rig.heard["passes"])[0]
    assert rig.head_ids() == {row["id"] for row in table(rig, pass_id)}
    assert summary["heads"] == len(rig.head_ids())
    rig.stats(lambda stats: stats["outbox_depth"] == 0)


def test_a_head_whose_acknowledgement_was_lost_is_sent_again_unchanged(rig):
    rig.serve()
    rig.start()
    rig.wire.deaf = True
    until(lambda: rig.service._parts.outbox.depth >= 3)
    unacknowledged = until(lambda: rig.heard["heads"])[-1]
    rig.wire.cut()
    rig.wire.mend()
    until(lambda: len(rig.heard["heads"]) > len(rig.head_ids()))
    copies = [head for head in rig.heard["heads"] if head["id"] == unacknowledged["id"]]
    assert all(copy == unacknowledged for copy in copies)


def test_a_backlog_waits_for_subscribers_that_a_restarted_broker_has_forgotten(rig, monkeypatch):
    monkeypatch.setattr(uplink, "SUBSCRIBERS_BACK_S", 1000)
    running = rig.serve()
    rig.start()
    until(rig.head_ids)  # a first connection holds nothing back
    rig.broker.kill()
    until(lambda: running._parts.outbox.depth >= 3)
    waiting = {json.loads(letter.payload)["id"] for letter in running._parts.outbox.letters(3)}
    rig.broker.start()
    with Listener(rig.broker.port) as late:
        until(lambda: len(late["stats"]) >= 5)
        assert not late["heads"]
        monkeypatch.setattr(uplink, "SUBSCRIBERS_BACK_S", 0)
        until(lambda: waiting <= {head["id"] for head in late["heads"]})


def test_with_no_broker_a_pass_starts_at_boot_and_its_results_are_kept(rig):
    boot = {"mqtt.broker": None, "service.start_at_boot": True, "service.row": "3", "service.side": "Right"}
    running = rig.serve(boot, ready=False)
    pass_id = until(lambda: running.state.pass_id)
    until(lambda: running._parts.outbox.depth >= 2)
    running.stop()
    rows = table(rig, pass_id)
    assert len(rows) >= 3
    assert {(row["row"], row["side"]) for row in rows} == {("3", "right")}
    assert pass_id in (rig.state_dir / "passes" / pass_id / "report.html").read_text()


def test_without_a_camera_the_service_starts_says_so_and_keeps_looking(rig):
    rig.devices = []
    rig.serve(ready=False)
    until(lambda: "No RealSense camera" in rig.heard.state("fault")["reason"])
    assert "No RealSense camera" in rig.heard.answer(START)["error"]
    rig.devices = [rig.camera]
    rig.heard.state("idle")


def test_a_stall_is_a_fault_and_the_pass_goes_on_after_it(rig):
    rig.serve()
    pass_id = rig.start()
    rig.heard.state("scanning")
    rig.camera.stalled = True
    fault = rig.heard.state("fault")
    assert ("No frames" in fault["reason"], fault["pass_id"]) == (True, pass_id)
    rig.camera.stalled = False
    assert rig.heard.state("scanning")["pass_id"] == pass_id


def test_an_error_in_the_pipeline_ends_the_pass_with_what_it_had_and_three_end_the_service(rig):
    running = rig.serve()
    rig.start()
    until(rig.head_ids)
    rig.on_frame = lambda frame: 1 / 0
    assert "division by zero" in rig.heard.state("fault")["reason"]
    summary = until(lambda: rig.heard["passes"])[0]
    assert (summary["ending"], summary["heads"]) == ("fault", len(rig.head_ids()))
    for number in (2, 3):
        assert not running.failed.is_set()
        rig.start(id=f"c{number}")
        until(lambda number=number: len(rig.heard["passes"]) == number)
    until(running.failed.is_set)


def test_old_pictures_go_first_and_tables_stay(rig):
    rig.picture_px = 400
    foreign = rig.state_dir / "passes" / "0 my own notes" / "photo.jpg"
    foreign.parent.mkdir(parents=True)
    foreign.touch()
    rig.serve({"service.max_disk_mb": 4})
    passes = []
    while not passes or (rig.state_dir / "passes" / passes[0] / "plants").exists():
        before = len(rig.head_ids())
        passes.append(rig.start(id=f"s{len(passes)}"))
        until(lambda before=before: len(rig.head_ids()) > before)
        rig.end(command_id=f"e{len(passes)}")
        table(rig, passes[-1])
    assert all(len(table(rig, pass_id)) >= 2 for pass_id in passes)
    assert foreign.exists()
    assert all(head["thumbnail"] for head in rig.heard["heads"])
    until(lambda: archive._size(rig.state_dir) <= 4e6)


def test_a_disk_that_runs_short_is_a_visible_fault_and_heads_still_arrive(rig, monkeypatch):
    rig.serve({"service.min_free_mb": 10})
    rig.start()
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=1e6))
        assert "less than 10 MB free" in rig.heard.state("fault")["reason"]
        before = len(rig.head_ids())
        until(lambda: len(rig.head_ids()) > before + 1)
    rig.heard.state("scanning")
    assert rig.end()["heads"] == len(rig.head_ids())


def test_unsent_records_are_never_deleted_for_space_and_stop_further_passes(rig):
    running = rig.serve({"mqtt.broker": None, "service.start_at_boot": True, "service.max_disk_mb": 0.06}, ready=False)
    until(lambda: "unsent records" in running.state.reason and running._parts.outbox.depth)
    running.stop()
    stored = running._parts.outbox.depth
    rig.serve({"service.max_disk_mb": 0.01})
    until(lambda: len(rig.head_ids()) + len(rig.heard["passes"]) == stored)
    rig.heard.state("fault")
    assert "max_disk_mb" in rig.heard.answer(START)["error"]


def test_records_say_when_the_clock_is_unset_and_are_right_once_it_is_set(rig, monkeypatch):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: time.monotonic() % 1e6 + 1e5)
    rig.serve()
    rig.start()
    early = until(lambda: rig.heard["heads"])[0]
    assert (early["time"][:4], early["time_trusted"]) == ("1970", False)
    assert "clock was not set" in early["note"]
    monkeypatch.setattr(time, "time", real)
    late = until(lambda: [head for head in rig.heard["heads"] if head["time_trusted"]])[0]
    assert (late["time"][:4], late["note"]) == (str(clock.now().year), "")
    assert not late["iso_week"].startswith("1970")
    summary = rig.end()
    assert summary["time_trusted"]
    assert summary["heads"] == len(rig.head_ids())
    assert all(stats["uptime_s"] < 1000 for stats in rig.heard["stats"])


def test_a_jump_or_a_missing_synchronisation_casts_doubt(monkeypatch, tmp_path):
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path)
    assert (clock.doubt(has_battery=False), clock.doubt(has_battery=True)) == ("the clock was not synchronised", "")
    (tmp_path / "synchronized").touch()
    counted, pass_clock, real = clock.now(), clock.PassClock(has_battery=False), time.time
    assert pass_clock.check(counted) == (counted, "")
    monkeypatch.setattr(time, "time", lambda: real() - 3600)
    assert pass_clock.check(counted) == (counted, "the clock jumped")


def test_a_jtop_mismatch_is_explained_and_scanning_goes_on(rig, monkeypatch):
    def mismatch():
        raise Exception("Mismatch version jtop service: [4.3.2] and client: [7.2.2]")

    monkeypatch.setitem(sys.modules, "jtop", SimpleNamespace(jtop=mismatch))
    rig.serve()
    rig.start()
    assert rig.stats(lambda stats: stats["fps"] > 0 and "Mismatch version" in stats["board_note"])["board"] is None


@pytest.fixture(params=["path", "abstract"])
def systemd(request, tmp_path_factory, monkeypatch):
    """Returns what has come on a real notification socket since the last call."""
    path = str(tmp_path_factory.mktemp("sd") / "n")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(path if request.param == "path" else f"\0{path}")
        server.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", path if request.param == "path" else f"@{path}")

        def drain():
            lines = []
            while True:
                try:
                    lines += server.recv(4096).decode().split("\n")
                except BlockingIOError:
                    return lines

        yield drain


def test_systemd_hears_of_a_long_build_of_readiness_and_of_a_hung_pipeline(rig, systemd, monkeypatch):
    monkeypatch.setattr(service, "Segmenter", lambda _config, on_progress: on_progress("Building") or IdleSegmenter())
    running = rig.serve()
    said = systemd()
    assert said[:2] == ["EXTEND_TIMEOUT_USEC=120000000", "STATUS=Building"]
    assert "READY=1" in said
    until(lambda: "WATCHDOG=1" in systemd())

    released = threading.Event()
    rig.on_frame = lambda _frame: released.wait()
    rig.start()
    monkeypatch.setattr(service, "STUCK_S", 0.3)
    assert "pipeline has stopped" in rig.heard.state("fault")["reason"]
    time.sleep(0.2)
    systemd()
    time.sleep(0.4)
    assert "WATCHDOG=1" not in systemd()
    released.set()
    until(lambda: "WATCHDOG=1" in systemd())
    running.stop()
    assert "STOPPING=1" in systemd()


def test_stop_does_not_wait_for_a_hung_pipeline_and_the_next_start_closes_its_pass(rig, monkeypatch, tmp_path):
    monkeypatch.setattr(service, "PASS_ENDED_BY_S", 0.1)
    first = rig.serve()
    rig.start()
    until(rig.head_ids)
    hung, released = threading.Event(), threading.Event()
    rig.on_frame = lambda _frame: hung.set() or released.wait()
    hung.wait()
    first.stop()
    rig.serve()
    summary = until(lambda: rig.heard["passes"])[0]
    assert (summary["ending"], summary["heads"]) == ("interrupted", len(rig.head_ids()))
    released.set()

    table(rig, summary["pass_id"])
    with closing(Store(tmp_path / "dashboard", 1)) as store:
        imported = import_folder(store, rig.state_dir / "passes" / summary["pass_id"])
        with store.reading() as db:
            found = pass_view(db, imported.pass_id)
    assert {head["id"] for head in found["heads"] if head["picture"]} == rig.head_ids()
    assert found["summary"]["ending"] == "interrupted"
    assert found["summary"]["frames"] >= 3 * summary["heads"]
