"""`trusscan train`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import ConfigFile, Model, OutDir, configure
from edge.cli.training_options import Fold, extra
from edge.errors import UsageError


class Architecture(str, Enum):
    compact = "compact"
    paper = "paper"


def train(
    out: OutDir,
    recordings: Annotated[
        list[Path] | None, typer.Argument(metavar="[RECORDING]...", help="Your own, with depth.")
    ] = None,
    heads: Annotated[Path | None, typer.Option(metavar="DIR", help="A labelled set of real frames.")] = None,
    headless: Annotated[Path | None, typer.Option(metavar="DIR", help="Photos that show no growing tip.")] = None,
    fold: Fold = None,
    generator: Annotated[Architecture, typer.Option(help="Ours, or the paper's as a baseline.")] = Architecture.compact,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Steps and rates; else the shipped recipe.")
    ] = None,
    row_limit_m: Annotated[
        float | None, typer.Option(min=0.1, max=2.5, help="Where a recording's nearest row ends.")
    ] = None,
    model: Model = None,
    config: ConfigFile = None,
) -> None:
    """Fine-tune the model on your recordings or, given none, train one from the start.

    The same command resumes a run that was interrupted.
    """
    settings = configure(config, {"model": model})
    if recordings and (heads or headless or fold is not None or generator is Architecture.paper):
        raise UsageError("Recordings fine-tune the model; --heads, --headless, --fold and --generator train a new one")
    if not recordings and (model or row_limit_m):
        raise UsageError("--model and --row-limit-m are for fine-tuning; name the recordings to learn from")
    if not heads and (generator is Architecture.paper or fold is not None):
        raise UsageError("--generator paper and --fold need a labelled set: --heads DIR")
    if missing := [path for path in (*(recordings or ()), headless) if path and not path.exists()]:
        raise UsageError(f"{missing[0]} does not exist")

    from edge.inference.model import SHIPPED_MODEL
    from edge.sources.images import find_images
    from edge.training.labelled import read_set, split
    from edge.training.recipe import read_recipe

    numbers = read_recipe(recipe or SHIPPED_MODEL / "recipe.toml")
    frames = split(read_set(heads.resolve()), fold)[0] if heads else []
    photos = find_images([headless.resolve()]) if headless else []
    sources = [path.resolve() for path in recordings or ()]
    with extra("train"):
        from edge.training import jobs, paper_run

        work = jobs.claim(out, numbers, frames, photos, sources, generator.value, row_limit_m, settings.model)
        if sources:
            jobs.tune(settings, numbers, sources, row_limit_m, work, out)
        elif generator is Architecture.paper:
            paper_run.train_paper(numbers, frames, work, out)
        else:
            jobs.train_from_nothing(numbers, frames, photos, work, out)
    typer.echo(f"The model is in {out}")
