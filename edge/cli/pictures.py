"""What the commands that take `PATH... --out DIR` share: progress, the last line and the exit status."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from edge.picture_batch import PictureJob

log = logging.getLogger(__name__)

Pictures = Annotated[list[Path], typer.Argument(metavar="PATH", help="Colour pictures of any size, or folders.")]
Documents = Mapping[str, Mapping[str, Any]]  # the content of each NAME.json, by NAME


def run_pictures(
    job: "PictureJob", paths: Sequence[Path], out: Path, overwrite: bool, sum_up: Callable[[Documents], str]
) -> None:
    """`sum_up` gets what was written and gives a sentence for the last line. Exits with 1 if any picture failed."""
    from rich.console import Console
    from rich.progress import track

    from edge.picture_batch import PictureBatch

    batch, console = PictureBatch(job, paths, out, overwrite), Console(stderr=True)
    documents, failed = {}, False
    with closing(batch.run()) as outcomes:
        for done in track(
            outcomes, "Pictures", len(batch), console=console, transient=True, disable=not console.is_terminal
        ):
            if done.document is not None:
                documents[done.name] = done.document
            if done.problem:
                failed = True
                log.error("%s", done.problem)
    typer.echo(f"Results for {len(documents)} of {len(batch)} pictures are in {out}. {sum_up(documents)}")
    if failed:
        raise typer.Exit(1)
