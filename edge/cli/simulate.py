"""`trusscan simulate`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import ConfigFile, configure
from edge.cli.training_options import extra
from edge.errors import UsageError

D435_FOCAL_PER_WIDTH = 915 / 1280


class Crop(str, Enum):
    tomato = "tomato"
    lettuce = "lettuce"
    melon = "melon"


class Ground(str, Enum):
    raft = "raft"
    soil = "soil"
    pots = "pots"


USUAL_DISTANCE_M = {Crop.tomato: 0.6, Crop.lettuce: 0.9, Crop.melon: 0.45}


def simulate(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the recording and its truth.")],
    crop: Annotated[Crop, typer.Option(help="A tomato row, a bed from above, or melons close up.")] = Crop.tomato,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same drive.")] = 1,
    plants: Annotated[int, typer.Option(min=1, max=500, help="Plants in the nearest row.")] = 6,
    step_m: Annotated[float, typer.Option(min=0.002, max=1, help="Travel between frames.")] = 0.05,
    distance_m: Annotated[
        float | None, typer.Option(min=0.3, max=1.5, help="From the camera to the row: 0.6; lettuce 0.9; melon 0.45.")
    ] = None,
    width: Annotated[int, typer.Option(min=160, max=3840)] = 1280,
    height: Annotated[int, typer.Option(min=120, max=2160)] = 720,
    focal_px: Annotated[float | None, typer.Option(min=100, help="The lens; a D435's if not given.")] = None,
    blur_px: Annotated[int, typer.Option(min=0, max=51, help="Motion blur along the row.")] = 0,
    dusk: Annotated[bool, typer.Option("--dusk", help="Dim, warm light and a noisy picture.")] = False,
    depth: Annotated[bool, typer.Option(help="Write the depth camera's frames too.")] = True,
    fruit: Annotated[bool, typer.Option("--fruit", help="Drive lower, past the ripening tomatoes.")] = False,
    ground: Annotated[Ground | None, typer.Option(help="What the lettuce grows on; a raft if not given.")] = None,
    spacing_m: Annotated[float | None, typer.Option(min=0.1, max=0.5, help="Between lettuces; else 0.3.")] = None,
    tilt_deg: Annotated[float, typer.Option(min=-30, max=30, help="The camera's lean across the lettuce bed.")] = 0,
    config_file: ConfigFile = None,
) -> None:
    """Render a drive along a crop, with exact truth."""
    configure(config_file, {})
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out} already holds files; name a new or empty folder")
    if crop is not Crop.lettuce and (ground or spacing_m or tilt_deg):
        raise UsageError("--ground, --spacing-m and --tilt-deg are for --crop lettuce")
    if crop is not Crop.tomato and fruit:
        raise UsageError("--fruit is for --crop tomato")
    with extra("simulate"):
        from edge.training.simulator.bed import render_bed
        from edge.training.simulator.drive import Drive, render_drive
        from edge.training.simulator.rind import render_melons
    distance_m = distance_m or USUAL_DISTANCE_M[crop]
    lens_px = focal_px or D435_FOCAL_PER_WIDTH * width
    drive = Drive(seed, plants, step_m, distance_m, (width, height), lens_px, blur_px, dusk, depth, fruit)
    if crop is Crop.lettuce:
        frames = render_bed(drive, (ground or Ground.raft).value, spacing_m or 0.3, tilt_deg, out)
    else:
        frames = (render_melons if crop is Crop.melon else render_drive)(drive, out)
    typer.echo(f"{frames} frames of {plants} plants in {out}")
