"""Combines a plant's sightings into its measurements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median_low

import numpy as np

from edge.config import Config
from edge.measure.flowering import count_open, flowering_height_mm, own_flowers
from edge.measure.lens import Floats, Lens
from edge.measure.sighting import Sighting
from edge.measure.stem_depth import StemDepth, choose_depth
from edge.measure.tracker import Followed

SHARP_SHARE = 0.6  # of the plant's sharpest views; softer ones would widen the stem
TIP_AGREES_M = 0.02
DIAMETER_REACHES_MM = (15, 30, 60)  # the stretch is widened until it steps past the clip or joint
LEAF_BOX_M = (0.25, 0.1, 0.25)  # leaf area is taken this far to each side of the tip, above it and below it
LEAF_GRID = 48
MIN_LEAF_BOX_SEEN = 0.85
# The parts of a diameter's error, fitted on rendered drives.
WIDTH_ERROR_PX, WIDTH_ERROR = 0.12, 0.018  # shared by all views, so never averaged out
LONE_VIEW_ERROR_PX = 0.6
HIDDEN_ERROR = 0.035  # of the diameter, when a joint, clip or leaf covers the very spot
TAPER_MM_PER_MM = 0.01
GOOD_DIAMETER_MM = 0.5
UNMEASURED_CONFIDENCE = 0.2


@dataclass
class Measured:
    """One plant. Lengths along the stem count from the tip."""

    tip_row: float
    depth: StemDepth | None = None
    tip_x_m: float | None = None
    tip_y_m: float | None = None  # below the camera
    diameter_mm: float | None = None
    diameter_at_mm: float | None = None
    flowering_height_mm: float | None = None
    open_flowers: int | None = None
    leaf_area_cm2: float | None = None
    confidence: float = 0.0
    notes: list[str] = field(default_factory=list)

    def along_mm(self, view: Sighting) -> Floats:
        """Each stem point's distance from the tip, in space. A view whose tip is hidden or wrong is still placed."""
        assert self.depth is not None and self.tip_y_m is not None
        z_m = self.depth.at(view.rows)
        points = np.column_stack([view.stem * z_m[:, None], z_m])
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
        below_tip = points[0, 1] - self.tip_y_m
        if below_tip < -TIP_AGREES_M:
            return 1000 * (along - np.interp(self.tip_row, view.rows, along))
        return 1000 * (along + below_tip)


def measure(plant: Followed, lens: Lens, config: Config, depth_agrees: bool | None, mistimed_m: float) -> Measured:
    """`depth_agrees` tells whether the sensor's and the odometry's metres were the same over the pass."""
    views = [view for _, view in sorted(plant.track.views.items())]
    good = [view for view in views if not view.quality.fault]
    result = Measured(median_low(view.stem[0, 1] for view in good or views))
    depth, why_not = choose_depth(views, result.tip_row, lens, config, depth_agrees, mistimed_m)
    result.depth, result.notes = depth, [] if depth else [f"no scale: {why_not}"]
    sureness = math.sqrt(min(1, plant.presence / 0.6))
    result.confidence = UNMEASURED_CONFIDENCE * sureness
    flowers = own_flowers(good) if good else {}
    result.open_flowers = count_open(flowers) if good else None
    if good and result.open_flowers is None:
        result.notes.append("no open flower seen")
    if depth is None:
        return result

    z_m = float(depth.at(result.tip_row))
    result.tip_y_m = result.tip_row * z_m
    agreeing = [view for view in views if abs(view.stem[0, 1] - result.tip_row) * z_m <= TIP_AGREES_M]
    places = [view.pose.x_m + view.stem[0, 0] * z_m for view in agreeing if view.pose.x_m is not None]
    result.tip_x_m = float(np.median(places)) if places else None
    if not good:
        result.notes.append(f"not measured: {views[len(views) // 2].quality.fault} in every frame")
        return result

    along = {view: result.along_mm(view) for view in good}
    sharpest = np.quantile([view.quality.sharpness for view in good], 0.8)
    sharp = {view: mm for view, mm in along.items() if view.quality.sharpness >= SHARP_SHARE * sharpest}
    error_mm = _diameter(result, depth, sharp, config.measure.diameter_below_tip_mm, lens)
    if error_mm:
        tip_sureness = math.sqrt(min(1, len(agreeing) / len(views) / 0.6))
        result.confidence = sureness * tip_sureness * math.erf(GOOD_DIAMETER_MM / error_mm / math.sqrt(2))
    if result.open_flowers:
        result.flowering_height_mm = flowering_height_mm(flowers, along)
        if result.flowering_height_mm is None:
            result.notes.append("the flowering truss's joint was not seen")
    _leaf_area(result, plant, [view for view in good if view in agreeing], z_m, lens)
    return result


