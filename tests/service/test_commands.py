import json
import time

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import TrusscanError
from edge.publish.orders import Ack, Command
from edge.publish.schemas import json_schemas
from edge.service.commands import id_of, parse
from tests.broker import Listener, until
from tests.service.conftest import START


def test_a_pass_follows_the_contract(rig):
    rig.target = (0.1, -0.2, 0.6)
    rig.serve({"service.greenhouse": "north", "mqtt.home_assistant": True})
    pass_id = rig.start(row=12, side=" Left", start_position_m=40, direction="DOWN")
    assert rig.heard.state("scanning")["pass"]["row"] == "12"
    until(lambda: len(rig.heard["heads"]) >= 2)
    rig.stats(lambda stats: stats["fps"] > 0 and stats["latency_ms"] and stats["camera"]["serial"] == "001234")
    summary = rig.end()
    rig.heard.state("idle")

    place = {"greenhouse": "north", "row": "12", "side": "left", "start_position_m": 40, "direction": "down"}
    assert summary.items() >= (place | {"pass_id": pass_id, "ending": "stopped", "time_trusted": True}).items()
    assert summary["heads"] == len(rig.head_ids())
    assert f"{pass_id}-0999" in rig.head_ids()
    schemas = json_schemas()
    for leaf in ("state", "stats", "masks", "preview", "heads", "passes", "target", "ack"):
        jsonschema.validate(rig.heard[leaf][-1], schemas[leaf])
        assert rig.heard[leaf][-1]["schema"] == 1
    levels = {message.topic.removeprefix("trusscan/r1/"): message.qos for message in rig.heard.raw}
    assert [levels[leaf] for leaf in ("heads", "passes", "state", "ack", "available")] == [1] * 5
    assert [levels[leaf] for leaf in ("masks", "stats", "target")] == [0] * 3
    with Listener(rig.broker.port) as late:
        until(lambda: late["available"] == ["online"] and late["state"] and len(late["config"]) == 8)


def test_abort_keeps_what_was_reported_and_drops_what_is_in_view(rig):
    rig.serve()
    pass_id = rig.start()
    until(rig.head_ids)
    summary = rig.end("abort")
    assert (summary["ending"], summary["heads"]) == ("aborted", len(rig.head_ids()))
    assert f"{pass_id}-0999" not in rig.head_ids()


def test_a_repeated_id_acts_once_even_after_a_restart(rig):
    first = rig.serve()
    pass_id = rig.start()
    again = {"schema": 1, "id": "c1", "ok": True, "pass_id": pass_id, "repeated": True}
    assert rig.heard.answer(START) == again
    first.stop()
    second = rig.serve()
    assert rig.heard.answer(START) == again
    assert "another command" in rig.heard.answer(START | {"row": "13"})["error"]
    assert second.state.state == "idle"


def test_a_command_at_the_wrong_time_is_refused(rig):
    rig.serve()
    assert rig.heard.answer({"id": 7, "action": "stop"}) == {
        "schema": 1,
        "id": 7,
        "ok": False,
        "error": "no pass is running",
    }
    rig.start()
    assert "stop it first" in rig.heard.answer(START | {"id": "c2"})["error"]


def test_a_retained_command_is_refused_whether_it_came_before_or_after_the_service(rig):
    rig.heard.send("cmd", START, retain=True).wait_for_publish()
    service = rig.serve()
    assert "retained" in until(lambda: rig.heard["ack"])[0]["error"]
    assert "retained" in rig.heard.answer(START | {"id": "c2"}, retain=True)["error"]
    assert service.state.state == "idle"
    rig.start(id="c3")
    assert [ack["id"] for ack in rig.heard["ack"]] == ["c1", "c2", "c3"]


def test_bad_messages_are_refused_by_name_and_the_service_lives(rig):
    rig.serve()
    wrong = [
        (b"\xff\xfe", None, "Invalid JSON"),
        ("[" * 3000, None, "Invalid JSON"),
        ("[1]", None, "object"),
        ('{"id": "cut", "action": "sta', "cut", "Invalid JSON"),
        ({"action": "stop"}, None, "id"),
        ({"id": "a", "action": "dance"}, "a", "action"),
        ({"id": "b", "action": "start"}, "b", "row and side"),
        (START | {"start_positon_m": 3}, "c1", "start_positon_m"),
        (START | {"start_position_m": float("nan")}, "c1", "start_position_m"),
        (START | {"start_position_m": True}, "c1", "start_position_m"),
        (START | {"direction": "sideways"}, "c1", "direction"),
        (START | {"row": "1\n2"}, "c1", "row"),
        (START | {"schema": 2}, "c1", "schema"),
        (START | {"row": "x" * 2_000_000}, "c1", "longer than"),
    ]
    for payload in ("", "{}", '{"position_m": Infinity}', '{"position_m": 1, "time": 1.8e12}', bytes(100_000)):
        rig.heard.send("odometry", payload)
    for payload, command_id, words in wrong:
        ack = rig.heard.answer(payload)
        assert (ack["ok"], ack["id"]) == (False, command_id)
        assert words in ack["error"]
    rig.stats(lambda stats: stats["drops"]["refused"] == len(wrong) + 5 and not stats["odometry_ok"])
    rig.start(row="../<b>12</b>/#")
    assert rig.end()["row"] == "../<b>12</b>/#"


JSON = st.recursive(st.none() | st.booleans() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=3)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from([*Command.model_fields, "schema"]), JSON))
def test_any_command_is_read_or_refused_with_an_answer(changes):
    payload = json.dumps(START | changes).encode()
    try:
        answer = Ack(id=id_of(payload), ok=bool(parse(Command, payload).id))
    except TrusscanError as error:
        answer = Ack(id=id_of(payload), ok=False, error=str(error))
    assert json.loads(answer.encode())["ok"] != bool(answer.error)


def test_odometry_reaches_the_frames_and_is_withdrawn_when_stale(rig):
    rig.serve()
    rig.start()

    def last_position():
        return rig.heard["masks"][-1]["position_m"] if rig.heard["masks"] else None

    until(lambda: rig.heard.send("odometry", {"time": time.time(), "position_m": 7.5}) and last_position() == 7.5)
    until(lambda: last_position() is None)


def test_the_target_is_in_the_robots_frame_and_withheld_without_a_scale(rig):
    rig.serve({"target.frame_id": "base_link", "target.z_m": 2.0, "target.roll_deg": -90})
    rig.start()
    until(lambda: len(rig.heard["masks"]) > 2)
    assert rig.heard["target"] == []
    rig.target = (0.1, -0.2, 0.6)
    target = until(lambda: rig.heard["target"])[0]
    assert [target[key] for key in ("x_m", "y_m", "z_m")] == pytest.approx([0.1, 0.6, 2.2])
    assert target["frame_id"] == "base_link"
    assert target["age_s"] > 0


def test_a_null_is_a_key_left_out():
    nulls = dict.fromkeys(("greenhouse", "row", "side", "start_position_m", "direction"))
    for command in (START, {"id": "c2", "action": "stop"}):
        assert parse(Command, json.dumps(nulls | command).encode()) == Command(**command)
