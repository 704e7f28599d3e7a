"""`trusscan fruit`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Backend, ConfigFile, OutDir, Overwrite, configure
from edge.cli.pictures import Documents, Pictures, run_pictures


def fruit(
    paths: Pictures,
    out: OutDir,
    min_confidence: Annotated[
        float | None, typer.Option(help="Leave out fruit that the detector is less sure of; 0.01 to 1.")
    ] = None,
    overwrite: Overwrite = False,
    backend: Backend = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="From `train --fruit`; else the tomato and apple detector.")
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Find fruit in pictures, with its ripeness.

    Writes NAME.json and NAME.overlay.jpg for each. Given a scale, each fruit has its diameter.
    """
    settings = configure(config, {"backend": backend, "fruit.model": model, "fruit.min_confidence": min_confidence})

    from edge.fruit.batch import fruit_job

    run_pictures(fruit_job(settings), paths, out, overwrite, _count_fruit)


def _count_fruit(documents: Documents) -> str:
    from edge.fruit.contract import SURE

    found = [one for document in documents.values() for one in document["fruit"]]
    stages = Counter(one["stage"] for one in found if one["confidence"] >= SURE)
    doubtful = f" Doubtful boxes, under {SURE}: {len(found) - stages.total()}." * (len(found) > stages.total())
    parts = ", ".join(f"{stages[stage]} {stage}" for stage in ("green", "turning", "ripe") if stages[stage])
    return f"Fruit found: {stages.total()}{f' ({parts})' if parts else ''}.{doubtful}"
