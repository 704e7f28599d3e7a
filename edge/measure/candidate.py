"""A followed head's place and looks, to be compared with those of the heads around it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from edge.measure.lens import Floats
from edge.measure.plant import Measured
from edge.measure.sighting import Sighting
from edge.measure.tracker import SAME_PLANT, Followed, Track

SAME_PLANT_M = 0.07  # heads hang farther apart than this, even where two stems share a root
ASIDE_ERROR_M = 0.15  # for each unit of slope
BEHIND_RATIO, BEHIND_M = 1.4, 0.3  # a head so much farther than its neighbours is in the next row
THIN_RATIO = 1.6  # stems of one row seldom look this much thinner than their median; the next row's look half as thick
MIN_SHARED_MOVE = 0.15  # in slope; well above a tip's jitter


@dataclass(frozen=True)
class Course:
    """A tip's way across the picture."""

    sweeps: Floats  # of each of its frames, rising
    slopes: Floats

    @classmethod
    def of(cls, track: Track) -> "Course":
        return cls(*np.array(sorted((view.pose.sweep, view.stem[0, 0]) for view in track.views.values())).T)

    def lags(self, other: "Course") -> bool | None:
        """Whether it moved much less while both were in view, which needs no scale; None if they hardly were."""
        ends = max(self.sweeps[0], other.sweeps[0]), min(self.sweeps[-1], other.sweeps[-1])
        own, others = (-np.diff(np.interp(ends, course.sweeps, course.slopes))[0] for course in (self, other))
        return bool(others > BEHIND_RATIO * own) if ends[0] < ends[1] and max(own, others) > MIN_SHARED_MOVE else None


@dataclass(frozen=True)
class Candidate:
    """Where a head is."""

    x_m: float | None
    sweep: float  # at which it is dead ahead
    distance_m: float | None
    aside: float  # the slope of its most central view; seen only from the side, a wrong distance misplaces it
    course: Course
    thickness: float  # the stem's diameter over its distance; NaN if it was never clear
    pace: float  # slope a second, or a frame where frames have no time; NaN from one view

    @classmethod
    def of(cls, followed: Followed, measured: Measured) -> "Candidate":
        views = followed.track.views.values()
        return cls(
            measured.tip_x_m,
            followed.track.slope_at(0, followed.parallax) / followed.parallax,
            measured.depth.middle_m if measured.depth else None,
            min(abs(view.stem[0, 0]) for view in views),
            Course.of(followed.track),
            _median(np.concatenate([view.thickness for view in views])),
            _pace(list(views)),
        )

    def is_same(self, other: "Candidate") -> bool:
        """Heads that were seen side by side must coincide; others need only be as close as their places are known."""
        apart = len(np.intersect1d(self.course.sweeps, other.course.sweeps)) < 2
        if self.x_m is None or other.x_m is None:
            return abs(self.sweep - other.sweep) < SAME_PLANT * (2 if apart else 1)
        return abs(self.x_m - other.x_m) < SAME_PLANT_M + apart * ASIDE_ERROR_M * max(self.aside, other.aside)

    def is_behind(self, other_m: float | None) -> bool:
        return bool(self.distance_m and other_m and self.distance_m > max(BEHIND_RATIO * other_m, other_m + BEHIND_M))

    def is_thin_among(self, others: Sequence["Candidate"]) -> bool:
        """In millimetres where they are known, else as it looks."""
        if self.distance_m and (sized := [c.thickness * c.distance_m for c in others if c.distance_m]):
            return THIN_RATIO * self.thickness * self.distance_m < _median(sized)
        return THIN_RATIO * self.thickness < _median([other.thickness for other in others])

    def is_slow_among(self, others: Sequence["Candidate"]) -> bool:
        return BEHIND_RATIO * self.pace < _median([other.pace for other in others])


def _median(values: ArrayLike) -> float:
    known = np.asarray(values)[np.isfinite(values)]
    return float(np.median(known)) if len(known) else math.nan


def _pace(views: Sequence[Sighting]) -> float:
    """The median of its steps, so that a stop does not count."""
    steps = pairwise(sorted(views, key=lambda view: view.pose.frame))
    return _median(
        [abs(b.offset_from(a)) / (b.elapsed_s - a.elapsed_s or b.pose.frame - a.pose.frame or 1) for a, b in steps]
    )
