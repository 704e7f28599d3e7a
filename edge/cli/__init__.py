"""The `trusscan` command. Each command imports what it needs when it runs, so that `--help` answers at once."""

import atexit
import gc
import logging
import sys
from typing import Annotated

import typer

from edge.cli import (
    cover,
    dashboard,
    demo,
    doctor,
    engines,
    evaluate,
    fruit,
    net,
    record,
    scan,
    segment,
    serve,
    simulate,
    train,
)
from edge.errors import UsageError, explain

log = logging.getLogger("edge")


def new_app() -> typer.Typer:
    """Plain help starts sooner than Rich's, and a plain traceback shows no local variable, such as a password."""
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


app = new_app()


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"trusscan {version('trusscan')}")
        raise typer.Exit


@app.callback(no_args_is_help=True)
def _options(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log details, and the traceback of errors.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Measures every tomato plant's growing truss from a greenhouse robot's camera."""
    log.setLevel(logging.DEBUG if verbose else logging.INFO)


class _Console(logging.Handler):
    """Looks up stderr for each line, so that lines land above a progress bar that has taken it over."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(level + self.format(record), file=sys.stderr, flush=True)


_console = _Console()


def run(program: typer.Typer, args: list[str] | None = None, name: str = "trusscan") -> None:
    """Runs a command and exits: 0 done, 1 failed or partly failed, 2 bad usage or configuration."""
    atexit.register(gc.freeze)  # the last collection would walk every library's objects, for a tenth of a second
    log.addHandler(_console)
    log.setLevel(logging.INFO)
    try:
        program(args, prog_name=name)
    except Exception as error:
        if not (cause := explain(error)):
            raise
        log.error("%s", cause, exc_info=log.isEnabledFor(logging.DEBUG))
        sys.exit(2 if isinstance(error, UsageError) else 1)


def main(args: list[str] | None = None) -> None:
    run(app, args)


# The commands, in the order of the help.
app.command()(demo.demo)
app.command()(scan.scan)
app.command()(segment.segment)
app.command()(fruit.fruit)
app.command()(cover.cover)
app.command()(net.net)
app.command()(engines.build_engines)
app.command()(simulate.simulate)
app.command()(serve.serve)
app.command()(dashboard.dashboard)
app.command()(doctor.doctor)
app.command()(record.record)
app.command()(train.train)
app.command("eval")(evaluate.evaluate)
