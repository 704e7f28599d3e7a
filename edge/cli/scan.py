"""`trusscan scan`."""

from contextlib import nullcontext
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from edge.cli.common import Backend, Broker, ConfigFile, Model, OutDir, Overwrite, Robot, configure
from edge.errors import TrusscanError, UsageError

MAX_LISTED_PLANTS = 40

TaskNames = Annotated[
    list[str] | None,
    typer.Option("--task", metavar="NAME", help="heads (the default), fruit, net or cover. May be repeated."),
]


def scan(
    recording: Annotated[
        Path,
        typer.Argument(metavar="RECORDING", help="A recording folder, a folder of images, a video, a .bag or a .db3."),
    ],
    out: OutDir,
    tasks: TaskNames = None,
    rgb_only: Annotated[bool, typer.Option("--rgb-only", help="Ignore the sensor's depth.")] = False,
    greenhouse: Annotated[str, typer.Option(metavar="NAME", help="For the records.")] = "",
    row: Annotated[str, typer.Option(metavar="NAME", help="For the records.")] = "",
    side: Annotated[str, typer.Option(metavar="NAME", help="For the records, such as left or right.")] = "",
    start_position_m: Annotated[
        float | None,
        typer.Option(metavar="M", help="Where along the row the camera began; else positions are the odometry's own."),
    ] = None,
    direction: Annotated[
        str | None, typer.Option(metavar="WAY", help="up (the default) or down the row, from --start-position-m.")
    ] = None,
    time: Annotated[
        datetime | None,
        typer.Option(
            metavar="DATE",
            formats=["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S%z"],
            help="When it was recorded, as 2026-05-18 or 2026-05-18T09:30; else the recording's own date.",
        ),
    ] = None,
    broker: Broker = None,
    robot: Robot = None,
    overwrite: Overwrite = False,
    backend: Backend = None,
    model: Model = None,
    config_file: ConfigFile = None,
) -> None:
    """Measure every plant of a recorded pass.

    Writes its records as CSV and JSON, its mosaics and report.html.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from edge.measure.records import PassInfo
    from edge.publish.report_table import plants_table, totals
    from edge.scan.run import check_out, scan_recording
    from edge.scan.whole_view import WholeView
    from edge.segmenter import Segmenter
    from edge.sources.recording import open_recording
    from edge.tasks import needs_generator

    options = {"tasks": tasks or None, "backend": backend, "model": model, "mqtt.broker": broker, "mqtt.robot": robot}
    config = configure(config_file, options)
    place = _place(greenhouse=greenhouse, row=row, side=side, start_position_m=start_position_m, direction=direction)
    check_out(out, overwrite, config.tasks)
    errors = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with (
        open_recording(recording, rgb_only) as frames,
        Segmenter(config) if needs_generator(config.tasks) else nullcontext(WholeView()) as segmenter,
        Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as progress,
    ):
        when = time.astimezone() if time else frames.time
        info = PassInfo(**place, time=when, tasks=config.tasks)
        task = progress.add_task("Scanning", total=frames.frame_count)
        result = scan_recording(
            frames, out, config, segmenter, info, broker is not None, lambda: progress.advance(task)
        )

    summary = result.summary
    if 0 < summary.heads <= MAX_LISTED_PLANTS:
        Console().print(plants_table(result.records))
    for note in summary.notes:
        if note not in (*frames.problems, result.failure):
            typer.echo(note, err=True)
    typer.echo(
        f"{totals(summary)} Frames: {summary.frames}, of which {summary.frames_registered} registered. "
        f"Gaps: {len(summary.gaps)}. Report: {out / 'report.html'}"
    )
    if result.failure or frames.problems:
        raise TrusscanError(result.failure or f"Files skipped or missing: {len(frames.problems)}; the rest was scanned")


def _place(**given: Any) -> dict[str, Any]:
    """Read as a robot reads its `start`, so that a recorded pass and a live one land in the same row."""
    from pydantic import ValidationError

    from edge.publish.orders import Command
    from edge.publish.reasons import reason

    try:
        command = Command(id="scan", action="start", **given)
    except ValidationError as error:
        raise UsageError(f"Wrong --{reason(error).replace('_', '-')}") from None
    if given["direction"] and given["start_position_m"] is None:
        raise UsageError("--direction needs --start-position-m, the place along the row that it counts from")
    return {name: getattr(command, name) for name, value in given.items() if value is not None}
