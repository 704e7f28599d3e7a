"""The typed configuration: a TOML file, overridden by TRUSSCAN_ variables, overridden by options."""

import difflib
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, Field, ValidationError

from edge.config.cover import CoverSettings
from edge.config.dashboard import DashboardSettings
from edge.config.fruit import FruitSettings
from edge.config.runtime import RuntimeSettings
from edge.config.scan import MeasureSettings, MountSettings
from edge.config.service import CameraSettings, MqttSettings, ServiceSettings, TargetSettings
from edge.errors import UsageError
from edge.sources.small_files import read_text
from edge.tasks import HEADS, Tasks

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_TOML_BYTES = 1_000_000
ENV_PREFIX = "TRUSSCAN_"
CONFIG_VARIABLE = "TRUSSCAN_CONFIG"  # names the file itself, so it is no setting


class Config(RuntimeSettings):
    """Every setting; one field for each table."""

    tasks: Tasks = Field((HEADS,), description="What a pass measures: one or more of `heads`, `fruit`, `net`, `cover`.")
    mount: MountSettings = MountSettings()
    measure: MeasureSettings = MeasureSettings()
    fruit: FruitSettings = FruitSettings()
    cover: CoverSettings = CoverSettings()
    mqtt: MqttSettings = MqttSettings()
    camera: CameraSettings = CameraSettings()
    service: ServiceSettings = ServiceSettings()
    target: TargetSettings = TargetSettings()
    dashboard: DashboardSettings = DashboardSettings()


def load_config(path: Path | None = None, options: Mapping[str, Any] | None = None) -> Config:
    """Reads the three layers. `options` has dotted keys, as in {"mask.level": 120}; None means not given."""
    known = dict(setting_types(Config))
    layers = [
        *(_from_file(path, known) if path else ()),
        *_from_environment(known),
        *((key, value, "the command line") for key, value in (options or {}).items() if value is not None),
    ]
    tree: dict[str, Any] = {}
    origins = {}
    for key, value, origin in layers:
        if key not in known:
            raise UsageError(f"Unknown setting {key} in {origin}.{_hint(key, list(known))}")
        if slip := _slip(known[key], value):
            raise UsageError(f"Wrong setting {key} = {value!r} in {origin}: {slip}")
        *tables, name = key.split(".")
        table = tree
        for part in tables:
            table = table.setdefault(part, {})
        table[name] = _expanded(value) if _is_path(known[key], value) else value
        origins[key] = origin
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        raise UsageError("\n".join(_describe(fault, origins) for fault in error.errors())) from None


def setting_types(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting's dotted key, with its type."""
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from setting_types(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field.annotation


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_TOML_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None


def _from_file(path: Path, known: Mapping[str, Any]) -> Iterator[tuple[str, Any, str]]:
    seen = set()
    for key, value in _flatten(read_toml(path), known):
        if key in seen:
            raise UsageError(f"The setting {key} stands twice in {path}.")
        seen.add(key)
        if _is_path(known.get(key), value):
            value = path.parent / _expanded(value)  # the same file, wherever the command is started
        yield key, value, str(path)


def _flatten(table: Mapping[str, Any], known: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = prefix + name.lower().replace("-", "_")
        if isinstance(value, dict) and key not in known:
            yield from _flatten(value, known, f"{key}.")
        else:
            yield key, value


def _from_environment(known: Mapping[str, Any]) -> Iterator[tuple[str, Any, str]]:
    keys = {ENV_PREFIX + key.replace(".", "_").upper(): key for key in known}
    for variable, value in os.environ.items():
        if variable.startswith(ENV_PREFIX) and variable != CONFIG_VARIABLE and value:
            key = keys.get(variable.upper().replace("__", "_"))
            if key is None:
                raise UsageError(f"Unknown setting {variable} in the environment.{_hint(variable, list(keys))}")
            yield key, value, variable


def _allows(kind: Any, wanted: type) -> bool:
    return kind is wanted or any(_allows(part, wanted) for part in get_args(kind))


def _slip(kind: Any, value: Any) -> str | None:
    """Two mistakes that pydantic would read as 1 and as the current folder."""
    if isinstance(value, bool) and (_allows(kind, int) or _allows(kind, float)) and not _allows(kind, bool):
        return "Input should be a number"
    return "Input should be a path; leave the key out for the default" if value == "" and _allows(kind, Path) else None


def _is_path(kind: Any, value: Any) -> bool:
    return isinstance(value, str) and bool(value) and _allows(kind, Path)


def _expanded(path: str) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises when the user is unknown)


def _hint(word: str, choices: list[str]) -> str:
    misplaced = [choice for choice in choices if choice.rpartition(".")[2] == word.rpartition(".")[2]]
    close = misplaced or difflib.get_close_matches(word, choices, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _describe(fault: Mapping[str, Any], origins: Mapping[str, str]) -> str:
    place = ".".join(map(str, fault["loc"]))
    reason = fault["msg"].removeprefix("Value error, ")
    key = next((key for key in origins if f"{place}.".startswith(f"{key}.")), None)
    if key is None:  # a rule that joins several settings
        return f"Wrong settings in [{place}]: {reason}" if place else f"Wrong settings: {reason}"
    secret = "password" in key or "@" in str(fault["input"])
    shown = "" if secret else f" = {fault['input']!r}"
    return f"Wrong setting {key}{shown} in {origins[key]}: {reason}"
