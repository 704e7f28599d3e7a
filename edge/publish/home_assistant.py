"""Home Assistant's MQTT discovery: the robot as one device with a few sensors."""

import json
import re
from collections.abc import Iterator, Sequence

from edge.publish import messages as m
from edge.tasks import HEADS, extra_tasks, task_kind
from edge.tasks.labels import label

PREFIX = "homeassistant"

Sensor = tuple[str, str, str, dict[str, str]]  # name, topic, the value's path in the payload, and further keys
MEASURED = {"state_class": "measurement"}
MILLIMETRES = MEASURED | {"unit_of_measurement": "mm"}
ROBOT_SENSORS: tuple[Sensor, ...] = (
    ("State", "state", "state", {"json_attributes_topic": "~/state"}),
    ("Frame rate", "stats", "fps", MEASURED | {"unit_of_measurement": "fps"}),
    ("Unsent records", "stats", "outbox_depth", MEASURED),
    ("Temperature", "stats", "board.temperature_c", {"device_class": "temperature", "unit_of_measurement": "°C"}),
    ("Power", "stats", "board.power_w", {"device_class": "power", "unit_of_measurement": "W"}),
)
HEAD_SENSORS: tuple[Sensor, ...] = (
    ("Plants in the last pass", "passes", "heads", MEASURED),
    ("Stem diameter", "passes", "spreads.stem_diameter_mm.median", MILLIMETRES),
    ("Flowering height", "passes", "spreads.flowering_height_mm.median", MILLIMETRES),
)


def node_id(robot: str) -> str:
    """Home Assistant takes only ASCII letters, digits, _ and -; two robots never get the same id."""
    return "trusscan_" + re.sub(r"[^A-Za-z0-9-]", lambda other: f"_{ord(other[0]):x}_", robot)


def _task_sensors(task: str) -> Iterator[Sensor]:
    kind = task_kind(task)
    yield f"{task.capitalize()} records in the last pass", "passes", f"findings.{task}.count", MEASURED
    for column in kind.summarised:
        name, unit, _ = label(column.removeprefix(f"{task}_"))
        extra = MEASURED | ({"unit_of_measurement": unit} if unit else {})
        name = f"{task.capitalize()} {name.lower()}" + " in pixels" * (unit == "px")  # beside its twin in mm
        yield name, "passes", f"findings.{task}.spreads.{column}.median", extra


def announcements(robot: str, tasks: Sequence[str] = (HEADS,)) -> Iterator[tuple[str, str]]:
    """Each sensor's topic and its payload, to be retained."""
    node = node_id(robot)
    sensors = [("", sensor) for sensor in ROBOT_SENSORS]
    sensors += [(HEADS, sensor) for sensor in HEAD_SENSORS if HEADS in tasks]
    sensors += [(task, sensor) for task in extra_tasks(tasks) for sensor in _task_sensors(task)]
    for task, (name, leaf, path, extra) in sensors:
        key = name.lower().replace(" ", "_")
        value = "value_json"
        for part in path.split("."):  # what is absent or null gives None, which shows as unknown
            value = f"({value} or {{}}).get('{part}')"
        if task:  # a pass without this task gives an empty text, which leaves the sensor as it was
            value = f"{value} if '{task}' in value_json.get('tasks', ['{HEADS}']) else ''"
        config = {
            "~": m.topic(robot, "").rstrip("/"),
            "name": name,
            "unique_id": f"{node}_{key}",
            "state_topic": f"~/{leaf}",
            "value_template": f"{{{{ {value} }}}}",
            "availability_topic": f"~/{m.AVAILABLE}",
            "device": {"identifiers": [node], "name": f"trusscan {robot}", "model": "trusscan"},
        }
        yield f"{PREFIX}/sensor/{node}/{key}/config", json.dumps(config | extra)
