"""Reads a recording's odometry.csv, and refuses one whose units are not those of its headings."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median

from edge.errors import UsageError
from edge.sources.layout import frame_key
from edge.sources.sheet import read_sheet

HEADINGS = {"frame": ("name", "image", "file"), "time_s": ("time",), "position_m": ("position",)}
UNIX_TIMES_S = (1.5e9, 4e9)  # a time in this range (2017 to 2096) is a date, not seconds since the start
TICKS_A_SECOND = (1e3, 1e6, 1e9)
MAX_STEP_M, MIN_STEPS = 1.0, 3  # frames a metre apart share nothing; three steps outvote a jump
MIN_SPEED_M_S, MOVING_M = 0.002, 0.005  # 1 m/s in milliseconds looks slower; a stop for each picture is faster


@dataclass(frozen=True)
class Reading:
    """One row."""

    name: str = ""
    time_s: float | None = None
    position_m: float | None = None


def read_odometry(path: Path) -> dict[str, Reading]:
    """The rows by `frame_key`."""
    sheet = read_sheet(path, HEADINGS, required=[("frame",), ("position_m",)])
    readings: dict[str, Reading] = {}
    rows = map(Reading, sheet.columns["frame"], _in_seconds(sheet.numbers("time_s")), sheet.numbers("position_m"))
    for line, reading in zip(sheet.lines, rows, strict=True):
        if reading.name and readings.setdefault(frame_key(reading.name), reading) != reading:
            raise UsageError(f"{path}, line {line}: frame {reading.name} is listed twice, with different values")
    return readings


def _in_seconds(times: list[float | None]) -> Sequence[float | None]:
    """A Unix time shows its unit by its size. One that a spreadsheet rounded to 1.75E+09 in every row is no time."""
    known = [time for time in times if time is not None]
    if len(known) > 1 and min(known) == max(known):
        return [None] * len(times)
    ticks = next((n for n in TICKS_A_SECOND if known and UNIX_TIMES_S[0] < known[0] / n < UNIX_TIMES_S[1]), 1)
    return [time and time / ticks for time in times]


def check_units(path: Path, readings: Sequence[Reading]) -> None:
    """`readings` has one for each picture, in their order."""
    known = [(n, r.position_m, r.time_s) for n, r in enumerate(readings) if r.position_m is not None]
    steps_m, speeds_m_s = [], []
    for (number, at_m, at_s), (next_number, next_m, next_s) in pairwise(known):
        if way_m := abs(next_m - at_m):
            steps_m.append(way_m / (next_number - number))
        if way_m > MOVING_M and at_s is not None and next_s is not None and next_s > at_s:
            speeds_m_s.append(way_m / (next_s - at_s))
    if len(steps_m) >= MIN_STEPS and median(steps_m) > MAX_STEP_M:
        raise UsageError(
            f"{path}: position_m moves {median(steps_m):.3g} m from one frame to the next; "
            "if it is in centimetres or millimetres, convert it to metres"
        )
    if len(speeds_m_s) >= MIN_STEPS and median(speeds_m_s) < MIN_SPEED_M_S:
        raise UsageError(
            f"{path}: by time_s the robot drives {1000 * median(speeds_m_s):.2g} mm a second; "
            "if it is in milliseconds, convert it to seconds, or else remove the column"
        )
