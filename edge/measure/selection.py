"""Decides which followed heads are plants of the near row, and lets each through once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.config import Config
from edge.measure.candidate import Candidate, Course
from edge.measure.lens import Lens
from edge.measure.plant import Measured, measure
from edge.measure.sighting import Sighting
from edge.measure.stem_depth import by_parallax
from edge.measure.tracker import SAME_TIP, Followed, Track
from edge.measure.travel import Pose, Travel

MIN_LEVEL_SHARE, JUDGED_LEVEL_FROM = 0.4, 5  # leaves hide a tip now and then; among fewer views, that may be most
# Where the near row has not begun or has a hole, the generator takes the next row for it. Only neighbours can show
# that, so a doubtful head without any waits a little for some to come.
NEIGHBOURHOOD_SWEEP = 6.0  # about 4 m
USUAL_REACH_M, WAIT_FIELDS = 1.0, 2.0
MIN_PEERS, AWAITED_PEERS, MAX_PEERS = 3, 6, 15  # the first three may all be the next row's
MIN_VIEWS_IN_VIEW = 3
CONFIRMING_VIEWS = 3  # any two heads, seen once each, fit one head at some distance
GLIMPSE_M, GLIMPSE_OFF_ROW = 0.25, 0.25  # so short a baseline must give about the row's distance
STALL_M = 0.4  # across so long a step, a head may have been taken for its neighbour, so it confirms nothing
MISTIMED = "they were seen too briefly to measure with this odometry; check its timing"


@dataclass(frozen=True, eq=False)
class Entry:
    followed: Followed
    measured: Measured
    candidate: Candidate

    @property
    def has_distance(self) -> bool:
        """A measured one."""
        return bool(self.measured.depth and self.measured.depth.source != "configured")

    @property
    def confirmed(self) -> bool:
        return self.followed.track.sure_views >= CONFIRMING_VIEWS


class Selection:
    """Leaves out other rows' plants, stalks, and plants that are met again after reversing."""

    def __init__(self, config: Config, lens: Lens, travel: Travel) -> None:
        self._config, self._lens, self._travel = config, lens, travel
        self._entered: list[Candidate] = []
        self._waiting: list[Entry] = []
        self._left_out: Counter[str] = Counter()  # by reason

    def review(self, passed: Sequence[Followed], in_view: Sequence[Track], pose: Pose | None) -> list[Entry]:
        """The plants to report now. `pose` is None at the end of the pass."""
        self._waiting += filter(None, map(self._admit, passed))
        if not self._waiting:
            return []
        entries, waiting, self._waiting = [], self._waiting, []
        seen = [track for track in in_view if len(track.views) >= MIN_VIEWS_IN_VIEW]
        others_m = [e.candidate.distance_m for e in waiting] + [track.depth.middle_m for track in seen if track.depth]
        moving = [*(entry.candidate.course for entry in waiting), *map(Course.of, seen)]
        for entry in waiting:
            candidate = entry.candidate
            nearby = [c for c in self._entered if abs(c.sweep - candidate.sweep) < NEIGHBOURHOOD_SWEEP]
            nearby_m = [c.distance_m for c in nearby]
            as_far = sum(not candidate.is_behind(distance_m) for distance_m in nearby_m)
            if (
                any(map(candidate.is_same, self._entered))
                or sum(map(candidate.is_behind, nearby_m + others_m)) >= max(as_far, 1)
                or (not entry.has_distance and _lags(candidate, nearby, moving))
            ):
                continue
            peers = self._entered[-MAX_PEERS:] + [e.candidate for e in waiting if e is not entry and e not in entries]
            wait_sweep = 0.0
            if len(peers) < AWAITED_PEERS and not (entry.has_distance and entry.confirmed):
                wait_sweep = NEIGHBOURHOOD_SWEEP
            elif not as_far and (candidate.distance_m or 0) > USUAL_REACH_M:
                wait_sweep = WAIT_FIELDS * self._lens.field
            if self._is_unconfirmed_glimpse(entry.followed.track, entry.measured):
                self._left_out[MISTIMED] += 1
            elif len(peers) >= MIN_PEERS and _looks_far(entry, peers):
                self._left_out["they look much thinner than the row's, and nothing confirms that they are in it"] += 1
            elif pose and abs(pose.sweep - candidate.sweep) < wait_sweep:
                self._waiting.append(entry)
            else:
                self._entered.append(candidate)
                entries.append(entry)
        return entries

    def _admit(self, followed: Followed) -> Entry | None:
        """Judges what needs no neighbours."""
        track, travel = followed.track, self._travel
        with_tips = [view for view in track.views.values() if not view.cut_off]
        level_tips = self._level_tips(with_tips)
        if len(track.views) - len(with_tips) >= level_tips:
            self._left_out["their tips may be above the picture; raise the camera"] += 1
            return None
        measured = measure(followed, self._lens, self._config, travel.depth_agrees, travel.mistimed_m)
        candidate = Candidate.of(followed, measured)
        if self._lens.known and (candidate.distance_m or 0) > self._config.measure.max_distance_m:
            self._left_out["they are farther than measure.max_distance_m, or a unit of length is wrong"] += 1
        elif len(track.views) >= JUDGED_LEVEL_FROM and level_tips < MIN_LEVEL_SHARE * len(track.views):
            self._left_out["their tips did not stay at one height, so they may be stalks"] += 1
        elif candidate.distance_m is None and self._lost_to_mistiming(track, measured):
            self._left_out[MISTIMED] += 1
        elif candidate.distance_m is None and self._should_have_distance(track):
            return None
        elif candidate.x_m is None and travel.odometry_works and not track.crossed:
            # Without a place it cannot be told from a plant on the other side of that stretch.
            self._left_out["they were only glimpsed, beside a stretch that nothing measured"] += 1
        else:
            return Entry(followed, measured, candidate)
        return None

    def _level_tips(self, views: Sequence[Sighting]) -> int:
        """The most tips at one height. A true tip keeps its height; the place where a stalk goes out of sight moves."""
        heights = np.array([view.rows[0] - view.pose.rise_px / self._lens.focal_xy[1] for view in views])
        return int((np.abs(heights[:, None] - heights) < SAME_TIP).sum(axis=1).max(initial=0))

    def _lost_to_mistiming(self, track: Track, measured: Measured) -> bool:
        """Exact readings would have given it a place. Without one, it might be entered again after a stall."""
        views, row = list(track.views.values()), measured.tip_row
        return by_parallax(views, row, self._travel.mistimed_m) is None and by_parallax(views, row, 0) is not None

    def _is_unconfirmed_glimpse(self, track: Track, measured: Measured) -> bool:
        """One mistimed reading spoils a short baseline, and may be the first of the pass, so that nothing warned."""
        depth, row_m = measured.depth, self._travel.row_distance_m
        if not depth or depth.source != "motion":
            return False
        places_m = [view.pose.x_m or 0 for view in track.views.values() if view.pose.epoch is not None]
        steps_m = np.diff(sorted(places_m))
        if row_m is None:
            return len(places_m) < MIN_VIEWS_IN_VIEW and bool(steps_m.sum() < GLIMPSE_M / 2)
        return bool(steps_m[steps_m < STALL_M].sum() < GLIMPSE_M and abs(depth.middle_m / row_m - 1) > GLIMPSE_OFF_ROW)

    def _should_have_distance(self, track: Track) -> bool:
        """With sound odometry, a head without a distance was only a glimpse, or did not move as a plant must."""
        sound = self._travel.odometry_works and self._travel.depth_agrees is not False
        return sound and all(view.pose.epoch is not None for view in track.views.values())

    def notes(self) -> list[str]:
        return [f"Stems left out ({count}): {reason}." for reason, count in self._left_out.items()]


def _lags(candidate: Candidate, nearby: Sequence[Candidate], moving: Sequence[Course]) -> bool:
    """Finds the next row's heads where no distance was measured: those beside them cross the picture faster."""
    entered = [candidate.course.lags(other.course) for other in nearby]
    return (entered + [candidate.course.lags(course) for course in moving]).count(True) >= max(entered.count(False), 1)


def _looks_far(entry: Entry, peers: Sequence[Candidate]) -> bool:
    """A thin stem may be a weak plant, and a slow one a braking robot, so it takes two signs."""
    doubtful = not entry.confirmed or (not entry.has_distance and entry.candidate.is_slow_among(peers))
    return doubtful and entry.candidate.is_thin_among(peers)
