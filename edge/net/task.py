"""The net in a pass: melons come by close up, one at a time, and each is graded once from its best view."""

import cv2
import numpy as np

from edge.config import Config
from edge.measure.lens import Lens
from edge.measure.travel import Travel
from edge.net.grade import SMOOTH, grade_melon
from edge.net.measures import describe, distance_m
from edge.net.outline import Outline, find_melon
from edge.net.overlay import draw_overlay
from edge.sources.frame import Frame
from edge.tasks.interface import Finding, Sight
from edge.tasks.net import NetMeasures
from edge.tasks.passing import Explorer, Passing, View, thumbnail

PICTURE_PX = 320
STEP_FIELDS = 0.04  # between the frames that are examined
MELON_SPEEDS = 0.7, 4.0  # the sweep may be that of a backdrop far behind
DIAMETERS_M = 0.06, 0.27  # anything else is no melon
MIN_VIEWS = 2  # leaves make a chance ellipse in one view, and seldom in the next

Seen = tuple[Frame, Outline]


def _usual(views: list[View[Seen]]) -> View[Seen]:
    """Of the most central views, the one whose outline is neither the largest nor the smallest."""
    return sorted(views, key=lambda view: view.radius)[len(views) // 2]


def _triangulated_m(views: list[View[Seen]]) -> float | None:
    """The fruit's distance, from how far it moved in the picture while the robot drove."""
    first, *_, last = sorted(views, key=lambda view: view.slope_xy[0])
    if first.pose.x_m is None or last.pose.x_m is None or last.slope_xy[0] - first.slope_xy[0] < first.radius / 4:
        return None
    return abs(first.pose.x_m - last.pose.x_m) / float(last.slope_xy[0] - first.slope_xy[0])


class NetTask:
    def __init__(self, config: Config) -> None:
        """It has no model to load."""

    def begin(self, lens: Lens, travel: Travel) -> "MelonFollower":
        return MelonFollower(lens, travel)

    def close(self) -> None:
        """Nor any to close."""


class MelonFollower:
    def __init__(self, lens: Lens, travel: Travel) -> None:
        self._lens, self._travel, self._found = lens, travel, 0
        self._explorer, self._melons, self._left_out = (
            Explorer(lens, STEP_FIELDS),
            Passing[Seen](lens, travel, MELON_SPEEDS),
            0,
        )

    def feed(self, sight: Sight) -> list[Finding]:
        self._melons.follow_odometry()
        return self._examine(self._explorer.pick(sight))

    def finish(self) -> list[Finding]:
        return self._examine(self._explorer.last()) + self._graded(self._melons.finish())

    def notes(self) -> list[str]:
        none = ["No melon was found; it must be over a third of the picture high."] * (not self._found)
        return none + [
            f"Round things left out, as seen only once, or not shown to be of a melon's size: {self._left_out}."
        ] * bool(self._left_out)

    def _examine(self, sight: Sight | None) -> list[Finding]:
        if sight is None:
            return []
        views, lens = [], self._lens
        if outline := find_melon(sight.frame.bgr):
            slope_xy, radius = (
                (outline.centre_xy - lens.centre_xy) / lens.focal_xy,
                outline.radius_px / lens.focal_xy[0],
            )
            views.append(
                View((sight.frame, outline), slope_xy, radius, (abs(slope_xy[0]),), sight.pose, sight.elapsed_s)
            )
        return self._graded(self._melons.add(views, sight.pose.sweep))

    def _graded(self, melons: list[list[View[Seen]]]) -> list[Finding]:
        findings = [finding for views in melons if len(views) >= MIN_VIEWS and (finding := self._finding(views))]
        self._found += len(findings)
        self._left_out += len(melons) - len(findings)
        return findings

    def _finding(self, views: list[View[Seen]]) -> Finding | None:
        view, position_m = _usual(views), None
        frame, outline = view.seen
        centre_m = distance_m(frame, outline, self._lens)
        away_m = centre_m or _triangulated_m(views)
        if away_m and not DIAMETERS_M[0] < 2 * view.radius * away_m < DIAMETERS_M[1]:
            return None
        if (grade := grade_melon(frame.bgr, outline)) is None:
            return None
        if not away_m and grade.grade == SMOOTH:
            return None  # with neither a net nor a size, nothing tells it from a leaf
        if away_m and view.pose.x_m is not None:
            position_m = self._travel.position_m(view.pose.x_m + float(view.slope_xy[0]) * away_m)
        columns = describe(grade, outline, self._lens, centre_m)
        columns["note"] += "; nothing measured its place" * (position_m is None)
        columns["note"] = columns["note"].removeprefix("; ")
        measures = NetMeasures(position_m=position_m and round(position_m, 3), **columns)
        left, top, width, height = cv2.boundingRect(outline.points(1.1).clip(0).astype(np.int32))
        picture = draw_overlay(frame.bgr, outline, grade)[top : top + height, left : left + width]
        return Finding(measures, view.elapsed_s, thumbnail(picture, PICTURE_PX))
