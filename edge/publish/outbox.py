"""What must outlive a crash, in one SQLite file: unsent records, unfinished passes and answered commands."""

import logging
import secrets
import sqlite3
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edge.errors import TrusscanError
from edge.measure.records import HeadRecord
from edge.publish.formats import format_of, upgrade
from edge.publish.messages import PassMessage, Stored
from edge.tasks import HEADS, task_kind

if TYPE_CHECKING:
    from edge.tasks.records import TaskRecord

log = logging.getLogger(__name__)

FORMAT_1 = """
CREATE TABLE outbox (number INTEGER PRIMARY KEY, leaf TEXT, pass_id TEXT, pictured INTEGER, payload TEXT);
CREATE INDEX outbox_by_pass ON outbox (pass_id);
CREATE INDEX outbox_pictured ON outbox (number) WHERE pictured;
CREATE TABLE passes (pass_id TEXT PRIMARY KEY, ended INTEGER, summary TEXT);
CREATE TABLE heads (pass_id TEXT, record TEXT);
CREATE TABLE commands (id TEXT PRIMARY KEY, command TEXT, ack TEXT);
"""
FORMAT_2 = """
ALTER TABLE heads RENAME TO records;
ALTER TABLE records ADD COLUMN task TEXT DEFAULT 'heads';
"""
FORMATS = FORMAT_1, FORMAT_2
# The exclusive lock keeps a second service out, and lets the file open on a full disk. FULL survives a power cut.
PRAGMAS = "locking_mode=EXCLUSIVE", "journal_mode=WAL", "synchronous=FULL", "wal_autocheckpoint=256", "cache_size=-512"
REMEMBERED_COMMANDS = 1000
SHED_BATCH = 32
PICTURES = {"mask", "thumbnail"}

