"""`trusscan simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import ConfigFile, configure
from edge.cli.training_options import extra
from edge.errors import UsageError

D435_FOCAL_PER_WIDTH = 915 / 1280


def simulate(
    out: Annotated[Path, typer.Argument(help="A new folder for the recording and its truth.")],
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same drive.")] = 1,
    plants: Annotated[int, typer.Option(min=1, max=500, help="Plants in the nearest row.")] = 6,
    step_m: Annotated[float, typer.Option(min=0.002, max=1, help="Travel between frames.")] = 0.05,
    distance_m: Annotated[float, typer.Option(min=0.3, max=1.5, help="From the camera to the row.")] = 0.6,
    width: Annotated[int, typer.Option(min=160, max=3840)] = 1280,
    height: Annotated[int, typer.Option(min=120, max=2160)] = 720,
    focal_px: Annotated[float | None, typer.Option(min=100, help="The lens; a D435's if not given.")] = None,
    blur_px: Annotated[int, typer.Option(min=0, max=51, help="Motion blur along the row.")] = 0,
    dusk: Annotated[bool, typer.Option("--dusk", help="Dim, warm light and a noisy picture.")] = False,
    depth: Annotated[bool, typer.Option(help="Write the depth camera's frames too.")] = True,
    fruit: Annotated[bool, typer.Option("--fruit", help="Drive lower, past the ripening tomatoes.")] = False,
    config_file: ConfigFile = None,
) -> None:
    """Render a drive along a tomato row, with exact truth."""
    configure(config_file, {})
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out} already holds files; name a new or empty folder")
    with extra("simulate"):
        from edge.training.simulator.drive import Drive, render_drive
    lens_px = focal_px or D435_FOCAL_PER_WIDTH * width
    drive = Drive(seed, plants, step_m, distance_m, (width, height), lens_px, blur_px, dusk, depth, fruit)
    frames = render_drive(drive, out)
    typer.echo(f"{frames} frames of {plants} plants in {out}")
