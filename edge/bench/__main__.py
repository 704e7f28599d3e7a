"""The benchmark's command."""

import json
import logging
import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import new_app, run
from edge.cli.common import Backend, ConfigFile, Model, configure
from edge.errors import UsageError

JSON_FORMAT = 1
SIDE_PX = range(128, 4097)

app = new_app()


@app.command()
def bench(
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Also write the results here.")
    ] = None,
    size: Annotated[str, typer.Option(metavar="WxH", help="The frames are resized to this.")] = "1280x720",
    frames: Annotated[int, typer.Option(min=2, max=300, help="At most this many are timed.")] = 60,
    recording: Annotated[Path | None, typer.Option(metavar="PATH", help="A pass; else the bundled drive.")] = None,
    baselines: Annotated[bool, typer.Option(help="Time the paper's pipeline and OpenCV's stitcher too.")] = True,
    backend: Backend = None,
    model: Model = None,
    config: ConfigFile = None,
) -> None:
    """Time each stage and the whole scan on this machine, beside the baselines."""
    settings = configure(config, {"backend": backend, "model": model})
    width, height = map(int, found.groups()) if (found := re.fullmatch(r"(\d+)[xX](\d+)", size)) else (0, 0)
    if width not in SIDE_PX or height not in SIDE_PX:
        raise UsageError(f"--size must be like 1280x720, with sides of {SIDE_PX[0]} to {SIDE_PX[-1]}, but is {size}.")
    if json_file and (json_file.is_dir() or not json_file.parent.is_dir()):
        raise UsageError(f"--json must name a file in a folder that exists, but is {json_file}.")

    from edge.bench.results import show
    from edge.bench.suite import run_suite
    from edge.demo import DRIVE

    logging.getLogger("edge.publish").setLevel(logging.WARNING)  # its own connections are no news
    results = run_suite(recording or DRIVE, (width, height), frames, settings, baselines)
    show(results)
    if json_file:
        json_file.write_text(json.dumps({"format": JSON_FORMAT, **asdict(results)}, indent=2) + "\n")


if __name__ == "__main__":
    run(app, name="python -m edge.bench")
