import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from edge.config.service import MqttSettings
from edge.dashboard import fleet
from edge.dashboard.crop import crop_view
from edge.dashboard.export import Selection, count
from edge.dashboard.passes import pass_view
from edge.dashboard.store import FILE_NAME, Store
from edge.dashboard.subscriber import Subscriber
from edge.errors import TrusscanError
from edge.publish.messages import MAX_MESSAGE_BYTES
from tests.broker import Listener, until
from tests.dashboard.conftest import Desk
from tests.dashboard.payloads import ending, finding, head, jpeg, place, strip


def stored(store):
    with store.reading() as db:
        return count(db, Selection(), "heads")


def listening(broker, store, robot):
    """A subscriber whose subscription the broker has taken, shown by a retained message."""
    robot.send("available", "online", retain=True).wait_for_publish()
    subscriber = Subscriber(MqttSettings(broker=broker.url), store)
    subscriber.start()
    until(lambda: subscriber.fleet.get("r1"))
    return closing(subscriber)


def test_a_message_delivered_twice_is_stored_once(desk):
    for _ in range(2):
        desk.hear("heads", head(1), head(2))
        desk.hear("passes", ending(2))
        desk.hear("mosaic", strip(0))
    found = desk.api("pass", pass_id="p1")
    assert [row["id"] for row in desk.csv()] == ["p1-0001", "p1-0002"]
    assert (len(found["others"]), len(found["strips"]), found["not_received"]) == (1, 1, 0)
    assert desk.api("crop", greenhouse="A")["trail"][0]["plants"] == 2
    with desk.store.reading() as db:
        assert db.execute("SELECT count(*) FROM pictures").fetchone()[0] == 3


MALFORMED = {
    "cut off": ("heads", b'{"id": "x'),
    "not text": ("heads", b"\xff\xfe\x00"),
    "empty": ("heads", b""),
    "a list": ("heads", []),
    "nested deeply": ("heads", b"[" * 100_000),
    "oversized": ("heads", b" " * (MAX_MESSAGE_BYTES + 1)),
    "text for a number": ("heads", head(9, stem_diameter_mm="thick")),
    "not a number": ("heads", head(9, stem_diameter_mm=float("nan"))),
    "a huge count": ("heads", head(9, open_flowers=10**30)),
    "a huge position": ("heads", head(9, position_m=1e308)),
    "half a character": ("heads", head(9, note="\ud800")),
    "a later schema": ("heads", head(9, schema=2)),
    "a truth for a number": ("heads", head(9, stem_diameter_mm=True)),
    "a negative size": ("heads", head(9, stem_diameter_mm=-5)),
    "an empty id": ("heads", head(9, id="")),
    "no count": ("passes", place()),
    "no pass": ("passes", {"heads": 3}),
    "no picture": ("mosaic", strip(0, jpeg="<svg/>")),
    "no width": ("mosaic", strip(0, width_px=0)),
    "unknown state": ("state", {"state": "dancing"}),
    "unknown presence": ("available", b"maybe"),
}