Statement = tuple[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Letter:
    """A message that the broker has not acknowledged."""

    number: int
    leaf: str
    payload: str


class Outbox:
    """For any thread. A change that the disk refuses waits in memory, in order, and its letter is still sent."""

    def __init__(self, path: Path) -> None:
        self.problem = ""  # why changes wait in memory
        self.changed = threading.Event()
        self._path, self._lock = path, threading.RLock()
        self._unwritten: deque[tuple[list[Statement], Sequence[Letter]]] = deque()
        self._delivered = 0
        try:
            self._open()
        except sqlite3.OperationalError as error:
            cause = "another trusscan service is using it" if "locked" in str(error) else error
            raise TrusscanError(f"Cannot open the outbox {path}: {cause}. Check service.state_dir.") from error
        except sqlite3.DatabaseError as error:
            kept = path.with_name(f"damaged-{secrets.token_hex(4)}-{path.name}")
            for file in self._files():
                file.rename(kept.with_name(kept.name + file.name.removeprefix(path.name)))
            log.error("The outbox is damaged (%s). It is kept as %s, and a new one begins.", error, kept)
            self._open()

    def _open(self) -> None:
        self._db = sqlite3.connect(self._path, timeout=1, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> None:
        self._db.execute(f"PRAGMA {PRAGMAS[0]}")
        found = format_of(self._db, FORMATS, f"The outbox {self._path}")
        if found == 0:
            self._db.execute("PRAGMA auto_vacuum=FULL")
        for pragma in PRAGMAS[1:]:
            self._db.execute(f"PRAGMA {pragma}")
        if (verdict := self._db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        upgrade(self._db, FORMATS, found)
        self.depth, self._last = self._db.execute("SELECT count(*), ifnull(max(number), 0) FROM outbox").fetchone()
        rows = self._db.execute("SELECT id, command, ack FROM commands ORDER BY rowid")
        self._answers = {key: (command, ack) for key, command, ack in rows}

    def close(self) -> None:
        with self._lock:
            self.retry()
            self._db.close()

    def begin_pass(self, so_far: PassMessage) -> None:
        self._change([("INSERT INTO passes VALUES (?, 0, ?)", (so_far.pass_id, so_far.encode().decode()))])

    def add_records(self, pass_id: str, records: Sequence[Stored], frames: int = 0) -> None:
        """In one write. `frames` is the pass's count so far, for its summary if it should be cut off."""
        progress = "UPDATE passes SET summary = json_set(summary, '$.frames', ?) WHERE pass_id = ?"
        entries = [
            ("INSERT INTO records VALUES (?, ?, ?)", (pass_id, record.model_dump_json(exclude=PICTURES), record.leaf))
            for record in records
        ]
        self._post(records, pass_id, *entries, (progress, (frames, pass_id)))

    def end_pass(self, summary: PassMessage) -> None:
        values = (summary.encode().decode(), summary.pass_id)
        self._post([summary], summary.pass_id, ("UPDATE passes SET ended = 1, summary = ? WHERE pass_id = ?", values))

    def passes(self, ended: bool) -> list[PassMessage]:
        """Those not yet forgotten."""
        rows = self._ask("SELECT summary FROM passes WHERE ended = ? ORDER BY rowid", ended)
        return [PassMessage.model_validate_json(text) for (text,) in rows]

    def heads(self, pass_id: str) -> list[HeadRecord]:
        """All that were stored for a pass, sent or not."""
        return [HeadRecord.model_validate_json(text) for (text,) in self._records(pass_id, HEADS)]

    def findings(self, pass_id: str, task: str) -> list["TaskRecord"]:
        """The same, of a further task."""
        return [task_kind(task).record.model_validate_json(text) for (text,) in self._records(pass_id, task)]

    def _records(self, pass_id: str, task: str) -> list[tuple[str]]:
        return self._ask("SELECT record FROM records WHERE pass_id = ? AND task = ? ORDER BY rowid", pass_id, task)

    def forget_pass(self, pass_id: str) -> None:
        """Once its results are in files. Its letters stay."""
        self._change([(f"DELETE FROM {table} WHERE pass_id = ?", (pass_id,)) for table in ("records", "passes")])

    def holds_letters_of(self, pass_id: str) -> bool:
        return bool(self._ask("SELECT 1 FROM outbox WHERE pass_id = ? LIMIT 1", pass_id))

    def letters(self, limit: int) -> list[Letter]:
        """The oldest that are not acknowledged."""
        with self._lock:
            query = "SELECT number, leaf, payload FROM outbox WHERE number > ? ORDER BY number LIMIT ?"
            found = [Letter(*row) for row in self._ask(query, self._delivered, limit)]
            found += [letter for _, held in self._unwritten for letter in held if letter.number > self._delivered]
            return found[:limit]

    def delivered(self, letters: list[Letter]) -> None:
        """The broker has acknowledged these, which are the oldest."""
        with self._lock:
            self._delivered = letters[-1].number
            self.depth -= len(letters)
            self._change([("DELETE FROM outbox WHERE number <= ?", (self._delivered,))])

    def answer_to(self, command_id: str) -> tuple[str, str] | None:
        """The command that had this id, and its acknowledgement."""
        return self._answers.get(command_id)

    def remember(self, command_id: str, command: str, ack: str) -> None:
        self._answers[command_id] = (command, ack)
        statements: list[Statement] = [("REPLACE INTO commands VALUES (?, ?, ?)", (command_id, command, ack))]
        if len(self._answers) > REMEMBERED_COMMANDS:
            oldest = next(iter(self._answers))
            del self._answers[oldest]
            statements.append(("DELETE FROM commands WHERE id = ?", (oldest,)))
        self._change(statements)

    def shed_pictures(self) -> bool:
        """Makes room by taking the thumbnail and mask from a few of the oldest records. False if none could be."""
        with self._lock, suppress(sqlite3.Error):
            with self._db:
                shed = self._db.execute(
                    "UPDATE outbox "
                    "SET pictured = 0, payload = json_replace(payload, '$.mask', NULL, '$.thumbnail', NULL) "
                    "WHERE number IN (SELECT number FROM outbox WHERE pictured ORDER BY number LIMIT ?)",
                    (SHED_BATCH,),
                ).rowcount
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return shed > 0
        return False

    @property
    def size_bytes(self) -> int:
        with self._lock:
            return sum(file.stat().st_size for file in self._files())

    @property
    def unwritten(self) -> int:
        return len(self._unwritten)

    def retry(self) -> None:
        """Writes what waits in memory, each change whole or not at all."""
        with self._lock:
            try:
                while self._unwritten:
                    with self._db:
                        for statement in self._unwritten[0][0]:
                            self._db.execute(*statement)
                    self._unwritten.popleft()
                self.problem = ""
            except sqlite3.Error as error:
                self.problem = f"Cannot write to {self._path}: {error}. Records wait in memory; free some disk space."

    def _post(self, messages: Sequence[Stored], pass_id: str, *also: Statement) -> None:
        with self._lock:
            letters = [Letter(n, one.leaf, one.encode().decode()) for n, one in enumerate(messages, self._last + 1)]
            self._last += len(letters)
            self.depth += len(letters)
            rows = [(one.number, one.leaf, pass_id, one.leaf != PassMessage.leaf, one.payload) for one in letters]
            self._change([*(("INSERT INTO outbox VALUES (?, ?, ?, ?, ?)", row) for row in rows), *also], letters)
        self.changed.set()

    def _change(self, statements: list[Statement], letters: Sequence[Letter] = ()) -> None:
        with self._lock:
            self._unwritten.append((statements, letters))
            self.retry()

    def _ask(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    def _files(self) -> list[Path]:
        return [file for file in (self._path, Path(f"{self._path}-wal")) if file.exists()]
