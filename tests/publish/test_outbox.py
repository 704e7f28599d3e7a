import json
import sqlite3
from contextlib import closing

import pytest

from edge.errors import TrusscanError
from edge.measure.records import PassInfo, summarise
from edge.publish import outbox as module
from edge.publish.outbox import Outbox
from edge.publish.payloads import head_message, pass_message
from tests.results import plant

INFO = PassInfo(row="12", side="left", pass_id="p")

# An outbox as the first release wrote it. Every later release must open it.
FORMAT_1 = """
CREATE TABLE outbox (number INTEGER PRIMARY KEY, leaf TEXT, pass_id TEXT, pictured INTEGER, payload TEXT);
CREATE TABLE passes (pass_id TEXT PRIMARY KEY, ended INTEGER, summary TEXT);
CREATE TABLE heads (pass_id TEXT, record TEXT);
CREATE TABLE commands (id TEXT PRIMARY KEY, command TEXT, ack TEXT);
INSERT INTO outbox VALUES (7, 'heads', 'p', 1, '{"schema":1,"id":"p-0001"}');
INSERT INTO passes VALUES ('p', 0, '{"schema":1,"pass_id":"p","time":"2026-03-02T10:00:00Z","ending":"interrupted",
    "heads":0}');
INSERT INTO heads VALUES ('p', '{"id":"p-0001","pass_id":"p","time":"2026-03-02T10:00:01Z","iso_week":"2026-W10",
    "confidence":0.9,"stem_diameter_mm":10.5}');
INSERT INTO commands VALUES ('c1', '{}', '{"ok":true}');
PRAGMA user_version = 1;
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.sqlite"


def head(number, picture_px=32):
    return head_message(plant(INFO, number, picture_px), "camera")


def ids(letters):
    return [json.loads(letter.payload)["id"] for letter in letters]


def test_unacknowledged_letters_outlive_a_restart_in_order(path):
    with closing(Outbox(path)) as outbox:
        for number in range(3):
            outbox.add_records("p", [head(number)])
        outbox.delivered(outbox.letters(1))
    with closing(Outbox(path)) as outbox:
        outbox.add_records("p", [head(3)])
        assert ids(outbox.letters(10)) == ["p-0001", "p-0002", "p-0003"]
        assert outbox.depth == 3
        assert [record.stem_diameter_mm for record in outbox.heads("p")] == [9, 10, 11, 12]


def test_a_pass_is_open_then_ended_then_forgotten_but_its_letters_stay(path):
    summary = pass_message(summarise(INFO, [], "stopped"), "camera")
    with closing(Outbox(path)) as outbox:
        outbox.begin_pass(summary)
        assert (outbox.passes(ended=False), outbox.passes(ended=True)) == ([summary], [])
        outbox.end_pass(summary)
        assert (outbox.passes(ended=False), outbox.passes(ended=True)) == ([], [summary])
        outbox.forget_pass("p")
        assert outbox.passes(ended=True) == []
        assert [letter.leaf for letter in outbox.letters(10)] == ["passes"]


def test_on_a_full_disk_letters_wait_in_memory_and_are_written_later(path):
    with closing(Outbox(path)) as outbox:
        outbox.add_records("p", [head(0)])
        outbox._db.execute("PRAGMA max_page_count = 1")  # SQLite's own "disk is full"
        for number in (1, 2):
            outbox.add_records("p", [head(number, picture_px=200)])
        assert "disk is full" in outbox.problem
        assert ids(outbox.letters(10)) == ["p-0000", "p-0001", "p-0002"]
        outbox.delivered(outbox.letters(2))
        assert ids(outbox.letters(10)) == ["p-0002"]
        outbox._db.execute("PRAGMA max_page_count = 100000")
        outbox.retry()
        assert (outbox.problem, outbox.unwritten) == ("", 0)
    with closing(Outbox(path)) as outbox:
        assert ids(outbox.letters(10)) == ["p-0002"]
        assert len(outbox.heads("p")) == 3


def test_shedding_pictures_frees_the_disk_and_keeps_the_numbers(path):
    with closing(Outbox(path)) as outbox:
        for number in range(40):
            outbox.add_records("p", [head(number, picture_px=200)])
        before = outbox.size_bytes
        while outbox.shed_pictures():
            pass
        assert outbox.size_bytes < before / 5
        expected = json.loads(head(0).encode()) | {"mask": None, "thumbnail": None}
        assert json.loads(outbox.letters(1)[0].payload) == expected


def test_only_the_latest_commands_are_remembered(path, monkeypatch):
    monkeypatch.setattr(module, "REMEMBERED_COMMANDS", 2)
    with closing(Outbox(path)) as outbox:
        for name in "abc":
            outbox.remember(name, "command", "ack")
    with closing(Outbox(path)) as outbox:
        assert [outbox.answer_to(name) for name in "abc"] == [None, ("command", "ack"), ("command", "ack")]


def test_a_second_service_is_kept_out(path):
    Outbox(path).close()
    with closing(Outbox(path)), pytest.raises(TrusscanError, match="another trusscan service"):
        Outbox(path)


def test_a_damaged_file_is_set_aside_not_overwritten(path):
    path.write_bytes(b"not a database" * 100)
    with closing(Outbox(path)) as outbox:
        assert outbox.depth == 0
    [kept] = path.parent.glob("damaged-*")
    assert kept.read_bytes() == b"not a database" * 100


def test_damage_deep_in_the_file_is_found_at_the_start_not_by_a_crash_at_every_start(path):
    with closing(Outbox(path)) as outbox:
        for number in range(10):
            outbox.add_records("p", [head(number, picture_px=200)])
    with path.open("r+b") as file:
        file.seek(30 * 4096)
        file.write(b"\xff" * 8192)
    with closing(Outbox(path)) as outbox:
        assert outbox.letters(20) == []
    assert list(path.parent.glob("damaged-*"))


def test_the_first_format_opens(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(FORMAT_1)
    with closing(Outbox(path)) as outbox:
        assert ids(outbox.letters(10)) == ["p-0001"]
        assert outbox.heads(outbox.passes(ended=False)[0].pass_id)[0].stem_diameter_mm == 10.5
        assert outbox.answer_to("c1")
        outbox.add_records("p", [head(2)])
    with closing(Outbox(path)) as outbox:
        assert [letter.number for letter in outbox.letters(10)] == [7, 8]
        assert ([record.id for record in outbox.heads("p")], outbox.findings("p", "fruit")) == (
            ["p-0001", "p-0002"],
            [],
        )


def test_an_upgrade_that_fails_halfway_leaves_the_first_format_whole(path, monkeypatch):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(FORMAT_1)
    with monkeypatch.context() as patch, pytest.raises(TrusscanError, match="Cannot open the outbox"):
        patch.setattr(module, "FORMATS", (*module.FORMATS, "DROP TABLE none;"))
        Outbox(path)
    with closing(Outbox(path)) as outbox:
        assert len(outbox.heads("p")) == len(outbox.letters(10)) == 1


def test_a_newer_format_is_refused_untouched(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA user_version = 99;")
    before = path.read_bytes()
    with pytest.raises(TrusscanError, match="newer trusscan"):
        Outbox(path)
    assert path.read_bytes() == before
