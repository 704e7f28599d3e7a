"""`trusscan eval`."""

import json
import logging
from contextlib import ExitStack
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import Backend, ConfigFile, Model, Overwrite, configure
from edge.cli.training_options import Fold
from edge.errors import UsageError

if TYPE_CHECKING:
    from edge.config import Config
    from edge.training.scores.table import Scores

log = logging.getLogger(__name__)


class Way(str, Enum):
    generator = "generator"
    sensor = "sensor"
    paper = "paper"


def _score_set(path: Path, settings: "Config", way: Way, fold: int | None, stress: bool) -> "Scores":
    from edge.inference.model import SHIPPED_MODEL
    from edge.segmenter import Segmenter
    from edge.training.labelled import read_set, split
    from edge.training.scores import methods
    from edge.training.scores.table import score_set

    frames, folder = read_set(path), settings.model or SHIPPED_MODEL
    with ExitStack() as stack:
        method: methods.Method = methods.Sensor()
        if way is Way.generator:
            method = methods.Generator(stack.enter_context(Segmenter(settings)), folder)
        elif way is Way.paper:
            method = methods.Paper(folder)
        return score_set(frames if fold is None else split(frames, fold)[1], method, stress, cycle=True)


def evaluate(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A labelled set or, with --truth, a scan's folder.")],
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A drive's truth.json, or a calliper sheet.")
    ] = None,
    method: Annotated[Way, typer.Option(help="Whose masks to score; paper needs its --model.")] = Way.generator,
    fold: Fold = None,
    stress: Annotated[
        bool, typer.Option("--stress", help="Also at the edge, at dusk, blurred and at 848x480.")
    ] = False,
    json_file: Annotated[Path | None, typer.Option("--json", metavar="FILE", help="Write the figures here.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="An SVG of the ROC, or of a pass's errors.")] = None,
    overwrite: Overwrite = False,
    backend: Backend = None,
    model: Model = None,
    config: ConfigFile = None,
) -> None:
    """Score a model on labelled frames, or a scanned pass."""
    settings = configure(config, {"backend": backend, "model": model})
    if taken := [file for file in (json_file, plot) if file and file.exists() and not overwrite]:
        raise UsageError(f"{taken[0]} exists; name another file, or add --overwrite")
    if not truth and (path / "heads.json").is_file():
        raise UsageError(f"{path} is a scanned pass; name its truth.json or calliper sheet with --truth")
    if stress and (truth or method is Way.sensor):
        raise UsageError("--stress changes the colour frames, so it is for a generator on a labelled set")
    if method is Way.paper and not settings.model:
        raise UsageError("--method paper needs --model DIR, a folder that `trusscan train --generator paper` wrote")
    for file in filter(None, (json_file, plot)):
        file.parent.mkdir(parents=True, exist_ok=True)
    problems: list[str] = []
    if truth:
        from edge.scan.score import score_pass

        score = score_pass(path, truth, plot)
        rows, document = score.rows(), score.model_dump_json(indent=1)
    else:
        from edge.training.scores.masks import roc_svg

        scores = _score_set(path, settings, method, fold, stress)
        rows, problems = scores.rows(), scores.problems
        document = json.dumps(scores.document(), indent=1)
        if plot:
            plot.write_text(roc_svg(scores.roc))
    width = max(len(name) for name, _ in rows)
    typer.echo("\n".join(f"{name:{width}}  {value}" for name, value in rows))
    if json_file:
        json_file.write_text(document + "\n")
    for problem in problems:
        log.error("%s", problem)
    if problems:
        raise typer.Exit(1)
