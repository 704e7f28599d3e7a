"""Rewrites the tables of docs/configuration.md from the settings' own descriptions."""

import json
from pathlib import Path

from pydantic import BaseModel

from edge.config import Config

PAGE = Path(__file__).parents[1] / "configuration.md"
HEADING = "## Every setting\n"


def tables(model: type[BaseModel] = Config, title: str = "At the top of the file") -> list[str]:
    lines, later = ["", f"### {title}", "", "| Key | Default | Meaning |", "| --- | --- | --- |"], []
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            later += tables(type(field.default), f"`[{name}]`")
        else:
            unset = field.default is None or field.default_factory
            default = "" if unset else f"`{json.dumps(field.default, default=str)}`"
            lines.append(f"| `{name}` | {default} | {field.description} |")
    return lines + later


def page() -> str:
    return PAGE.read_text(encoding="utf-8").split(HEADING)[0] + HEADING + "\n".join(tables()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
