"""`trusscan dashboard`."""

import logging
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import Broker, ConfigFile, StateDir, configure
from edge.errors import TrusscanError, UsageError

if TYPE_CHECKING:
    from edge.config import Config

log = logging.getLogger(__name__)

Port = Annotated[int | None, typer.Option("--port", metavar="N", help="The page's port; 8080 unless configured.")]


def dashboard(
    broker: Broker = None,
    port: Port = None,
    state_dir: StateDir = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="127.0.0.1 unless given; any but loopback needs a password.")
    ] = None,
    password_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Holds the page's password.")] = None,
    folders: Annotated[
        list[Path] | None,
        typer.Option("--import", metavar="DIR", help="Add a folder that `scan` wrote, and exit. May be repeated."),
    ] = None,
    no_broker: Annotated[
        bool, typer.Option("--no-broker", help="Show what is stored, and listen to no robot.")
    ] = False,
    config_file: ConfigFile = None,
) -> None:
    """Store what the robots publish, and show it on a web page."""
    options = {"host": host, "port": port, "state_dir": state_dir, "password_file": password_file}
    config = configure(config_file, {"mqtt.broker": broker} | {f"dashboard.{key}": options[key] for key in options})
    if folders:
        return _import(config, folders)
    if no_broker and broker:
        raise UsageError("Give --broker or --no-broker, not both.")
    if no_broker:
        config = config.model_copy(update={"mqtt": config.mqtt.model_copy(update={"broker": None})})
    elif not config.mqtt.broker:
        raise UsageError("No broker is set. Give --broker URL, or --no-broker to see only what is stored.")

    from edge.dashboard.server import Dashboard
    from edge.service.daemon import signals_noted, wait_for

    with signals_noted() as signalled, Dashboard(config) as running:
        typer.echo(f"The dashboard is at {running.url} and its store is {running.store.path}. Ctrl-C stops it.")
        return wait_for(signalled)


def _import(config: "Config", folders: list[Path]) -> None:
    from edge.dashboard.importer import import_folder
    from edge.dashboard.server import open_store
    from edge.tasks import HEADS

    failed = 0
    with closing(open_store(config.dashboard)) as store:
        for folder in folders:
            try:
                done = import_folder(store, folder)
            except (TrusscanError, OSError) as error:
                log.error("%s", error)
                failed += 1
            else:
                counts = [f"{n} plants" if task == HEADS else f"{n} {task} records" for task, n in done.records.items()]
                typer.echo(f"{folder}: {', '.join(counts)}, {done.new} new{'' if done.has_mosaic else ', no mosaic'}")
    if failed:
        raise typer.Exit(1)
