"""What a pass can measure besides heads. Each task is one module here, which is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge.tasks.records import TaskKind

HEADS = "heads"
EXTRA_TASKS = ("fruit", "net", "cover")


def task_kind(name: str) -> "TaskKind":
    """One of EXTRA_TASKS. This loads its record's type, and no model."""
    return import_module(f"{__name__}.{name}").KIND
