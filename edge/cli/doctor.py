"""`trusscan doctor`."""

import logging

import typer

from edge.cli.common import Backend, Broker, ConfigFile, Model, Robot, StateDir, configure_robot


def doctor(
    broker: Broker = None,
    robot: Robot = None,
    state_dir: StateDir = None,
    backend: Backend = None,
    model: Model = None,
    config_file: ConfigFile = None,
) -> None:
    """Check the configuration, camera, GPU, broker, clock and disk."""
    config = configure_robot(config_file, broker, robot, state_dir, backend, model)

    from edge.service.daemon import exit_if_hung
    from edge.service.doctor import examine
    from edge.sources.realsense_camera import Camera

    log = logging.getLogger("edge")
    if not log.isEnabledFor(logging.DEBUG):  # the parts would say the same as the findings
        log.setLevel(logging.ERROR)
    status = 0
    for check in examine(config, Camera(config.camera)):
        colour = {"ok": "green", "warn": "yellow", "fail": "red"}[check.verdict]
        typer.echo(f"{typer.style(f'{check.verdict:4}', fg=colour)}  {check.name}: {check.text}")
        status |= check.verdict == "fail"
    exit_if_hung(status, "camera")
    raise typer.Exit(status)
