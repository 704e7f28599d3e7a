"""Cover and plant size in a pass: one record for each stretch of the bed, and one for each plant."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.config import Config
from edge.cover.overlay import draw_overlay
from edge.cover.size import Plant
from edge.cover.surveyor import GREY_BED, Surveyor
from edge.measure.lens import Lens
from edge.measure.travel import Travel
from edge.tasks.cover import CoverMeasures
from edge.tasks.interface import Finding, Sight
from edge.tasks.passing import Explorer, Passing, View, thumbnail

PLANT_PICTURE_PX, STRETCH_PICTURE_PX = 240, 320
STEP_FIELDS = 0.12  # between the frames that are examined: several views of each plant, however slow the robot
PLANT_SPEEDS = 0.9, 1.35  # leaves are nearer than the ground
STRETCH_FIELDS = 0.5  # a stretch is this much of the picture's width, so that one frame shows it from above
MIN_STRETCH_SHARE = 0.1  # a shorter end of the bed is left out
SAME_VIEW_FIELDS = 0.2  # views this near the middle are as good as each other, and their median is taken


@dataclass(frozen=True)
class _Stretch:
    cover: float
    length: float  # as a slope
    distance_m: float | None
    picture: NDArray


class CoverTask:
    def __init__(self, config: Config) -> None:
        self._surveyor = Surveyor(config)

    def begin(self, lens: Lens, travel: Travel) -> "BedFollower":
        return BedFollower(self._surveyor, lens, travel)

    def close(self) -> None:
        self._surveyor.close()


class BedFollower:
    def __init__(self, surveyor: Surveyor, lens: Lens, travel: Travel) -> None:
        self._surveyor, self._lens, self._travel, self._explorer = surveyor, lens, travel, Explorer(lens, STEP_FIELDS)
        self._plants = Passing[tuple[Plant, NDArray]](lens, travel, PLANT_SPEEDS)
        self._stretches = Passing[_Stretch](lens, travel)
        self._examined, self._unsized, self._reason = 0, 0, ""

    def feed(self, sight: Sight) -> list[Finding]:
        self._plants.follow_odometry()
        self._stretches.follow_odometry()
        return self._examine(self._explorer.pick(sight))

    def finish(self) -> list[Finding]:
        found = self._examine(self._explorer.last())
        return [*found, *map(self._plant, self._plants.finish()), *map(self._stretch, self._stretches.finish())]

    def notes(self) -> list[str]:
        what = "Nothing" if self._reason == GREY_BED.note else "No plant"
        unsized = f"{what} was measured in {self._unsized} of {self._examined} views of the bed: {self._reason}."
        return [unsized] * bool(self._unsized) + self._surveyor.scales.sentences()

    def _examine(self, sight: Sight | None) -> list[Finding]:
        if sight is None:
            return []
        mask, bed = self._surveyor(sight.frame)
        self._examined += 1
        if bed.note:
            self._unsized, self._reason = self._unsized + 1, bed.note
        if bed.grey:
            return []
        whole = [plant for plant in bed.plants if not plant.cut_left_or_right]
        distance_m = bed.ground.below_m / bed.ground.down[2] if bed.ground and self._lens.known else None
        plants = self._plants.add([self._plant_view(sight, mask, plant) for plant in whole], sight.pose.sweep)
        stretches = self._stretches.add(list(self._stretch_views(sight, mask, distance_m)), sight.pose.sweep)
        return [*map(self._plant, plants), *map(self._stretch, stretches)]

    def _plant_view(self, sight: Sight, mask: NDArray, plant: Plant) -> View[tuple[Plant, NDArray]]:
        slope_xy = (np.array(plant.centre_xy) - self._lens.centre_xy) / self._lens.focal_xy
        left, top, width, height = cv2.boundingRect(plant.outline_xy)
        corner = np.maximum(np.array([left, top]) - (margin := max(width, height) // 8), 0)
        window = np.s_[corner[1] : top + height + margin, corner[0] : left + width + margin]
        picture = draw_overlay(sight.frame.bgr[window], mask[window])
        cv2.polylines(picture, [(plant.outline_xy - corner).astype(np.int32)], True, (255, 255, 0))
        aside, radius = abs(slope_xy[0]) / self._lens.field, max(width, height) / 2 / self._lens.focal_xy[0]
        rank = aside > SAME_VIEW_FIELDS, -len(plant.sizes), aside
        return View((plant, picture), slope_xy, radius, rank, sight.pose, sight.elapsed_s)

    def _stretch_views(self, sight: Sight, mask: NDArray, distance_m: float | None) -> Iterator[View[_Stretch]]:
        lens, sweep, length = self._lens, sight.pose.sweep, STRETCH_FIELDS * self._lens.field
        nearest, step = round(sweep / length), max(1, len(mask) // STRETCH_PICTURE_PX)
        for number in range(nearest - 2, nearest + 2):
            ends = (np.array([number, number + 1]) * length - sweep) * lens.focal_xy[0] + lens.centre_xy[0]
            left, right = np.ceil(ends).clip(0, lens.size_wh[0]).astype(int)
            if (shown := (right - left) / lens.focal_xy[0]) >= MIN_STRETCH_SHARE * length:
                part, sampled = mask[:, left:right], np.s_[::step, left:right:step]
                picture = draw_overlay(sight.frame.bgr[sampled].copy(), mask[sampled].copy())
                stretch = _Stretch(cv2.countNonZero(part) / part.size, shown, distance_m, picture)
                middle = ((left + right - 1) / 2 - lens.centre_xy[0]) / lens.focal_xy[0]
                rank = -round(shown / length, 1), abs(middle)
                # Each number has a line of its own, so that the halves of two stretches are never joined.
                yield View(stretch, np.array([middle, number * length]), length / 2, rank, sight.pose, sight.elapsed_s)

    def _position_m(self, view: View, right_m: float | None) -> float | None:
        x_m = None if view.pose.x_m is None or right_m is None else view.pose.x_m + right_m
        return None if (position_m := self._travel.position_m(x_m)) is None else round(position_m, 3)

    def _plant(self, views: list[View[tuple[Plant, NDArray]]]) -> Finding:
        (plant, picture), best = views[0].seen, views[0]
        equals = [view.seen[0].sizes for view in views if view.rank[:2] == best.rank[:2]]
        sizes = {name: round(median(one.get(name, size) for one in equals), 1) for name, size in plant.sizes.items()}
        right_m, across_m = plant.place_m or (self._far(best.slope_xy[0]), None)
        place = {"position_m": self._position_m(best, right_m), "across_m": across_m and round(across_m, 3)}
        measures = CoverMeasures.model_validate(
            {"subject": "plant", **place, **self._surveyor.scales.weigh(sizes, plant.note)}
        )
        return Finding(measures, best.elapsed_s, thumbnail(picture, PLANT_PICTURE_PX))

    def _far(self, slope: float, distance_m: float | None = None) -> float | None:
        """A slope as metres on the bed."""
        distance_m = distance_m or self._travel.row_distance_m
        return None if distance_m is None else float(slope * distance_m)

    def _stretch(self, views: list[View[_Stretch]]) -> Finding:
        best, stretch = views[0], views[0].seen
        length_m = self._far(stretch.length, stretch.distance_m)
        measures = CoverMeasures(
            subject="stretch",
            position_m=self._position_m(best, self._far(best.slope_xy[0], stretch.distance_m)),
            length_m=length_m and round(length_m, 3),
            cover_percent=round(100 * stretch.cover, 1),
            note="" if length_m else "neither depth nor odometry gives a scale",
        )
        return Finding(measures, best.elapsed_s, thumbnail(stretch.picture, STRETCH_PICTURE_PX))
