"""What a pass can measure besides heads. Each task is one module here, which is imported only when it is asked for."""

import re
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import BeforeValidator

if TYPE_CHECKING:
    from edge.tasks.records import TaskKind

TaskName = Literal["heads", "fruit", "net", "cover"]
TASKS: tuple[TaskName, ...] = get_args(TaskName)
HEADS, EXTRA_TASKS = TASKS[0], TASKS[1:]


def _chosen(given: Any) -> tuple[str, ...]:
    """From a list or from "fruit, heads", each once and in one order."""
    parts = given if isinstance(given, list | tuple) else [given]
    words = {word for part in parts for word in re.findall(r"[^\s,;]+", str(part).lower())}
    if not words or words - set(TASKS):
        raise ValueError(f"must be one or more of {', '.join(TASKS)}")
    return tuple(name for name in TASKS if name in words)


Tasks = Annotated[tuple[TaskName, ...], BeforeValidator(_chosen)]


def task_kind(name: str) -> "TaskKind":
    """One of EXTRA_TASKS. This loads its record's type, and no model."""
    return import_module(f"{__name__}.{name}").KIND


def extra_tasks(names: Iterable[str]) -> list[str]:
    """Without heads, and without the tasks of a newer release."""
    return [name for name in names if name in EXTRA_TASKS]


def tolerated(fault: str, names: Sequence[str]) -> bool:
    """Whether a frame with this fault serves every one of the tasks."""
    return HEADS not in names and all(fault in task_kind(name).tolerates for name in extra_tasks(names))


def needs_generator(names: Sequence[str]) -> bool:
    return HEADS in names or any(task_kind(name).needs_mask for name in extra_tasks(names))
