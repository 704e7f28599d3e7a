"""The fruit task of a pass: each fruit of the nearest row, once."""

import math
from collections.abc import Iterable

from edge.config import Config
from edge.fruit.detector import Detector
from edge.fruit.glimpses import glimpses_of
from edge.fruit.measures import measure
from edge.fruit.row import NearestRow
from edge.fruit.tracker import FruitTracker
from edge.measure.lens import Lens
from edge.measure.travel import Pose, Travel
from edge.tasks.interface import Finding, Sight

VIEW_STEP_M = 0.03  # closer frames add little, so every second one of a camera at 30 frames a second will do
FAINT = 0.25  # a fruit is followed from this confidence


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
        self._in_metres = False  # whether `_at_m` is
        self._row = NearestRow(config)

    def _move(self, pose: Pose, has_depth: bool) -> None:
        last, self._pose = self._pose or pose, pose
        last = self._travel.mirror(last) if self._travel.mirrored else last
        if pose.x_m is not None and last.x_m is not None:
            self._at_m += pose.x_m - last.x_m
            self._in_metres |= pose.x_m != last.x_m and (pose.epoch is not None or has_depth)
        else:
            self._at_m += (pose.sweep - last.sweep) * self._row.distance_m

    def feed(self, sight: Sight) -> Iterable[Finding]:
        self._move(sight.pose, sight.frame.depth is not None)
        low_m, high_m = self._ends_m
        if sight.quality.fault == "dark" or low_m - VIEW_STEP_M < self._at_m < high_m + VIEW_STEP_M:
            return ()
        found, settings = self._detector.detect(sight.frame.bgr, FAINT, coarse=False), self._config
        farthest_m = settings.measure.max_distance_m + settings.fruit.row_depth_m
        sensor_reach_m = None if self._travel.depth_agrees is False else farthest_m
        glimpses = glimpses_of(found, sight, self._lens, self._at_m, sensor_reach_m)
        self._at_m = self._tracker.update(self._at_m, sight.pose.epoch is not None, glimpses, self._row.distance_m)
        self._ends_m = min(low_m, self._at_m), max(high_m, self._at_m)
        return self._report(self._at_m)

    def finish(self) -> Iterable[Finding]:
        return self._report(None)

    def _report(self, at_m: float | None) -> list[Finding]:
        for track in self._tracker.release(at_m, self._ends_m):
            if track.sure_views and track.nearness > 0:
                self._row.offer(track, self._tracker.chances(track, at_m is None))
        self._row.survey(self._tracker.tracks, self._travel.row_distance_m, self._in_metres)
        counted = [track for track in self._row.admit(at_m) if self._tracker.claim(track)]
        return [measure(t, self._detector.model.kinds, self._lens, self._travel, self._config) for t in counted]

    def notes(self) -> list[str]:
        if self._pose and self._pose.x_m is None and self._ends_m[0] == self._ends_m[1]:
            return ["The camera did not move, so the fruit of the rows behind could not be told from the nearest."]
        return []
