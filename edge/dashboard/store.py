"""The dashboard's SQLite file: its tables, and connections to it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.errors import TrusscanError
from edge.publish.formats import format_of, upgrade

FILE_NAME = "dashboard.sqlite"
BUSY_S = 10.0  # an import in another process holds the file for one pass at a time
FORMAT_1 = """
CREATE TABLE about (identity TEXT, revision INTEGER);
CREATE TABLE passes (
    key INTEGER PRIMARY KEY, pass_id TEXT UNIQUE, robot TEXT, greenhouse TEXT, row TEXT, side TEXT,
    time TEXT, unix_s REAL, source TEXT, time_trusted INTEGER, summary TEXT
);
CREATE INDEX passes_by_row ON passes (greenhouse, row, unix_s);
CREATE INDEX passes_by_robot ON passes (robot);
CREATE TABLE heads (
    key INTEGER PRIMARY KEY, id TEXT, greenhouse TEXT, row TEXT, side TEXT, pass_id TEXT, time TEXT, iso_week TEXT,
    position_m REAL, distance_m REAL, tip_height_m REAL, stem_diameter_mm REAL, flowering_height_mm REAL,
    open_flowers INTEGER, leaf_area_cm2 REAL, scale_source TEXT, confidence REAL, note TEXT,
    mosaic_x REAL, mosaic_y REAL, picture INTEGER, UNIQUE (pass_id, id)
);
CREATE INDEX heads_by_week ON heads (iso_week, greenhouse, row, side);
CREATE TABLE strips (
    pass_id TEXT, x_px INTEGER, width_px INTEGER, height_px INTEGER, left_m REAL, right_m REAL, picture INTEGER,
    PRIMARY KEY (pass_id, x_px)
) WITHOUT ROWID;
CREATE TABLE pictures (key INTEGER PRIMARY KEY AUTOINCREMENT, jpeg BLOB);
CREATE TABLE row_weeks (
    greenhouse TEXT, row TEXT, iso_week TEXT, summary TEXT, plants BLOB, UNIQUE (greenhouse, row, iso_week)
);
CREATE TABLE targets (greenhouse TEXT PRIMARY KEY, box TEXT);
INSERT INTO about VALUES (lower(hex(randomblob(6))), 0);
"""
# A finding is kept as JSON, so that a task can gain columns. A pass with no line in pass_tasks measured heads.
FORMAT_2 = """
CREATE TABLE IF NOT EXISTS findings (
    key INTEGER PRIMARY KEY, pass_id TEXT, task TEXT, id TEXT, record TEXT, picture INTEGER, UNIQUE (pass_id, task, id)
);
CREATE TABLE IF NOT EXISTS pass_tasks (
    pass_id TEXT, task TEXT, iso_week TEXT, digest TEXT, PRIMARY KEY (pass_id, task)
) WITHOUT ROWID;
"""
FORMATS = FORMAT_1, FORMAT_2


class Store:
    """For any thread. Readers never wait for the writer, and a change is on the disk when `writing` ends."""

    def __init__(self, folder: Path, max_gb: float) -> None:
        self.path, self.max_bytes = folder / FILE_NAME, max_gb * 1e9
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._db = self._connect()
            self._prepare()
        except sqlite3.Error as error:
            raise TrusscanError(f"Cannot open the store {self.path}: {error}. It is left as it is.") from error

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, timeout=BUSY_S, check_same_thread=False, isolation_level=None)
        db.row_factory = sqlite3.Row
        return db

    def _prepare(self) -> None:
        db = self._db
        found = format_of(db, FORMATS, f"The store {self.path}")
        db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
        upgrade(db, FORMATS, found)
        # Names this store to the broker, which keeps records for it, and to the browser's cache.
        self.identity: str = db.execute("SELECT identity FROM about").fetchone()[0]

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One unchanging view of the store."""
        with closing(self._connect()) as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. The revision rises with any change, which tells the page to look again."""
        with self._lock, self._db as db:
            db.execute("BEGIN IMMEDIATE")
            before = db.total_changes
            yield db
            if db.total_changes != before:
                db.execute("UPDATE about SET revision = revision + 1")
                self._shed_pictures()

    def _shed_pictures(self) -> None:
        oldest = "DELETE FROM pictures WHERE key = (SELECT min(key) FROM pictures)"
        while used_bytes(self._db) > self.max_bytes and self._db.execute(oldest).rowcount:
            pass

    def close(self) -> None:
        with self._lock:
            self._db.close()


def used_bytes(db: sqlite3.Connection) -> int:
    names = ("page_count", "freelist_count", "page_size")
    pages, free, size = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
    return int((pages - free) * size)


def revision(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT revision FROM about").fetchone()[0])
