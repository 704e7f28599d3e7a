"""The JSON Schema of each MQTT payload. `python -m edge.publish.schemas DIR` writes them."""

import json
import sys
from pathlib import Path
from typing import Any

from edge.publish.messages import MESSAGES


def json_schemas() -> dict[str, dict[str, Any]]:
    """By the topic's last level."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {leaf: dialect | kind.model_json_schema(by_alias=True) for leaf, kind in MESSAGES.items()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for leaf, schema in json_schemas().items():
        (folder / f"{leaf}.json").write_text(json.dumps(schema, indent=2) + "\n")
