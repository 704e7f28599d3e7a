"""Further tasks in the service, on a real Mosquitto."""

import json
from contextlib import closing

import pytest

from edge.config import load_config
from edge.errors import TrusscanError
from edge.measure.records import PassInfo, stamp, summarise
from edge.publish.messages import finding_type
from edge.publish.outbox import Outbox
from edge.publish.payloads import pass_message
from edge.service import scanner, service, uplink
from tests.broker import Listener, Mosquitto, Wire, until
from tests.doubles.tasks import MEASURES, Counting, as_generator

START = {"id": "c1", "action": "start", "row": "12", "side": "left"}


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running, Wire(running.port) as wire, Listener(running.port) as heard:
        yield wire, heard


@pytest.fixture
def robot(broker, drawn, opened, tmp_path, monkeypatch):
    as_generator(drawn[1], monkeypatch)
    monkeypatch.setattr(uplink, "SUBSCRIBERS_BACK_S", 0)
    usual = {"mqtt.broker": broker[0].url, "mqtt.robot": "r1", "service.state_dir": tmp_path, "service.min_free_mb": 0}
    return lambda tasks=None: service.Service(load_config(None, usual | {"tasks": tasks}), drawn[0])


def test_a_command_chooses_the_tasks_and_else_the_configuration_does(robot, broker, opened, tmp_path):
    heard = broker[1]
    with robot("heads,fruit"):
        assert heard.state("idle")["tasks"] == ["heads", "fruit"]
        for number, tasks in enumerate([None, ["cover"], "Cover"]):
            assert heard.answer(START | {"id": number, "tasks": tasks})["ok"]
            until(lambda number=number: heard["passes"][number:])
    first, second, _ = heard["passes"]
    assert (first["tasks"], first["heads"], list(first["findings"])) == (["heads", "fruit"], 1, ["fruit"])
    assert (second["tasks"], second["heads"]) == (["cover"], 0)
    assert {mask["pass_id"] for mask in heard["masks"]} == {first["pass_id"]}
    assert [(task.name, task.closed) for task in opened] == [("fruit", True), ("cover", True)]
    kept = json.loads((tmp_path / "passes" / first["pass_id"] / "fruit.json").read_text())["records"]
    assert [record["id"] for record in kept] == [fruit["id"] for fruit in heard["fruit"]]
    assert len(kept) == first["findings"]["fruit"]["count"] > 0


def test_findings_wait_out_a_lost_link_and_a_restart_under_the_same_ids(robot, broker, tmp_path, monkeypatch):
    wire, heard = broker
    begin = Counting.begin  # from then on the broker gets the findings, but its acknowledgements are lost
    monkeypatch.setattr(Counting, "begin", lambda *given: setattr(wire, "deaf", True) or begin(*given))
    with robot("fruit"):
        heard.state("idle")
        pass_id = heard.answer(START)["pass_id"]
        until((tmp_path / "passes" / pass_id / "pass.json").exists)
        until(lambda: heard["fruit"])
        wire.down = True
        wire.cut()
    wire.mend()
    with robot("fruit"):
        (summary,) = until(lambda: heard["passes"])[:1]
    assert len({json.dumps(fruit) for fruit in heard["fruit"]}) == summary["findings"]["fruit"]["count"]
    assert len(heard["fruit"]) > summary["findings"]["fruit"]["count"]


def test_a_pass_that_a_crash_cut_off_is_closed_with_its_findings(robot, broker, tmp_path):
    info = PassInfo(row="12", tasks=("fruit",))
    found = [finding_type("fruit")(**stamp(info, f"fruit-{n}", 0, []), **MEASURES["fruit"](n)) for n in range(3)]
    with closing(Outbox(tmp_path / "outbox.sqlite")) as outbox:
        outbox.begin_pass(pass_message(summarise(info, [], "interrupted"), "camera"))
        outbox.add_records(info.pass_id, found)
    with robot():
        (summary,) = until(lambda: broker[1]["passes"])
    assert (summary["ending"], summary["findings"]["fruit"]["counts"]) == ("interrupted", {"ripe": 2, "green": 1})
    assert len((tmp_path / "passes" / info.pass_id / "fruit.csv").read_text().splitlines()) == 4


def test_a_start_that_had_to_wait_for_its_model_does_not_act_late(robot, broker, monkeypatch):
    with robot() as running:
        broker[1].state("idle")
        monkeypatch.setattr(scanner, "LATE_START_S", -1)
        assert "start again" in broker[1].answer(START | {"tasks": ["net"]})["error"]
        assert running.state.current_pass is None


def test_systemd_is_asked_to_wait_while_a_configured_task_opens(robot, monkeypatch):
    told = []
    monkeypatch.setattr(service, "OPENING_NEWS_S", 0.01)
    monkeypatch.setattr(service, "still_building", told.append)
    monkeypatch.setattr(Counting, "__init__", lambda *_: until(lambda: told) and None)
    with robot("fruit"):
        assert "Preparing" in told[0]


def test_a_task_that_cannot_run_refuses_the_start_and_is_no_fault_of_the_robot(robot, broker, monkeypatch):
    def missing(*_):
        raise TrusscanError("the model is missing")

    heard = broker[1]
    monkeypatch.setattr(Counting, "__init__", missing)
    with robot() as running:
        heard.state("idle")
        assert heard.answer(START | {"tasks": ["net"]})["error"] == "the model is missing"
        assert "one or more of heads" in heard.answer(START | {"id": "c2", "tasks": ["melons"]})["error"]
        assert running.state.state == "idle"
    with pytest.raises(TrusscanError, match="the model is missing"):
        robot("net")
