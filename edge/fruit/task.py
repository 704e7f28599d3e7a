"""The fruit task of a pass: each fruit of the nearest row, once."""

import math
from collections import deque
from collections.abc import Iterable
from statistics import median

from edge.config import Config
from edge.fruit.detector import Detector
from edge.fruit.glimpses import glimpses_of
from edge.fruit.measures import measure
from edge.fruit.tracker import FruitTracker, Track
from edge.measure.lens import Lens
from edge.measure.travel import NOMINAL_DISTANCE_M, Pose, Travel
from edge.tasks.interface import Finding, Sight

VIEW_STEP_M = 0.03  # closer frames add little, so every second one of a camera at 30 frames a second will do
FAINT, SURE = 0.25, 0.45  # a fruit is followed from the first confidence, and counted from the second
SURE_VIEWS, SURE_VIEW_SHARE = 3, 0.4  # in this many views, or this share of those that could show it, if fewer
WELL_KNOWN = 0.05  # of a distance
ROW_MEMORY, CROWD = 100, 3  # fruit: the row's distance rests on the last few metres, and never on one or two strays
STEM_BEHIND_LEAVES = 1.15


def _sure_views(track: Track) -> int:
    return sum(glimpse.confidence >= SURE for glimpse in track.glimpses)


class FruitTask:
    def __init__(self, config: Config) -> None:
        self._config, self._detector = config, Detector(config)

    def begin(self, lens: Lens, travel: Travel) -> "FruitCount":
        return FruitCount(self._config, self._detector, lens, travel)

    def close(self) -> None:
        self._detector.close()


class FruitCount:
    """Only frames that reach new ground are looked at, so a stop or a reversal counts nothing twice."""

    def __init__(self, config: Config, detector: Detector, lens: Lens, travel: Travel) -> None:
        self._config, self._detector, self._lens, self._travel = config, detector, lens, travel
        self._tracker = FruitTracker(lens.field)
        self._pose: Pose | None = None
        self._at_m, self._ends_m = 0.0, (math.inf, -math.inf)
        self._row_m = config.mount.distance_m or NOMINAL_DISTANCE_M
        self._counted_m: deque[float] = deque(maxlen=ROW_MEMORY)
        self._behind = 0

    def _move(self, pose: Pose) -> None:
        last, self._pose = self._pose or pose, pose
        last = self._travel.mirror(last) if self._travel.mirrored else last
        if pose.x_m is not None and last.x_m is not None:
            self._at_m += pose.x_m - last.x_m
        else:
            self._at_m += (pose.sweep - last.sweep) * self._row_m

    def feed(self, sight: Sight) -> Iterable[Finding]:
        self._move(sight.pose)
        at_m, (low_m, high_m) = self._at_m, self._ends_m
        if sight.quality.fault == "dark" or low_m - VIEW_STEP_M < at_m < high_m + VIEW_STEP_M:
            return ()
        found = self._detector.detect(sight.frame.bgr, FAINT, coarse=False)
        farthest_m = self._config.measure.max_distance_m + self._config.fruit.row_depth_m
        glimpses = glimpses_of(
            found, sight, self._lens, at_m, None if self._travel.depth_agrees is False else farthest_m
        )
        self._at_m = at_m = self._tracker.update(at_m, sight.pose.epoch is not None, glimpses, self._row_m)
        self._ends_m = min(low_m, at_m), max(high_m, at_m)
        self._find_row()
        return self._report(self._tracker.release(at_m, self._ends_m))

    def finish(self) -> Iterable[Finding]:
        return self._report(self._tracker.release(None, self._ends_m))

    def _find_row(self) -> None:
        """The nearest row is the nearest crowd of fruit, unless nearer leaves show that it has none."""
        in_view = [t for t in self._tracker.tracks if not t.released and t.doubt < WELL_KNOWN * t.nearness]
        known_m = sorted(
            [*self._counted_m, *(1 / track.nearness for track in in_view if _sure_views(track) >= SURE_VIEWS)]
        )
        if known_m:
            front_m = known_m[min(max(CROWD, len(self._counted_m) // 5), len(known_m) // 2)]
            self._row_m = median(z_m for z_m in known_m if z_m < front_m + self._config.fruit.row_depth_m)
        if leaves_m := self._travel.row_distance_m:
            self._row_m = min(self._row_m, STEM_BEHIND_LEAVES * leaves_m)

    def _report(self, tracks: list[Track]) -> list[Finding]:
        counted = [t for t in tracks if self._near(t) and self._sure(t) and self._tracker.claim(t)]
        self._counted_m.extend(1 / track.nearness for track in counted)
        return [measure(t, self._detector.model.kinds, self._lens, self._travel, self._config) for t in counted]

    def _near(self, track: Track) -> bool:
        return track.nearness * (self._row_m + self._config.fruit.row_depth_m) > 1

    def _sure(self, track: Track) -> bool:
        sure = _sure_views(track)
        return sure >= SURE_VIEWS or sure >= max(1, SURE_VIEW_SHARE * self._tracker.chances(track))

    def notes(self) -> list[str]:
        return []
