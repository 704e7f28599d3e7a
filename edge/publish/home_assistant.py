"""Home Assistant's MQTT discovery: the robot as one device with a few sensors."""

import json
import re
from collections.abc import Iterator

from edge.publish import messages as m

PREFIX = "homeassistant"

# Name, topic, the value's path in the payload, and further keys of Home Assistant's sensor.
MEASURED = {"state_class": "measurement"}
MILLIMETRES = MEASURED | {"unit_of_measurement": "mm"}
SENSORS: tuple[tuple[str, str, str, dict[str, str]], ...] = (
    ("State", "state", "state", {"json_attributes_topic": "~/state"}),
    ("Frame rate", "stats", "fps", MEASURED | {"unit_of_measurement": "fps"}),
    ("Unsent records", "stats", "outbox_depth", MEASURED),
    ("Temperature", "stats", "board.temperature_c", {"device_class": "temperature", "unit_of_measurement": "°C"}),
    ("Power", "stats", "board.power_w", {"device_class": "power", "unit_of_measurement": "W"}),
    ("Plants in the last pass", "passes", "heads", MEASURED),
    ("Stem diameter", "passes", "spreads.stem_diameter_mm.median", MILLIMETRES),
    ("Flowering height", "passes", "spreads.flowering_height_mm.median", MILLIMETRES),
)


def node_id(robot: str) -> str:
    """Home Assistant takes only ASCII letters, digits, _ and -; two robots never get the same id."""
    return "trusscan_" + re.sub(r"[^A-Za-z0-9-]", lambda other: f"_{ord(other[0]):x}_", robot)


def announcements(robot: str) -> Iterator[tuple[str, str]]:
    """Each sensor's topic and its payload, to be retained."""
    node = node_id(robot)
    for name, leaf, path, extra in SENSORS:
        key = name.lower().replace(" ", "_")
        value = "value_json"
        for part in path.split("."):  # what is absent or null gives None, which shows as unknown
            value = f"({value} or {{}}).get('{part}')"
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
