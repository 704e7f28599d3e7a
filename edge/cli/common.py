"""Options that several commands share, and the configuration that they lead to."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from edge.config import Config

ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", envvar="TRUSSCAN_CONFIG", help="Settings, as a TOML file.")
]
OutDir = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")]
Backend = Annotated[str | None, typer.Option("--backend", metavar="NAME", help="auto (the default), cpu or tensorrt.")]
Model = Annotated[
    Path | None,
    typer.Option("--model", metavar="DIR", help="A folder with context.onnx and detail.onnx; else the shipped model."),
]
Broker = Annotated[str | None, typer.Option("--broker", metavar="URL", help="mqtt://host:port, mqtts:// or ws://.")]
Robot = Annotated[str | None, typer.Option("--robot", metavar="NAME", help="The robot's name in the MQTT topics.")]
StateDir = Annotated[
    Path | None, typer.Option("--state-dir", metavar="DIR", help="The folder for what must outlive a restart.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results in the folder.")]


def configure(file: Path | None, options: Mapping[str, Any] | None = None) -> "Config":
    """The settings for a command. `options` has dotted keys, as in {"backend": backend}; None means not given."""
    from edge.config import load_config

    return load_config(file, options)


def configure_robot(
    file: Path | None,
    broker: Broker,
    robot: Robot,
    state_dir: StateDir,
    backend: Backend,
    model: Model,
    tasks: list[str] | None = None,
) -> "Config":
    """For `serve`, and for `doctor`, which must check the very settings that `serve` would run with."""
    options = {"mqtt.broker": broker, "mqtt.robot": robot, "service.state_dir": state_dir}
    return configure(file, options | {"backend": backend, "model": model, "tasks": tasks or None})
