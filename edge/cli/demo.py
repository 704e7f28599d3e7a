"""`trusscan demo`."""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.common import Backend, ConfigFile, Model, Overwrite, configure
from edge.cli.dashboard import Port


def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep what `scan` would write in this folder.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Exit when the pass ends.")] = False,
    port: Port = None,
    overwrite: Overwrite = False,
    backend: Backend = None,
    model: Model = None,
    config_file: ConfigFile = None,
) -> None:
    """Scan a simulated drive and show it on the dashboard.

    The drive is bundled, so it needs no camera, GPU or broker.
    """
    config = configure(config_file, {"dashboard.port": port, "backend": backend, "model": model})

    from edge.demo.run import run_demo
    from edge.scan.run import check_out

    if out:
        check_out(out, overwrite)
        out.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made is an error now, not after the pass
    run_demo(config, out, once)
