"""Each pass's files under STATE_DIR/passes/, and the bound on disk use."""

import json
import logging
import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from edge.config import Config
from edge.errors import TrusscanError
from edge.measure.records import HeadRecord, PassSummary, along_the_row
from edge.publish.messages import PassMessage
from edge.publish.outbox import Outbox
from edge.publish.report import Entry
from edge.publish.scan_files import CHUNKS, ScanWriter, heads_json
from edge.publish.spreadsheet import records_csv
from edge.publish.task_files import PICTURES, table_names, task_tables, with_pictures
from edge.service.daemon import state_folder
from edge.tasks import HEADS, TASKS, extra_tasks

log = logging.getLogger(__name__)

MB = 1_000_000
EVERY_S = 1.0
TABLES = {"pass.json"}.union(*map(table_names, TASKS))  # the numbers; all else in a pass's folder is pictures
PASS_FOLDERS = "[0-9]*T[0-9]*-????????"  # nothing else is ever deleted
WAITING_REPORTS = 3  # passes that end faster than they can be written get their tables only


class Archive:
    """Works on a thread of its own, so that a pass never waits for the one before it."""

    def __init__(self, config: Config, outbox: Outbox, on_results: Callable[[Path], None] | None) -> None:
        self.problem = ""  # why space is short
        self.full = False  # of records that may not be deleted
        self._root = state_folder(config.service) / "passes"
        self._settings, self._outbox, self._on_results = config.service, outbox, on_results
        self._has_broker = config.mqtt.broker is not None
        self._writers: dict[str, ScanWriter] = {}
        self._sizes: dict[Path, int] = {}  # of finished passes, oldest first
        self._pictured: list[Path] = []
        self._open: Path | None = None
        self._due = threading.Event()
        self._root.mkdir(exist_ok=True)
        self._earlier = sorted(path for path in self._root.glob(PASS_FOLDERS) if path.is_dir())

    def begin(self, pass_id: str) -> tuple[ScanWriter | None, Path | None]:
        """Where this pass's pictures and mosaic go, if there is room for them."""
        self._open = self._root / pass_id
        with suppress(OSError):
            if not self.problem:
                return ScanWriter(self._open), self._open / CHUNKS
        return None, None

    def end(self, summary: PassMessage, writer: ScanWriter | None) -> None:
        """Stores the summary, and has the files written: with a writer, all that `scan` writes."""
        if writer and len(self._writers) < WAITING_REPORTS:
            self._writers[summary.pass_id] = writer
        self._outbox.end_pass(summary)
        self._open = None
        self._due.set()

    @property
    def free_mb(self) -> float:
        return shutil.disk_usage(self._root).free / MB

    def run(self, done: threading.Event) -> None:
        while self._earlier:
            self._account(self._earlier.pop(0))
        while True:
            self._due.clear()
            last = done.is_set()
            self._tend()
            if last:
                return
            self._due.wait(EVERY_S)

    def wake(self) -> None:
        self._due.set()

    def _tend(self) -> None:
        try:
            try:
                self._outbox.retry()
                for summary in [] if self._outbox.problem else self._outbox.passes(ended=True):
                    self._write(summary)
            finally:
                self._make_room()
            self.problem = self._shortage()
        except OSError as error:
            self.problem = f"Cannot write to {self._root}: {error.strerror}. Free some disk space."

    def _write(self, summary: PassMessage) -> None:
        folder = self._root / summary.pass_id
        folder.mkdir(parents=True, exist_ok=True)
        if writer := self._writers.pop(summary.pass_id, None):
            try:
                writer.finish(summary, folder / CHUNKS)
            except Exception as error:
                known = isinstance(error, OSError | TrusscanError)
                log.warning("The pass %s gets no report: %s", summary.pass_id, error, exc_info=not known)
        # The outbox lets go of the records only once the tables are safe from a power cut.
        heads = self._outbox.heads(summary.pass_id)
        _write_durably(folder / "heads.json", _heads_json(folder, summary, heads))
        if HEADS in summary.tasks:
            _write_durably(folder / "heads.csv", records_csv(sorted(heads, key=along_the_row)))
        for task in extra_tasks(summary.tasks):
            pictured = with_pictures(folder, task, self._outbox.findings(summary.pass_id, task))
            for name, content in task_tables(task, pictured).items():
                _write_durably(folder / name, content)
        _write_durably(folder / "pass.json", summary.encode())
        self._outbox.forget_pass(summary.pass_id)
        self._account(folder)
        if self._on_results:
            self._on_results(folder)

    def _account(self, folder: Path) -> None:
        self._sizes[folder] = _size(folder)
        if any(entry.name not in TABLES for entry in folder.glob("*")):
            self._pictured.append(folder)

    def _over_budget(self, with_open: bool = True) -> bool:
        current = self._open if with_open else None
        used = sum(self._sizes.values()) + self._outbox.size_bytes + (_size(current) if current else 0)
        return used > self._settings.max_disk_mb * MB

    def _short(self) -> bool:
        return self.free_mb < self._settings.min_free_mb or self._over_budget()

    def _make_room(self) -> None:
        """Old pictures go first, then this pass's, then unsent ones, then tables that the broker has."""
        if not self._has_broker:  # then the folders are what people look at
            self._shed_unsent_pictures()
        while self._pictured and self._short():
            folder = self._pictured.pop(0)
            _remove([entry for entry in folder.glob("*") if entry.name not in TABLES])
            self._sizes[folder] = _size(folder)
        if (current := self._open) and self._short():
            _remove(list(current.glob(f"{CHUNKS}/*")))
            if self._short():
                _remove([current / PICTURES])
        self._shed_unsent_pictures()
        while self._sizes and self._over_budget(with_open=False):
            oldest = next(iter(self._sizes))
            if self._outbox.problem or self._outbox.holds_letters_of(oldest.name):
                break
            _remove([oldest])
            del self._sizes[oldest]

    def _shed_unsent_pictures(self) -> None:
        while self._short() and self._outbox.shed_pictures():
            pass

    def _shortage(self) -> str:
        self.full = self._over_budget(with_open=False)
        if self.full:
            return (
                f"The disk budget of {self._settings.max_disk_mb:g} MB is full of unsent records. "
                "Bring the broker back, or raise service.max_disk_mb."
            )
        if self.free_mb < self._settings.min_free_mb:
            return (
                f"The disk of {self._root.parent} has less than {self._settings.min_free_mb:g} MB free, "
                "so pictures are not kept. Free some space."
            )
        return ""


def _heads_json(folder: Path, summary: PassSummary, heads: list[HeadRecord]) -> bytes:
    """The writer's, if it got that far; else one without a mosaic. `heads` are in the order of their pictures."""
    with suppress(OSError, ValueError):
        written = (folder / "heads.json").read_bytes()
        json.loads(written)
        return written
    pictures = (f"{PICTURES}/{number}.jpg" for number in range(1, len(heads) + 1))
    kept = (picture if (folder / picture).exists() else "" for picture in pictures)
    return heads_json(summary, (Entry(head, picture, None) for head, picture in zip(heads, kept, strict=True)))


def _size(folder: Path) -> int:
    total = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # the pass is still writing here
            total += file.stat().st_blocks * 512
    return total


def _remove(entries: list[Path]) -> None:
    for entry in entries:
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink(missing_ok=True)


def _write_durably(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.part")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
