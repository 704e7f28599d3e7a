"""`trusscan doctor`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Backend, Broker, ConfigFile, Model, Robot, StateDir, configure_robot


def doctor(
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also compare the GPU with the CPU and run the benchmark; save all as JSON."),
    ] = None,
    broker: Broker = None,
    robot: Robot = None,
    state_dir: StateDir = None,
    backend: Backend = None,
    model: Model = None,
    config_file: ConfigFile = None,
) -> None:
    """Check the settings, camera, GPU, broker, clock and disk."""
    config = configure_robot(config_file, broker, robot, state_dir, backend, model)

    from edge.service.daemon import exit_if_hung
    from edge.service.doctor import examine, usual_trials
    from edge.sources.realsense_camera import Camera

    log = logging.getLogger("edge")
    if not log.isEnabledFor(logging.DEBUG):  # the parts would say the same as the findings
        log.setLevel(logging.ERROR)
        for slow in ("edge.service.doctor", "edge.bench"):  # these only tell of their progress
            logging.getLogger(slow).setLevel(logging.INFO)
    status, trials = 0, usual_trials(Camera(config.camera))
    checks = examine(config, trials)
    if report:
        from edge.bench.report import examine_into

        checks = examine_into(report, config, trials)
    for check in checks:
        colour = {"ok": "green", "warn": "yellow", "fail": "red"}[check.verdict]
        typer.echo(f"{typer.style(f'{check.verdict:4}', fg=colour)}  {check.name}: {check.text}")
        status |= check.verdict == "fail"
    if report:
        typer.echo(f"Report: {report}")
    exit_if_hung(status, "camera")
    raise typer.Exit(status)
