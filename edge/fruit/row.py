"""Decides which tracks are fruit of the nearest row. That row is the nearest crowd of fruit."""

from collections import deque
from dataclasses import dataclass
from statistics import median

from edge.config import Config
from edge.fruit.tracker import Track
from edge.measure.scale import NOMINAL_DISTANCE_M

SURE_VIEWS, SURE_SHARE = 4, 0.4  # a fruit is sure in this many views, or this share of its chances if that is fewer
SOLID_SHARE, SOLID_DOUBT = 0.5, 0.05  # a solid track is sure in this share of its chances, and knows its distance
# Far fruit that is wrongly chained together seems near and tiny, so a fruit this much under the usual must be solid.
SMALL_SHARE = 0.6
SLIVER = 0.34  # a box this flat at the picture's top or bottom holds less than a quarter of its fruit
WAIT_M = 0.9  # of travel after its last glimpse; before the row's first plant, the row behind is the nearest in view
MEMORY, STRAYS = 100, 3  # fruit: the row's distance rests on its last few metres, and never on a few strays
STEM_BEHIND_LEAVES = 1.15
FAINT_WAIT_M = 0.3  # more, for a track that is not solid: it may be a piece of one that is


@dataclass(frozen=True, eq=False)
class Candidate:
    track: Track
    solid: bool


def _sliver(track: Track) -> bool:
    sizes = [glimpse.box_xyxy[2:] - glimpse.box_xyxy[:2] for glimpse in track.glimpses if glimpse.cut]
    return len(sizes) == len(track.glimpses) and median(height / width for width, height in sizes) < SLIVER


class NearestRow:
    def __init__(self, config: Config) -> None:
        self.distance_m = config.mount.distance_m or NOMINAL_DISTANCE_M
        self._depth_m = self._set_depth_m = config.fruit.row_depth_m
        self._limit_m = config.measure.max_distance_m
        self._waiting: list[Candidate] = []
        self._known: deque[tuple[float, float]] = deque(maxlen=MEMORY)  # distance and width of solid fruit

    def offer(self, track: Track, chances: float) -> None:
        """`chances` are the views that could show it."""
        placed = len(track.glimpses) > 1 or track.glimpses[0].sensed_m > 0 or chances <= 1  # or nothing can be
        if placed and not _sliver(track) and track.sure_views >= min(SURE_VIEWS, SURE_SHARE * chances):
            self._waiting.append(Candidate(track, track.sure_views >= SOLID_SHARE * chances))

    def survey(self, in_view: list[Track], leaves_m: float | None, in_metres: bool) -> None:
        """Finds the row's distance. Leaves that are nearer than any fruit show that the row has none."""
        self._depth_m = self._set_depth_m * (1 if in_metres else self.distance_m / NOMINAL_DISTANCE_M)
        tracks = [t for t in in_view if not t.released and t.sure_views >= SURE_VIEWS]
        tracks += [one.track for one in self._waiting if one.solid]
        known_m = [1 / track.nearness for track in tracks if track.doubt < SOLID_DOUBT * track.nearness]
        if known_m := sorted([*known_m, *(z_m for z_m, _ in self._known)]):
            front_m = known_m[min(max(STRAYS, len(self._known) // 10), len(known_m) // 2)]
            self.distance_m = median(z_m for z_m in known_m if z_m < front_m + self._depth_m)
        self.distance_m = min(self.distance_m, self._limit_m, STEM_BEHIND_LEAVES * (leaves_m or self._limit_m))

    def _within(self, track: Track) -> bool:
        return track.nearness * (self.distance_m + self._depth_m) > 1

    def admit(self, at_m: float | None) -> list[Track]:
        """The row's fruit that has waited long enough, best followed first; all of it when `at_m` is None."""
        away_m = [
            WAIT_M + FAINT_WAIT_M if at_m is None else abs(at_m - one.track.glimpses[-1].at_m) for one in self._waiting
        ]
        due = [
            one
            for one, away in zip(self._waiting, away_m, strict=True)
            if away >= WAIT_M + FAINT_WAIT_M * (not one.solid)
        ]
        self._waiting = [one for one in self._waiting if one not in due]
        near = [one for one in due if self._within(one.track)]
        self._known.extend((1 / one.track.nearness, one.track.width_m) for one in near if one.solid)
        coming = [one.track.width_m for one in self._waiting if one.solid and self._within(one.track)] if near else []
        least_m = SMALL_SHARE * median([*coming, *(width_m for _, width_m in self._known)] or [0])
        tracks = [one.track for one in near if one.solid or one.track.width_m >= least_m]
        return sorted(tracks, key=lambda track: -track.sure_views)
