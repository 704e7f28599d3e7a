"""Follows each fruit through a pass. Seen from `at_m`, a fruit's first slope is (its x - at_m) * its nearness, 1 / z.

A frame holds hundreds of fruit that look alike, so they are told apart by height, size, colour and parallax.
"""

import math
from bisect import bisect, bisect_left
from collections import deque
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from edge.measure.lens import Floats
from edge.measure.travel import Pose

# Doubts, as standard deviations.
BOX_DOUBT, LEAST_DOUBT = 0.09, 0.002  # of a centre: this share of the fruit's size, and this slope more
SIZE_DOUBT, COLOUR_DOUBT = 0.15, 0.12
STEP_DOUBT_M = 0.003
SENSED_DOUBT, UNSENSED_DOUBT = 0.2, 0.5  # of a new fruit's nearness; the sensor may have seen a leaf before it
GATE = 20.0  # of the summed squared misses, each in its doubts
JOLT_M, JOLT_SLOPE, JOLT_VOTES = 0.06, 0.03, 4  # the camera may be this far from where it is said to be
LOST_M, LONE_LOST_M = 0.7, 0.15  # travel after which a hidden fruit is given up, and one that was seen only once
SAME_LINE = 0.45  # of a fruit's size: two tracks this close all along are pieces of one
SAME_PLACE = 0.55  # of its size: two fruit cannot hang this close
SURE = 0.6  # a glimpse from this confidence on speaks for its fruit
REMEMBERED = 200  # fruit; several trusses


class Glimpse(NamedTuple):
    """One fruit in one frame."""

    at_m: float  # the camera, on an axis that is in metres only where the pass has a scale
    across: float  # its slopes
    down: float
    size: float  # its width, as a slope
    redness: float
    confidence: float
    sensed_m: float  # level z by the depth sensor, or NaN
    kind: int
    pose: Pose
    elapsed_s: float
    box_xyxy: NDArray[np.float32]
    cut: bool  # by the picture's top or bottom
    bgr: NDArray[np.uint8]  # a square around it
    corner_xy: tuple[int, int]  # of that square


