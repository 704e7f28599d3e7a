"""Brings a SQLite file of any earlier release up to this one's format."""

import sqlite3
from collections.abc import Sequence

from edge.errors import TrusscanError


def format_of(db: sqlite3.Connection, steps: Sequence[str], name: str) -> int:
    """0 for a new file. A newer release's file is refused before anything is written to it."""
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > len(steps):
        raise TrusscanError(f"{name} is from a newer trusscan (format {found}). Upgrade.")
    return found


def upgrade(db: sqlite3.Connection, steps: Sequence[str], found: int) -> None:
    """Each of `steps` is the SQL from one format to the next, and never changes once released. All happen, or none."""
    if found < len(steps):
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {''.join(steps[found:])} PRAGMA user_version = {len(steps)};")
