import json
from pathlib import Path

import pytest
from jinja2 import Template

from edge.measure.records import PassInfo, summarise
from edge.publish import messages as m
from edge.publish.home_assistant import announcements, node_id
from edge.publish.payloads import pass_message
from edge.publish.schemas import json_schemas
from tests.results import plant

DOCUMENTED = Path(__file__).parents[2] / "docs" / "schemas"


def fields(schema):
    """pydantic's releases word a schema differently; the fields are the contract."""
    parts = {"": schema} | schema.get("$defs", {})
    return {name: (list(part["properties"]), part.get("required")) for name, part in parts.items()}


def test_the_documented_schemas_are_those_of_the_types():
    documented = {file.stem: fields(json.loads(file.read_text())) for file in DOCUMENTED.glob("*.json")}
    current = {leaf: fields(schema) for leaf, schema in json_schemas().items()}
    assert documented == current, "run: python -m edge.publish.schemas docs/schemas"


def rendered(payloads, tasks=("heads",)):
    sensors = [json.loads(config) for _, config in announcements("r1", tasks)]
    return {
        sensor["name"]: Template(sensor["value_template"]).render(value_json=json.loads(message.encode()))
        for sensor in sensors
        for message in payloads
        if sensor["state_topic"].replace("~", sensor["~"]) == m.topic("r1", message.leaf)
    }


def test_home_assistants_templates_find_their_values():
    info = PassInfo()
    summary = pass_message(summarise(info, [plant(info, 1).record], "stopped"), "camera")
    stats = m.StatsMessage(time=0, fps=29.5, board=m.Board(temperature_c=51.5))
    assert rendered([m.StateMessage(state="idle"), stats, summary]) == {
        "State": "idle",
        "Frame rate": "29.5",
        "Unsent records": "0",
        "Temperature": "51.5",
        "Power": "None",
        "Plants in the last pass": "1",
        "Stem diameter": "10.0",
        "Flowering height": "None",
    }
    assert rendered([m.StatsMessage(time=0)])["Temperature"] == "None"


def test_a_pass_leaves_the_sensors_of_other_tasks_as_they_were():
    found = {"fruit": {"count": 40, "spreads": {"diameter_mm": {"count": 40, "median": 55, "q1": 50, "q3": 60}}}}
    summary = pass_message(summarise(PassInfo(tasks=("fruit",)), [], "stopped", findings=found), "camera")
    values = rendered([summary], ("heads", "fruit"))
    assert (values["Fruit records in the last pass"], values["Fruit diameter"]) == ("40", "55.0")
    assert values["Plants in the last pass"] == ""


@pytest.mark.parametrize("names", [("a.b", "a_b"), ("é", "è")])
def test_home_assistant_ids_are_plain_and_distinct(names):
    first, second = map(node_id, names)
    assert first != second
    assert first.isascii() and "." not in first
