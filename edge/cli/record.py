"""`trusscan record`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Broker, ConfigFile, Robot, configure


def record(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the recording.")],
    seconds: Annotated[float | None, typer.Option(min=0.1, help="How long; until Ctrl+C if not given.")] = None,
    broker: Broker = None,
    robot: Robot = None,
    config_file: ConfigFile = None,
) -> None:
    """Save the camera's frames as a recording for `scan`.

    With a broker, it saves the odometry too.
    """
    config = configure(config_file, {"mqtt.broker": broker, "mqtt.robot": robot})

    from edge.service import recorder
    from edge.service.daemon import exit_if_hung, signals_noted
    from edge.sources.realsense_camera import Camera

    camera = Camera(config.camera)
    with signals_noted() as signalled:
        done = recorder.record(config, camera, out, seconds, signalled)
    typer.echo(f"{out}: {done.frames} frames, {done.with_odometry} with odometry; {done.dropped} dropped.")
    status = int(bool(camera.reconnects or not done.frames))
    if status:
        typer.echo("The camera gave no frames for a while, so the recording has a gap.", err=True)
    exit_if_hung(status, "camera")
    raise typer.Exit(status)