@dataclass(eq=False)
class Track:
    """One fruit so far, with the line that fits its glimpses."""

    guess: float  # of its nearness, before parallax tells
    guess_doubt: float
    glimpses: list[Glimpse] = field(default_factory=list)
    nearness: float = 0.0
    doubt: float = 0.0  # of the nearness
    sure_views: int = 0
    released: bool = False
    counted: bool = False
    _means: tuple[float, float] = (0.0, 0.0)
    _spread: float = 0.0
    _moved: float = 0.0

    def add(self, seen: Glimpse) -> None:
        self.glimpses.append(seen)
        self.sure_views += seen.confidence >= SURE
        self.released = False
        count, along, across = len(self.glimpses), seen.at_m - self._means[0], seen.across - self._means[1]
        self._means = self._means[0] + along / count, self._means[1] + across / count
        self._spread += along * along * (count - 1) / count
        self._moved -= along * across * (count - 1) / count
        noise = (BOX_DOUBT * seen.size + LEAST_DOUBT) ** 2 + (STEP_DOUBT_M * self.guess) ** 2
        weight = self._spread / noise + self.guess_doubt**-2
        self.nearness, self.doubt = (self._moved / noise + self.guess / self.guess_doubt**2) / weight, weight**-0.5

    def across_at(self, at_m: float) -> float:
        return self._means[1] - self.nearness * (at_m - self._means[0])

    @property
    def ahead_m(self) -> float:
        """The camera's place when the fruit is straight ahead."""
        return self._means[0] + self._means[1] / self.nearness

    @property
    def width_m(self) -> float:
        return median(glimpse.size for glimpse in self.glimpses) / self.nearness

    @property
    def place_m(self) -> tuple[float, float, float]:
        """Along the row, down, and its distance, which counts for half since it is less well known."""
        return self.ahead_m, median(glimpse.down for glimpse in self.glimpses) / self.nearness, 0.5 / self.nearness

    def covers(self, other: "Track") -> bool:
        """Whether `other` is a piece of this fruit's track, or a second box on it."""
        middle = self.glimpses[len(self.glimpses) // 2]
        if abs(other.glimpses[0].down - middle.down) > middle.size or abs(other.ahead_m - self.ahead_m) > LOST_M:
            return False
        if math.dist(self.place_m, other.place_m) < SAME_PLACE * self.width_m:
            return True
        misses = sorted(math.hypot(g.across - self.across_at(g.at_m), g.down - middle.down) for g in other.glimpses)
        return misses[2 * len(misses) // 3] < SAME_LINE * middle.size


class FruitTracker:
    """Give it only views from places that the pass has not yet been, at either end."""

    def __init__(self, field_of_view: float) -> None:
        self._reach = field_of_view / 2
        self.tracks: list[Track] = []
        self.views_m: deque[float] = deque(maxlen=REMEMBERED)
        self._counted: deque[Track] = deque(maxlen=REMEMBERED)

    def update(self, at_m: float, exact: bool, glimpses: list[Glimpse], row_m: float) -> float:
        """Returns the camera's place: `at_m` if it is `exact`, else where the known fruit put it.

        `row_m` is the distance at which to expect a fruit that has no depth.
        """
        owners, late_m = self._match(at_m, glimpses) if glimpses and self.tracks else ({}, 0.0)
        at_m -= 0 if exact else late_m
        self.views_m.append(at_m)
        for n, seen in enumerate(glimpses):
            if n not in owners:
                guess, doubt = (1 / seen.sensed_m, SENSED_DOUBT) if seen.sensed_m > 0 else (1 / row_m, UNSENSED_DOUBT)
                owners[n] = Track(guess, guess * doubt)
                self.tracks.append(owners[n])
            owners[n].add(seen._replace(at_m=at_m))
        return at_m

    def _match(self, at_m: float, glimpses: list[Glimpse]) -> tuple[dict[int, Track], float]:
        known = np.array([(*_features(t.glimpses[-1]), t.nearness, t.doubt, len(t.glimpses)) for t in self.tracks])
        seen = np.array([_features(glimpse) for glimpse in glimpses])
        box_doubts = BOX_DOUBT * known[:, 3] + LEAST_DOUBT
        rows, columns = np.nonzero(np.abs(seen[:, 2] - known[:, 2, None]) < 4 * box_doubts[:, None] + JOLT_SLOPE)
        (last_m, across, down, size, colour, nearness, doubt, count), now = known[rows].T, seen[columns].T
        step_m, box_doubt = at_m - last_m, box_doubts[rows]
        unlike = (np.log(now[3] / size) / SIZE_DOUBT) ** 2 + ((now[4] - colour) / COLOUR_DOUBT) ** 2
        aside, below = now[1] - across + nearness * step_m, now[2] - down
        voters = (unlike < 2) & (count > 2) & (last_m == self.views_m[-1])
        late_m, jolt = _jolt(aside[voters] / nearness[voters].clip(0.1), below[voters])
        aside_doubt = np.sqrt(box_doubt**2 + (doubt * step_m) ** 2 + (nearness * STEP_DOUBT_M) ** 2)
        miss = ((aside - nearness * late_m) / aside_doubt) ** 2 + ((below - jolt) / box_doubt) ** 2 + unlike
        # A vague track pays for its vagueness, so that a well-known one has the first claim.
        gain = (GATE - miss - 2 * np.log(aside_doubt / box_doubt) - 2 / count).clip(0)
        gains = np.zeros((len(known), len(seen)))
        gains[rows, columns] = gain
        pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        return {column: self.tracks[row] for row, column in pairs if gains[row, column]}, late_m

    def release(self, at_m: float | None, ends_m: tuple[float, float]) -> list[Track]:
        """The tracks that have left the view from `at_m`; all when it is None.

        Those in view from the pass's other end stay, to be known again if the robot backs out that way.
        """
        gone, kept = [], []
        for track in self.tracks:
            if not track.released and (at_m is None or not self._expected(track, at_m)):
                track.released = True
                gone.append(track)
            if not track.released or self._expected(track, ends_m[0]) or self._expected(track, ends_m[1]):
                kept.append(track)
        self.tracks = kept
        return gone

    def _expected(self, track: Track, at_m: float) -> bool:
        away_m = min(abs(at_m - track.glimpses[-1].at_m), abs(at_m - track.glimpses[0].at_m))
        lost_m = LOST_M if len(track.glimpses) > 1 else LONE_LOST_M
        return away_m < lost_m and abs(track.across_at(at_m)) < self._reach

    def chances(self, track: Track, finished: bool) -> float:
        """How many views show a fruit at its distance, were it not near an end of the pass."""
        width_m, views_m = 2 * self._reach / track.nearness, sorted(self.views_m)
        if not finished and 0 < (driven_m := views_m[-1] - views_m[0]) < width_m:
            return (len(views_m) - 1) * width_m / driven_m
        start_m = max(min(track.ahead_m - width_m / 2, views_m[-1] - width_m), views_m[0])
        return bisect(views_m, start_m + width_m) - bisect_left(views_m, start_m)

    def claim(self, track: Track) -> bool:
        """Counts a released track, unless its fruit has been counted."""
        if track.counted or any(other.covers(track) for other in self._counted):
            return False
        track.counted = True
        self._counted.append(track)
        return True


def _features(seen: Glimpse) -> tuple[float, ...]:
    return seen.at_m, seen.across, seen.down, seen.size, seen.redness


def _jolt(late_m: Floats, below: Floats) -> tuple[float, float]:
    """The shift that most fruit agree on, from mistimed odometry or a bump in the rail."""
    shifts = np.column_stack([late_m, below])[(np.abs(late_m) < JOLT_M) & (np.abs(below) < JOLT_SLOPE)]
    agree: NDArray = (np.abs(shifts[:, None] - shifts) < (2 * STEP_DOUBT_M, 2 * LEAST_DOUBT)).min(axis=2)
    if agree.sum(axis=1).max(initial=0) < JOLT_VOTES:
        return 0.0, 0.0
    late, jolt = shifts[agree[agree.sum(axis=1).argmax()]].mean(axis=0)
    return float(late), float(jolt)
