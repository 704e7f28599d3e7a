"""`trusscan cover`."""

from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from edge.cli.common import Backend, ConfigFile, OutDir, Overwrite, configure
from edge.cli.pictures import Documents, Pictures, run_pictures


def cover(
    paths: Pictures,
    out: OutDir,
    weighed: Annotated[
        Path | None, typer.Option("--weighed", "--weights", metavar="CSV", help="Plants that you weighed, for weights.")
    ] = None,
    pot_height_mm: Annotated[float | None, typer.Option(help="Of pots that the leaves hide.")] = None,
    overwrite: Overwrite = False,
    backend: Backend = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="From `train --cover`; else the shipped model.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Measure plant cover in pictures taken from above.

    Given depth, it also measures each plant.
    Writes NAME.mask.png, NAME.overlay.jpg and NAME.json for each picture, and plants.csv if there are plants to list.
    """
    options = {"cover.model": model, "cover.weighed": weighed, "cover.pot_height_mm": pot_height_mm}
    settings = configure(config, options | {"backend": backend})

    from edge.cover.batch import cover_job, write_plant_table
    from edge.cover.surveyor import Surveyor

    def sum_up(documents: Documents) -> str:
        covers = [one["cover"] for one in documents.values() if one["cover"] is not None]
        sentences = [f"Mean cover: {fmean(covers):.1%}."] if covers else []
        if plants := sum(len(one["plants"]) for one in documents.values()):
            table = write_plant_table(documents, out, bool(surveyor.scales.fits))
            sentences.append(f"Plants listed in {table.name}: {plants}.")
        return " ".join(sentences + surveyor.scales.sentences())

    with closing(Surveyor(settings, paths)) as surveyor:
        run_pictures(cover_job(settings, surveyor), paths, out, overwrite, sum_up)
