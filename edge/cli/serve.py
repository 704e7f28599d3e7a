"""`trusscan serve`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Backend, Broker, ConfigFile, Model, Robot, StateDir, configure_robot
from edge.cli.scan import TaskNames


def serve(
    source: Annotated[
        Path | None,
        typer.Option("--source", metavar="RECORDING", help="Play this at each start, in place of the camera."),
    ] = None,
    tasks: TaskNames = None,
    broker: Broker = None,
    robot: Robot = None,
    state_dir: StateDir = None,
    backend: Backend = None,
    model: Model = None,
    config_file: ConfigFile = None,
) -> None:
    """Run on the robot: camera and commands in, MQTT out."""
    config = configure_robot(config_file, broker, robot, state_dir, backend, model, tasks)

    from edge.service.service import Service

    raise typer.Exit(Service(config, source).run_as_process())
