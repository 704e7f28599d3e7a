"""Whether the wall clock can be believed. Durations never use it."""

import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from edge.measure.records import EARLIEST_TRUSTED_YEAR

TIMESYNC = Path("/run/systemd/timesync")  # systemd-timesyncd makes `synchronized` here once it has had an answer
JUMP_S = 2.0
UNSET = "the clock was not set"


def now() -> datetime:
    return datetime.fromtimestamp(time.time(), timezone.utc).astimezone()


def unix_s(steady_s: float) -> float:
    """An instant of time.monotonic() in Unix seconds."""
    return round(time.time() - time.monotonic() + steady_s, 4)


def doubt(has_battery: bool) -> str:
    """Why the time may be wrong, or nothing. Without a battery a board boots in 1970, or at its last shutdown."""
    if now().year < EARLIEST_TRUSTED_YEAR:
        return UNSET
    if not has_battery and TIMESYNC.is_dir() and not (TIMESYNC / "synchronized").exists():
        return "the clock was not synchronised"
    return ""


class PassClock:
    """The times of one pass count steadily from its start."""

    def __init__(self, has_battery: bool) -> None:
        self._has_battery = has_battery
        self._offset_s, self._doubt = unix_s(0), doubt(has_battery)

    def check(self, counted: datetime) -> tuple[datetime, str]:
        """The time, corrected if the clock has been set since the start, and why it may be wrong."""
        jump_s, doubt_now = unix_s(0) - self._offset_s, doubt(self._has_battery)
        if self._doubt and not doubt_now:
            return (counted + timedelta(seconds=round(jump_s))).astimezone(), ""
        return counted, self._doubt or ("the clock jumped" if abs(jump_s) > JUMP_S else "")