def _diameter(
    result: Measured, depth: StemDepth, along: dict[Sighting, Floats], wanted_mm: float, lens: Lens
) -> float | None:
    """Sets the diameter, and returns its standard error in millimetres."""
    for reach_mm in DIAMETER_REACHES_MM:
        found = []
        for view, mm in along.items():
            clear = (np.abs(mm - wanted_mm) <= reach_mm) & np.isfinite(view.thickness)
            if clear.sum() >= 2:
                found.append((np.median(1000 * view.thickness[clear] * depth.at(view.rows[clear])), mm[clear].mean()))
        if len(found) >= max(min(2, len(along)), len(along) / 4):
            break
    if not found:
        result.notes.append(f"stem hidden {wanted_mm:g} mm below the tip")
        return None
    diameters = np.sort([diameter for diameter, _ in found])
    quarter = (len(found) + 1) // 4
    result.diameter_mm = round(float(diameters[quarter : len(found) - quarter].mean()), 2)
    result.diameter_at_mm = float(np.median([at for _, at in found]))
    if abs(result.diameter_at_mm - wanted_mm) > DIAMETER_REACHES_MM[0]:
        result.notes.append(f"diameter taken {result.diameter_at_mm:.0f} mm below the tip, where the stem is clear")
    hidden = np.mean([np.interp(wanted_mm, mm, np.isnan(view.thickness)) for view, mm in along.items()])
    pixel_mm = 1000 * depth.middle_m / lens.focal_xy[0]
    scatter_mm = 1.5 * np.median(np.abs(diameters - result.diameter_mm))
    return math.hypot(
        WIDTH_ERROR_PX * pixel_mm,
        WIDTH_ERROR * result.diameter_mm,
        HIDDEN_ERROR * result.diameter_mm * hidden,
        LONE_VIEW_ERROR_PX * pixel_mm / len(found),
        scatter_mm / math.sqrt(len(found)),
        depth.error * result.diameter_mm,
        TAPER_MM_PER_MM * (result.diameter_at_mm - wanted_mm),
    )


def _leaf_area(result: Measured, plant: Followed, views: list[Sighting], z_m: float, lens: Lens) -> None:
    """The mask's area in a fixed box round the tip, up to halfway to each neighbour, in the most central views."""
    side, above, below = LEAF_BOX_M
    steps = (np.arange(LEAF_GRID) + 0.5) / LEAF_GRID
    box = np.stack(np.meshgrid((2 * steps - 1) * side, steps * (above + below) - above), axis=-1).reshape(-1, 2)
    shares = []
    for view in sorted(views, key=lambda v: abs(v.stem[0, 0]))[:5]:
        slopes = view.stem[0] + box / z_m
        place = (lens.pixels(slopes) + 0.5) / lens.size_wh
        seen = ((place >= 0) & (place < 1)).all(axis=1)
        if seen.mean() >= MIN_LEAF_BOX_SEEN:
            left, right = own_slopes(view, plant.track.neighbours[view])
            x, y = (place[seen & (slopes[:, 0] > left) & (slopes[:, 0] < right)] * view.near.shape[::-1]).astype(int).T
            shares.append(np.count_nonzero(view.near[y, x]) / len(box))
    if any(shares):
        result.leaf_area_cm2 = float(np.median(shares)) * 2 * side * (above + below) * 1e4 or None
    if result.leaf_area_cm2 is None:
        result.notes.append("leaf area: the head was never whole in view")


def own_slopes(view: Sighting, neighbours: Sequence[float]) -> tuple[float, float]:
    """The first slopes between which the mask is this plant's."""
    tip = view.stem[0, 0]
    left = max((other for other in neighbours if other < tip), default=-math.inf)
    right = min((other for other in neighbours if other > tip), default=math.inf)
    return (tip + left) / 2, (tip + right) / 2
