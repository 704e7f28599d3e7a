"""What `train`, `eval` and `simulate` share."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from edge.errors import UsageError

Fold = Annotated[
    int | None,
    typer.Option(min=0, max=3, help="Which quarter of the labelled plants `train` leaves out, and `eval` scores."),
]


@contextmanager
def extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name in ("moderngl", "pyhelios") and platform.machine() == "aarch64":
            raise UsageError("The simulator does not run on Linux on ARM; render and train on x86") from error
        raise UsageError(
            f"This needs {error.name}, from the `{name}` extra. In a checkout, run: pip install '.[{name}]'. "
            f"From a git URL: pip install 'trusscan[{name}] @ git+URL'"
        ) from error
