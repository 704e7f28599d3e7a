"""`trusscan train`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import ConfigFile, OutDir, configure
from edge.cli.training_options import Fold, extra
from edge.errors import UsageError


class Architecture(str, Enum):
    compact = "compact"
    paper = "paper"


def train(
    out: OutDir,
    recordings: Annotated[list[Path] | None, typer.Argument(metavar="RECORDING", help="Your own, with depth.")] = None,
    heads: Annotated[Path | None, typer.Option(metavar="DIR", help="A labelled set of real frames.")] = None,
    headless: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Photos that show no growing tip; repeatable.")
    ] = None,
    fold: Fold = None,
    generator: Annotated[Architecture, typer.Option(help="Ours, or the paper's as a baseline.")] = Architecture.compact,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Steps and rates; else the shipped recipe.")
    ] = None,
    row_limit_m: Annotated[
        float | None, typer.Option(min=0.1, max=2.5, help="Where a recording's nearest row ends.")
    ] = None,
    fruit: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Teach the fruit detector this COCO file; repeatable.")
    ] = None,
    kind: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Each --fruit file's fruit; else its categories say.")
    ] = None,
    fruit_sets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Train a new fruit detector on the recipe's sets in here.")
    ] = None,
    cover: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Train the cover model on images/ and masks/ in here.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The model to start from; else the configured one, or ImageNet's weights with --cover."
        ),
    ] = None,
    config: ConfigFile = None,
) -> None:
    """Tune a model on your own data, or train a new one.

    Recordings tune the truss model; given none, it is trained from the start.
    --fruit, --fruit-sets and --cover train the other models. The same command resumes a run that was interrupted.
    """
    for_heads = recordings or heads or headless or fold is not None or row_limit_m or generator is Architecture.paper
    if sum(map(bool, (for_heads, fruit, fruit_sets, cover))) > 1:
        raise UsageError(
            "One run trains one model: --fruit, --fruit-sets and --cover each go without the others' inputs"
        )
    if kind and (len(kind) != len(fruit or ()) or not all(name.strip() for name in kind)):
        raise UsageError("--kind names the fruit of a --fruit file; give one name for each file, or none")
    if fruit_sets and model:
        raise UsageError("--fruit-sets trains a new detector; to start from --model, use --fruit")
    if fruit or fruit_sets or cover:
        if cover:
            _train_cover(config, cover, recipe, model, out)
        else:
            _train_fruit(config, fruit or [], kind or [], fruit_sets, recipe, model, out)
        return typer.echo(f"The model is in {out}")
    settings = configure(config, {"model": model})
    if recordings and (heads or headless or fold is not None or generator is Architecture.paper):
        raise UsageError("Recordings fine-tune the model; --heads, --headless, --fold and --generator train a new one")
    if not recordings and (model or row_limit_m):
        raise UsageError("--model and --row-limit-m are for fine-tuning; name the recordings to learn from")
    if not heads and (generator is Architecture.paper or fold is not None):
        raise UsageError("--generator paper and --fold need a labelled set: --heads DIR")
    if missing := [path for path in (*(recordings or ()), *(headless or ())) if not path.exists()]:
        raise UsageError(f"{missing[0]} does not exist")

    from edge.inference.model import SHIPPED_MODEL
    from edge.sources.images import find_images
    from edge.training.labelled import read_set, split
    from edge.training.recipe import read_recipe

    numbers = read_recipe(recipe or SHIPPED_MODEL / "recipe.toml")
    frames = split(read_set(heads.resolve()), fold)[0] if heads else []
    photos = find_images(path.resolve() for path in headless or ())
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


def _train_cover(config: Path | None, pictures: Path, recipe: Path | None, model: Path | None, out: Path) -> None:
    configure(config)
    with extra("train"):
        from edge.training.cover.job import train_cover

        train_cover(pictures, recipe, model, out)


def _train_fruit(
    config: Path | None,
    files: list[Path],
    kinds: list[str],
    sets: Path | None,
    recipe: Path | None,
    model: Path | None,
    out: Path,
) -> None:
    settings = configure(config, {"fruit.model": model})

    from edge.fruit.model import SHIPPED_DETECTOR
    from edge.training.fruit.recipe import FruitRecipe
    from edge.training.recipe_file import read_numbers

    numbers = read_numbers(recipe or SHIPPED_DETECTOR / "recipe.toml", FruitRecipe)
    with extra("train"):
        from edge.training.fruit import jobs

        if sets:
            jobs.train_from_imagenet(settings, numbers, sets, out)
        else:
            jobs.teach(settings, numbers, [file.resolve() for file in files], [name.strip() for name in kinds], out)
