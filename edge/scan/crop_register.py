"""Enters each plant of a pass once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.config import Config
from edge.measure.lens import Floats, Lens
from edge.measure.picture import best_portrait, draw_plant, own_mask
from edge.measure.plant import Measured, measure
from edge.measure.records import HeadRecord, PassInfo, stamp
from edge.measure.stem_depth import by_parallax
from edge.measure.tracker import SAME_PLANT, Followed, Track
from edge.measure.travel import Pose, Travel
from edge.mosaic.mosaic import Mosaic
from edge.scan.results import Plant

SAME_PLANT_M = 0.07  # heads hang farther apart than this, even where two stems share a root
ASIDE_ERROR_M = 0.15  # for each unit of slope
TOP_EDGE = 0.012  # of the height: a tip this high may be only where a stem leaves the picture
# Where the near row has not begun or has a hole, the generator takes the next row for it. A head is in that row
# when its neighbours are much nearer, so a far one without neighbours waits a little for some to come.
BEHIND_RATIO, BEHIND_M = 1.4, 0.3
NEIGHBOURHOOD_SWEEP = 6.0  # about 4 m
USUAL_REACH_M, WAIT_FIELDS = 1.0, 2.0
MIN_VIEWS_IN_VIEW = 3
GLIMPSE_M, GLIMPSE_OFF_ROW = 0.25, 0.25  # so short a baseline must give about the row's distance
STALL_M = 0.4  # across so long a step, a head may have been taken for its neighbour, so it confirms nothing
MISTIMED = "they were seen too briefly to measure with this odometry; check its timing"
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

    @classmethod
    def of(cls, followed: Followed, measured: Measured) -> "Candidate":
        views = followed.track.views.values()
        return cls(
            measured.tip_x_m,
            followed.track.slope_at(0, followed.parallax) / followed.parallax,
            measured.depth.middle_m if measured.depth else None,
            min(abs(view.stem[0, 0]) for view in views),
            Course.of(followed.track),
        )

    def is_same(self, other: "Candidate") -> bool:
        """Heads that were seen side by side must coincide; others need only be as close as their places are known."""
        apart = len(np.intersect1d(self.course.sweeps, other.course.sweeps)) < 2
        if self.x_m is None or other.x_m is None:
            return abs(self.sweep - other.sweep) < SAME_PLANT * (2 if apart else 1)
        return abs(self.x_m - other.x_m) < SAME_PLANT_M + apart * ASIDE_ERROR_M * max(self.aside, other.aside)

    def is_behind(self, other_m: float | None) -> bool:
        return bool(self.distance_m and other_m and self.distance_m > max(BEHIND_RATIO * other_m, other_m + BEHIND_M))


class CropRegister:
    """Turns followed heads into records, leaving out other rows' plants and those met again after reversing."""

    def __init__(self, config: Config, info: PassInfo, lens: Lens, travel: Travel, mosaic: Mosaic) -> None:
        self.records: list[HeadRecord] = []
        self._config, self._info, self._lens, self._travel, self._mosaic = config, info, lens, travel, mosaic
        self._entered: list[Candidate] = []
        self._waiting: list[tuple[Candidate, Followed, Measured]] = []
        self._left_out: Counter[str] = Counter()  # by reason

    def review(self, passed: Sequence[Followed], in_view: Sequence[Track], pose: Pose | None) -> tuple[Plant, ...]:
        """The plants to report now. `pose` is None at the end of the pass."""
        for followed in passed:
            tips = np.array([view.stem[0] for view in followed.track.views.values()])
            if np.median(self._lens.pixels(tips)[:, 1]) < TOP_EDGE * self._lens.size_wh[1]:
                self._left_out["their tips may be above the picture; raise the camera"] += 1
                continue
            measured = measure(followed, self._lens, self._config, self._travel.depth_agrees, self._travel.mistimed_m)
            candidate = Candidate.of(followed, measured)
            if self._lens.known and (candidate.distance_m or 0) > self._config.measure.max_distance_m:
                self._left_out["they are farther than measure.max_distance_m, or a unit of length is wrong"] += 1
            elif candidate.distance_m is None and self._lost_to_mistiming(followed.track, measured):
                self._left_out[MISTIMED] += 1
            elif candidate.distance_m is None and self._should_have_distance(followed.track):
                continue
            elif candidate.x_m is None and self._travel.odometry_works and not followed.track.crossed:
                # Without a place it cannot be told from a plant on the other side of that stretch.
                self._left_out["they were only glimpsed, beside a stretch that nothing measured"] += 1
            else:
                self._waiting.append((candidate, followed, measured))
        if not self._waiting:
            return ()
        others = [candidate.distance_m for candidate, _, _ in self._waiting]
        others += [track.depth.middle_m for track in in_view if track.depth and len(track.views) >= MIN_VIEWS_IN_VIEW]
        moving = [candidate.course for candidate, _, _ in self._waiting]
        moving += [Course.of(track) for track in in_view if len(track.views) >= MIN_VIEWS_IN_VIEW]
        plants, waiting, self._waiting = [], self._waiting, []
        for candidate, followed, measured in waiting:
            nearby = [c.distance_m for c in self._entered if abs(c.sweep - candidate.sweep) < NEIGHBOURHOOD_SWEEP]
            peers = sum(not candidate.is_behind(distance_m) for distance_m in nearby)
            if any(map(candidate.is_same, self._entered)):
                continue
            if sum(map(candidate.is_behind, nearby + others)) >= max(peers, 1):
                continue
            if not (measured.depth and measured.depth.source != "configured") and self._lags(candidate, moving):
                continue
            if self._is_unconfirmed_glimpse(followed.track, measured):
                self._left_out[MISTIMED] += 1
                continue
            far_and_alone = not peers and (candidate.distance_m or 0) > USUAL_REACH_M
            if far_and_alone and pose and abs(pose.sweep - candidate.sweep) < WAIT_FIELDS * self._lens.field:
                self._waiting.append((candidate, followed, measured))
            else:
                self._entered.append(candidate)
                plants.append(self._enter(followed, measured))
        return tuple(plants)

    def _lags(self, candidate: Candidate, moving: Sequence[Course]) -> bool:
        """Finds the next row's heads where no distance was measured: those beside them cross the picture faster."""
        nearby = [c.course for c in self._entered if abs(c.sweep - candidate.sweep) < NEIGHBOURHOOD_SWEEP]
        entered, others = ([candidate.course.lags(course) for course in group] for group in (nearby, moving))
        return (entered + others).count(True) >= max(entered.count(False), 1)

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

    def _enter(self, followed: Followed, measured: Measured) -> Plant:
        track = followed.track

        def tip_from(pose: Pose) -> Floats:
            nearest = min(track.views.values(), key=lambda view: abs(view.pose.sweep - pose.sweep))
            slope = np.interp(measured.tip_row, nearest.rows, nearest.stem[:, 0])
            return np.array([slope - followed.parallax * (pose.sweep - nearest.pose.sweep), measured.tip_row])

        portrait = best_portrait(track, measured)
        self.records.append(self._record(measured, portrait.sighting.elapsed_s))
        mask, picture = own_mask(portrait, track, measured, self._lens), draw_plant(portrait, measured, self._lens)
        return Plant(self.records[-1], mask, picture, self._mosaic.locate(tip_from))

    def _record(self, measured: Measured, elapsed_s: float) -> HeadRecord:
        notes, depth = measured.notes, measured.depth
        position_m, distance_m, tip_height_m = self._travel.position_m(measured.tip_x_m), None, None
        if measured.tip_y_m is not None:
            tip_height_m = (self._config.mount.height_m or 0) - measured.tip_y_m
        if depth:
            if self._lens.known:
                distance_m = float(depth.at(measured.tip_row))
            else:
                notes.append("distance: no focal length (camera.json or mount.fov_deg)")
            if position_m is None:
                notes.append("position: the travel up to here was not measured")
        return HeadRecord(
            **stamp(self._info, f"{len(self.records) + 1:04}", elapsed_s, notes),
            position_m=_rounded(position_m, 3),
            distance_m=_rounded(distance_m, 3),
            tip_height_m=_rounded(tip_height_m, 3),
            stem_diameter_mm=measured.diameter_mm,
            flowering_height_mm=_rounded(measured.flowering_height_mm, 0),
            open_flowers=measured.open_flowers,
            leaf_area_cm2=_rounded(measured.leaf_area_cm2, 0),
            scale_source=depth.source if depth else "none",
            confidence=round(measured.confidence, 2),
        )

    def notes(self) -> list[str]:
        return [f"Stems left out ({count}): {reason}." for reason, count in self._left_out.items()]


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
