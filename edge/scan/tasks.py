"""Runs a pass's further tasks: opens their models, gives them each frame, and turns their findings into records."""

import pkgutil
import threading
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from edge.config import Config
from edge.measure.lens import Lens
from edge.measure.records import PassInfo, TaskSummary, spread_of, stamp
from edge.measure.travel import Travel
from edge.scan.results import Found
from edge.tasks import extra_tasks, task_kind
from edge.tasks.interface import Finding, Sight, Task

if TYPE_CHECKING:
    from edge.tasks.records import TaskRecord


class TaskShelf:
    """Opens each task when it is first needed, and keeps it for later passes. For any thread."""

    def __init__(self, config: Config) -> None:
        self._config, self._lock = config, threading.Lock()
        self._open: dict[str, Task] = {}

    def take(self, names: Sequence[str]) -> dict[str, Task]:
        with self._lock:
            for name in extra_tasks(names):
                if name not in self._open:
                    self._open[name] = pkgutil.resolve_name(task_kind(name).opener)(self._config)
            return {name: self._open[name] for name in extra_tasks(names)}

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


class Tally:
    """What a pass's summary says of one task. It keeps a few numbers of each record, since fruit comes in thousands."""

    def __init__(self, task: str, records: Iterable["TaskRecord"] = ()) -> None:
        self.count, self._kind = 0, task_kind(task)
        self._classes: Counter[str] = Counter()
        self._values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        for record in records:
            self.add(record)

    def add(self, record: "TaskRecord") -> None:
        self.count += 1
        self._classes[getattr(record, self._kind.counted_by) or ""] += 1
        for column in self._kind.summarised:
            if (value := getattr(record, column)) is not None:
                self._values[column].append(value)

    def summary(self) -> TaskSummary:
        spreads = {name: spread_of(self._values[name]) for name in self._kind.summarised if name in self._values}
        return TaskSummary(count=self.count, counts=dict(self._classes), spreads=spreads)


class TaskRun:
    """The further tasks of one pass."""

    def __init__(self, info: PassInfo, tasks: Mapping[str, Task]) -> None:
        self._info, self._tasks = info, tasks
        self._tallies = {name: Tally(name) for name in tasks}

    def begin(self, lens: Lens, travel: Travel) -> None:
        self._followers = {name: task.begin(lens, travel) for name, task in self._tasks.items()}

    def feed(self, sight: Sight) -> tuple[Found, ...]:
        return self._enter([(name, found) for name, task in self._followers.items() for found in task.feed(sight)])

    def finish(self) -> tuple[Found, ...]:
        return self._enter([(name, found) for name, task in self._followers.items() for found in task.finish()])

    def _enter(self, findings: list[tuple[str, Finding]]) -> tuple[Found, ...]:
        entered = []
        for name, finding in findings:
            tally, measures = self._tallies[name], finding.measures
            first = stamp(self._info, f"{name}-{tally.count + 1:04}", finding.elapsed_s, [measures.note])
            record = task_kind(name).record.model_validate(dict(measures) | first)
            tally.add(record)
            entered.append(Found(name, record, finding.picture_jpeg))
        return tuple(entered)

    def summaries(self) -> dict[str, TaskSummary]:
        return {name: tally.summary() for name, tally in self._tallies.items()}

    def notes(self) -> list[str]:
        return [note for follower in self._followers.values() for note in follower.notes()]