@pytest.mark.parametrize(("leaf", "payload"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_message_is_counted_and_skipped(desk, leaf, payload):
    desk.hear(leaf, payload)
    desk.hear("heads", head(1))
    skipped = desk.api("live")["skipped"]
    assert skipped["count"] == 1
    assert skipped["last"].startswith(f"trusscan/r1/{leaf}: ")
    assert [row["id"] for row in desk.csv()] == ["p1-0001"]


def test_a_broken_picture_or_an_unknown_field_does_not_cost_the_plant(desk):
    desk.hear("heads", head(1, thumbnail="é!"), head(2, thumbnail=None), head(3, fruit=4, iso_week="19"))
    heads = desk.api("pass", pass_id="p1")["heads"]
    assert [(one["picture"], one["iso_week"]) for one in heads] == [(key, "2026-W19") for key in (None, None, 1)]


SPELLINGS = {
    "a numbered row": {"row": 12},
    "a numbered week": {"iso_week": 19},
    "no such week": {"iso_week": "2026-W99"},
    "Unix seconds": {"time": 1778058000.5},
    "no offset": {"time": "2026-05-06T09:00:00"},
    "nulls": {"note": None, "confidence": None, "scale_source": None},
    "empty cells": {"flowering_height_mm": "", "open_flowers": "", "thumbnail": ""},
    "another mask": {"mask": "unused"},
}


@pytest.mark.parametrize("fields", SPELLINGS.values(), ids=SPELLINGS)
def test_a_head_is_kept_however_the_contract_is_spelt(desk, fields):
    desk.hear("heads", head(1, **fields))
    assert [(row["row"], row["iso_week"], row["stem_diameter_mm"]) for row in desk.csv()] == [
        ("12", "2026-W19", "10.0")
    ]
    assert desk.api("crop", greenhouse="A")["trail"][0]["plants"] == 1


def test_the_contracts_least_messages_are_read_and_the_heads_place_their_pass(desk):
    desk.hear("state", {"schema": 1, "state": "scanning", "reason": None, "pass": "p1"})
    desk.hear("stats", {"schema": 1, "fps": 12})
    desk.hear("passes", {"schema": 1, "pass_id": "p1", "heads": 2})
    desk.hear("heads", head(1))
    live, found = desk.api("live"), desk.api("pass", greenhouse="A", row="12")
    assert (live["skipped"]["count"], live["robots"][0]["state"]["state"]) == (0, "scanning")
    assert (found["time"], found["not_received"]) == (place()["time"], 1)
    assert desk.api("places")["greenhouses"] == [{"name": "A", "rows": ["12"]}]


def test_records_published_while_it_was_down_arrive_when_it_returns(broker, tmp_path):
    with Listener(broker.port) as robot:
        with closing(Store(tmp_path, 1)) as store, listening(broker, store, robot):
            robot.send("heads", head(0))
            until(lambda: stored(store) == 1)
        for number in range(1, 60):
            robot.send("heads", head(number)).wait_for_publish()
        with closing(Store(tmp_path, 1)) as store, listening(broker, store, robot):
            assert until(lambda: stored(store) == 60)


@pytest.mark.parametrize("restarted", [False, True])
def test_a_record_that_the_disk_refuses_is_not_lost(broker, tmp_path, restarted):
    with Listener(broker.port) as robot, closing(Store(tmp_path, 1)) as store:
        with listening(broker, store, robot) as subscriber:
            store._db.execute("PRAGMA max_page_count = 1")  # SQLite's own "disk is full"
            robot.send("heads", head(1, thumbnail=jpeg((300, 300))))
            assert "full" in until(lambda: subscriber.view()["store_problem"])
            if restarted:
                subscriber.close()
            with store._lock:
                store._db.execute("PRAGMA max_page_count = 100000")
            if not restarted:
                until(lambda: stored(store) == 1 and not subscriber.view()["store_problem"])
        with listening(broker, store, robot):
            assert until(lambda: stored(store) == 1)


def test_a_command_returns_its_own_answer(broker, tmp_path):
    def answer():
        sent = until(lambda: robot["cmd"])[0]
        robot.send("ack", {"id": "another", "ok": True})
        robot.send("ack", {"id": sent["id"], "ok": False, "error": "no pass is running"})

    with Listener(broker.port) as robot, closing(Store(tmp_path, 1)) as store, listening(broker, store, robot) as one:
        threading.Thread(target=answer).start()
        assert one.command("r1", {"action": "stop"}).error == "no pass is running"


def test_a_robot_that_does_not_answer_is_reported(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.dashboard.subscriber.ANSWER_S", 0.05)
    with Listener(broker.port) as robot, closing(Store(tmp_path, 1)) as store, listening(broker, store, robot) as one:  # noqa: SIM117
        with pytest.raises(TrusscanError, match="has not answered"):
            one.command("r1", {"action": "stop"})


@pytest.mark.parametrize(("robot", "cause"), [("r1", "not online"), ("+", "not online"), ("r2", "no connection")])
def test_no_command_is_left_waiting_for_a_robot_out_of_reach(desk, robot, cause):
    desk.hear("available", b"offline")
    desk.hear("available", b"online", robot="r2")
    answer = desk.post("command", robot=robot, command={"action": "stop"}).json
    assert not answer["ok"]
    assert cause in answer["error"]


def test_each_robot_has_its_own_state_and_old_statistics_are_not_shown(desk, monkeypatch):
    for name, state in (("r10", "fault"), ("r2", "idle"), ("gone", "idle")):
        desk.hear("available", b"online", robot=name)
        desk.hear("state", {"state": state}, robot=name)
        desk.hear("stats", {"time": 0, "fps": 30}, robot=name)
    desk.hear("available", b"", robot="gone")
    monkeypatch.setattr(fleet, "STALE_S", 100)
    desk.subscriber.fleet.get("r10").stats_s -= 200
    fresh, silent = desk.api("live")["robots"]
    assert (fresh["name"], fresh["state"]["state"], fresh["stats"]["fps"], fresh["silent_s"]) == (
        "r2",
        "idle",
        30,
        None,
    )
    assert (silent["name"], silent["state"]["state"], silent["stats"]) == ("r10", "fault", None)
    assert silent["silent_s"] >= 200


def test_a_full_store_gives_up_its_oldest_pictures_and_no_measurement(desk):
    desk.store.max_bytes = 400_000
    desk.hear("heads", *(head(number, thumbnail=jpeg((300, 300))) for number in range(20)))
    pictures = [one["picture"] for one in desk.api("pass", pass_id="p1")["heads"]]
    assert len(pictures) == 20
    assert pictures[0] is None
    assert pictures[-1] == 20
    assert desk.api("places")["store_bytes"] <= 400_000


def test_a_newer_or_damaged_store_is_refused_and_left_alone(tmp_path):
    path = tmp_path / FILE_NAME
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    for content, cause in ((path.read_bytes(), "newer trusscan"), (b"x" * 5000, "not a database")):
        path.write_bytes(content)
        with pytest.raises(TrusscanError, match=cause):
            Store(tmp_path, 1)
        assert path.read_bytes() == content


def test_a_store_of_format_1_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.executescript(Path(__file__).with_name("store_format_1.sql").read_text())
    with closing(Store(tmp_path, 1)) as store, store.reading() as db:
        found, crop = pass_view(db, "p1"), crop_view(db, "A", None, None)
    assert (found["summary"]["ending"], found["heads"][0]["picture"], len(found["strips"])) == ("completed", 1, 1)
    assert (crop["dots"], crop["target"]["stem_diameter_mm"]) == ([[10, 120]], (8, 12))


def test_the_upgrade_keeps_every_line_of_format_1_and_then_takes_fruit(tmp_path):
    def lines():
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
            return set(db.iterdump())

    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.executescript(Path(__file__).with_name("store_format_1.sql").read_text())
    before = lines()
    with closing(Store(tmp_path, 1)) as store:
        assert before < lines()
        desk = Desk(store)
        desk.hear("fruit", finding("fruit", 0, place("p2")))
        tasks = desk.api("places")["tasks"]
    assert (tasks["heads"]["latest"]["pass_id"], tasks["fruit"]["latest"]["pass_id"]) == ("p1", "p2")


def test_after_a_pass_the_picture_is_the_last_with_a_plant_in_its_middle(desk):
    shared = {"pass_id": "p1", "time": 0, "jpeg": jpeg(), "mask": {"size": [360, 640], "counts": ""}}
    for frame, tips_xy in (("middle", [[300, 50]]), ("edge", [[20, 50]]), ("empty", [])):
        desk.hear("preview", shared | {"frame": frame, "tips_xy": tips_xy})
    assert desk.api("preview", robot="r1")["frame"] == "empty"
    desk.hear("state", {"state": "idle"})
    assert desk.api("preview", robot="r1")["frame"] == "middle"
