"""Follows round things through a pass, so that each is reported once. Places are slopes, like a pose's sweep."""

from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.measure.lens import Floats, Lens
from edge.measure.travel import Pose, Travel
from edge.tasks.interface import Sight

Seen = TypeVar("Seen")

LAST_STEP_FIELDS = 0.02  # the last frame is examined too, unless it shows no more than this that is new
KEPT_VIEWS = 3


@dataclass(frozen=True)
class View(Generic[Seen]):
    seen: Seen
    slope_xy: Floats
    radius: float
    rank: tuple[float, ...]  # the lower, the better the view
    pose: Pose
    elapsed_s: float

    @property
    def place(self) -> Floats:
        return self.slope_xy + np.array([self.pose.sweep, 0])


@dataclass
class _Track(Generic[Seen]):
    last: View[Seen]
    best: list[View[Seen]] = field(default_factory=list)  # empty once it is reported


class Explorer:
    """Picks the frames that show new ground: a stop or a way back over the same ground gives none."""

    def __init__(self, lens: Lens, step_fields: float) -> None:
        self._field, self._step_fields = lens.field, step_fields
        self._range: tuple[float, float] | None = None
        self._farthest: Sight | None = None

    def _beyond(self, sight: Sight | None) -> float:
        """How far past all that was examined, in fields."""
        if sight is None or self._range is None:
            return np.inf if sight else 0
        return max(self._range[0] - sight.pose.sweep, sight.pose.sweep - self._range[1]) / self._field

    def pick(self, sight: Sight) -> Sight | None:
        """A white raft counts as glare, and a smooth one as blur, so only a dark frame is never taken."""
        if sight.quality.fault == "dark":
            return None
        if self._beyond(sight) > self._beyond(self._farthest):
            self._farthest = sight
        waiting = 1.5 if sight.quality.fault == "blur" else 1  # for a sharper frame
        return self._take() if self._beyond(sight) >= self._step_fields * waiting else None

    def last(self) -> Sight | None:
        return self._take() if self._beyond(self._farthest) > LAST_STEP_FIELDS else None

    def _take(self) -> Sight | None:
        sight, self._farthest = self._farthest, None
        if sight:
            sweeps = (*(self._range or ()), sight.pose.sweep)
            self._range = min(sweeps), max(sweeps)
        return sight


class Passing(Generic[Seen]):
    """Joins the views of each thing, and gives its best few, the best first, when it has left the picture."""

    def __init__(self, lens: Lens, travel: Travel, speeds: tuple[float, float] = (1, 1)) -> None:
        """`speeds` bound how fast the things cross the picture, over the sweep: what is nearer moves faster."""
        self._field, self._travel, self._speeds = lens.field, travel, speeds
        self._tracks: list[_Track[Seen]] = []
        self._ends = 0.0, 0.0

    def follow_odometry(self) -> None:
        """For every frame, examined or not."""
        if self._travel.mirrored:
            for track in self._tracks:
                track.best = [replace(view, pose=self._travel.mirror(view.pose)) for view in track.best]

    def add(self, views: list[View[Seen]], sweep: float) -> list[list[View[Seen]]]:
        free = list(self._tracks)
        for view in sorted(views, key=lambda view: -view.radius):
            misses = [self._miss(track.last, view) for track in free]
            if not misses or min(misses) >= 1:
                self._tracks.append(_Track(view, [view]))
                continue
            track = free.pop(int(np.argmin(misses)))
            track.last = view
            if track.best:
                track.best = sorted([*track.best, view], key=lambda view: view.rank)[:KEPT_VIEWS]
        self._ends = min(self._ends[0], sweep), max(self._ends[1], sweep)
        gone = self._report([track for track in self._tracks if abs(track.last.place[0] - sweep) > 0.6 * self._field])
        # New ground lies only past the two ends, so what was reported near those must be known again.
        self._tracks = [t for t in self._tracks if min(abs(t.last.place[0] - end) for end in self._ends) < self._field]
        return gone

    def finish(self) -> list[list[View[Seen]]]:
        return self._report(self._tracks)

    def _miss(self, last: View[Seen], view: View[Seen]) -> float:
        """Below 1 if the two can be the same thing."""
        moves = np.sort(np.multiply(self._speeds, last.pose.sweep - view.pose.sweep))
        along, across = view.slope_xy - last.slope_xy
        return float(np.hypot(along - np.clip(along, *moves), across) / max(last.radius, view.radius))

    @staticmethod
    def _report(tracks: list[_Track[Seen]]) -> list[list[View[Seen]]]:
        reported = [track.best for track in tracks if track.best]
        for track in tracks:
            track.best = []
        return reported


def thumbnail(bgr: NDArray, side_px: int) -> bytes:
    """A JPEG whose longer side is `side_px`."""
    size_wh = np.ceil(np.array(bgr.shape[1::-1]) * side_px / max(bgr.shape[:2])).astype(int).tolist()
    small = cv2.resize(bgr, size_wh, interpolation=cv2.INTER_AREA if side_px < max(bgr.shape) else cv2.INTER_LINEAR)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
