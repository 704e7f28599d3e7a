"""The JSON Schema of each MQTT payload. `python -m edge.publish.schemas DIR` writes them."""

import json
import sys
from pathlib import Path
from typing import Any

from edge.publish import messages as m
from edge.publish.orders import Ack, Command, Odometry
from edge.tasks import EXTRA_TASKS


def json_schemas() -> dict[str, dict[str, Any]]:
    """By the topic's last level."""
    live = m.StateMessage, m.StatsMessage, m.MaskMessage, m.PreviewMessage, m.MosaicMessage, m.TargetMessage
    kinds: list[type[m.Message]] = [*live, m.HeadMessage, m.PassMessage, Command, Ack, Odometry]
    kinds += map(m.finding_type, EXTRA_TASKS)
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {kind.leaf: dialect | kind.model_json_schema(by_alias=True) for kind in kinds}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for leaf, schema in json_schemas().items():
        (folder / f"{leaf}.json").write_text(json.dumps(schema, indent=2) + "\n")
