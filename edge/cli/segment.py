"""`trusscan segment`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Backend, ConfigFile, Model, OutDir, Overwrite, configure

log = logging.getLogger(__name__)


def segment(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Colour pictures of any size, or folders.")],
    out: OutDir,
    overwrite: Overwrite = False,
    backend: Backend = None,
    model: Model = None,
    config: ConfigFile = None,
) -> None:
    """Find the nearest row and its heads in pictures.

    Writes NAME.mask.png, NAME.depth.png, NAME.overlay.jpg and NAME.json for each.
    """
    settings = configure(config, {"backend": backend, "model": model})

    from rich.console import Console
    from rich.progress import track

    from edge.segment_batch import SegmentBatch

    batch, console = SegmentBatch(paths, out, settings, overwrite), Console(stderr=True)
    total, heads, failed = len(batch.names), 0, 0
    for outcome in track(
        batch.run(), "Segmenting", total, console=console, transient=True, disable=not console.is_terminal
    ):
        heads += outcome.heads
        if outcome.failure:
            failed += 1
            log.error("%s", outcome.failure)
    typer.echo(f"Segmented {total - failed} of {total} pictures into {out}. Heads found: {heads}.")
    if failed:
        raise typer.Exit(1)
