"""Each plant's height, diameter, projected leaf area and volume, from its mask and the depth picture."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.config.cover import CoverSettings
from edge.cover.ground import Ground, find_ground
from edge.cover.split import WORKING_PX, split_patch
from edge.measure.lens import Floats, Lens
from edge.sources.frame import Frame

SIZES = HEIGHT, DIAMETER, AREA, VOLUME = "height_mm", "diameter_mm", "leaf_area_cm2", "volume_cm3"
MIN_PLANT_PX = 8  # across; a sensor's depth is no finer
SAMPLES_ACROSS = 64  # a larger plant is sampled, so that its cost does not grow with the picture
RING_PX = 4, 12  # around a plant, past the sensor's fat edge: what it stands on
MIN_RING_SAMPLES, MIN_LEVEL_SHARE = 20, 0.12
MIN_RETURNS = 0.6
MAX_CONTACT = 0.25  # of the outline; with more, a neighbour hides too much of it
SHARED_SHARE = 0.13  # of its width: this near a neighbour, a high leaf may be the neighbour's
MAX_ELONGATION, ROUND_FROM_M = 1.6, 0.12  # a rosette larger than a seedling is round
MAX_SUNK_M = 0.15  # what lies deeper is on the floor beside the bench
MIN_HEIGHT_NOISES = 3
RAISED_SHARE, RAISED_M = 0.5, 0.06  # a lettuce's lowest leaves lie below this share of its height, or below this
MAX_BLIND_TILT_DEG = 15  # up to here, a wrong guess at the lens changes a height by under 3 %
NO_GROUND = "no flat ground is seen around the plants from above"


@dataclass(frozen=True)
class Plant:
    outline_xy: NDArray[np.int32]
    centre_xy: tuple[float, float]
    cut_left_or_right: bool
    place_m: tuple[float, float] | None = None  # from the spot below the camera: to the right, and down the picture
    sizes: dict[str, float] = field(default_factory=dict)  # those of SIZES that could be measured
    note: str = ""  # why the others could not


@dataclass(frozen=True)
class Bed:
    """What one picture shows."""

    plants: list[Plant]  # from left to right
    ground: Ground | None
    note: str = ""  # why it lists no plants
    grey: bool = False  # then its mask means nothing


@dataclass(frozen=True)
class _View:
    mask: NDArray[np.uint8]
    depth_m: NDArray[np.float32]
    lens: Lens
    ground: Ground
    settings: CoverSettings

    def places(self, xy: NDArray) -> Floats:
        return self.ground.places(self.lens, xy, self.depth_m[xy[:, 1], xy[:, 0]])


def _pixels(mask: NDArray, step: int = 1) -> NDArray[np.intp]:
    return np.argwhere(mask[::step, ::step])[:, ::-1] * step


def _filled(depth_m: NDArray, trusted: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Every other pixel takes the depth of the nearest trusted one."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~trusted).view(np.uint8), cv2.DIST_L2, 3, None, None, cv2.DIST_LABEL_PIXEL
    )
    return depth_m[trusted][np.asarray(nearest, np.int32) - 1]


def _stand_m(view: _View, own: NDArray[np.uint8], window: tuple[slice, slice], corner: NDArray, step: int) -> float:
    """The height of what the plant stands on: the highest level that makes up a fair part of a ring around it."""
    apart = cv2.distanceTransform(255 - view.mask[window], cv2.DIST_L2, 3)
    near = cv2.dilate(own, np.ones((2 * RING_PX[1] + 1,) * 2, np.uint8)) > 0
    ring = _pixels(near & (apart > RING_PX[0]) & (view.depth_m[window] > 0), step)
    if len(ring) < MIN_RING_SAMPLES:
        return 0.0
    heights = np.sort(view.places(ring + corner)[:, 2])
    count, within_m = int(len(heights) * MIN_LEVEL_SHARE), 3 * view.ground.noise_m
    levels = heights[np.flatnonzero(heights[count:] - heights[:-count] < within_m) + count // 2]
    return float(np.median(heights[np.abs(heights - levels[-1]) <= within_m])) if len(levels) else 0.0


def _pixel_areas_m2(view: _View, places: Floats) -> Floats:
    """Of a level surface at each place."""
    depth_m = (places - (0, 0, view.ground.below_m)) @ view.ground.axes[:, 2]
    return depth_m**3 / view.lens.focal_xy.prod() / (view.ground.below_m - places[:, 2])


def _span_and_area(view: _View, rim: Floats, rim_xy: NDArray, pixels: float) -> tuple[float, float]:
    """The widest span and the area, as seen from straight above."""
    pixel_m2, rim_mm = float(_pixel_areas_m2(view, rim).mean()), (rim[:, :2] * 1000).astype(np.float32)
    hull_m = cv2.convexHull(rim_mm)[:, 0] / 1000
    span_m = np.linalg.norm(hull_m[:, None] - hull_m, axis=2).max() + pixel_m2**0.5  # the rim is of pixels' centres
    # Seen from aside, the rim's own places miss the far flank, and the pixels laid level take in the near one twice.
    enclosed_m2 = cv2.contourArea(rim_mm) / 1e6 * pixels / max(cv2.contourArea(rim_xy), pixels / 2)
    return float(span_m), (enclosed_m2 + pixels * pixel_m2) / 2


def _measure(view: _View, own: NDArray[np.uint8], window: tuple[slice, slice]) -> Plant | None:
    """`own` is the plant's mask within `window`. None for one that is too small to list, or not on the bed."""
    corner, settings = np.array([window[1].start, window[0].start]), view.settings
    local: NDArray = max(cv2.findContours(own, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)[:, 0]
    own = own & np.asarray(cv2.fillPoly(np.zeros_like(own), [local], 255), np.uint8)
    outline, moments = (local + corner).astype(np.int32), cv2.moments(own, True)
    centre = moments["m10"] / moments["m00"] + corner[0], moments["m01"] / moments["m00"] + corner[1]
    cut_xy = (outline.min(axis=0) == 0) | (outline.max(axis=0) == np.array(view.lens.size_wh) - 1)
    depth_m, step = view.depth_m[window], max(1, int(np.ptp(local, axis=0).max()) // SAMPLES_ACROSS)
    returns = (own > 0) & (depth_m > 0)
    trusted = returns & (cv2.erode(view.mask[window], np.ones((3, 3))) > 0)  # the rim's depth may be the ground's
    if returns.sum() < MIN_RETURNS * moments["m00"] or not trusted.any():
        return Plant(outline, centre, bool(cut_xy[0]), note="the depth sensor has too few returns on it")
    depth_m = np.asarray(cv2.medianBlur(_filled(depth_m, trusted), 3), np.float32)
    samples = _pixels(own, step)
    rim, surface = (view.ground.places(view.lens, xy + corner, depth_m[xy[:, 1], xy[:, 0]]) for xy in (local, samples))
    if not len(surface):
        return None
    span_m, area_m2 = _span_and_area(view, rim, local, moments["m00"])
    if span_m * 1000 < settings.min_diameter_mm or surface[:, 2].max() < -MAX_SUNK_M:
        return None
    stand_m = _stand_m(view, own, window, corner, step)
    others, sides = cv2.dilate(view.mask[window] & ~own, np.ones((3, 3))), cv2.minAreaRect(local)[1]
    contact, heights_m = (others[local[:, 1], local[:, 0]] > 0).mean(), surface[:, 2] - stand_m
    if contact:
        apart = cv2.distanceTransform(~np.bitwise_and(others, own), cv2.DIST_L2, 3)[samples[:, 1], samples[:, 0]]
        heights_m = heights_m[apart >= min(SHARED_SHARE * max(sides), np.median(apart))]
    lowest_m, top_m = np.percentile(heights_m, (1, 99.9))
    if (pot_m := (settings.pot_height_mm or 0) / 1000) and lowest_m > pot_m * 0.8 and stand_m < pot_m / 2:
        stand_m, top_m = stand_m + pot_m, top_m - pot_m
    volume_m3 = float(step**2 * _pixel_areas_m2(view, surface) @ (surface[:, 2] - stand_m).clip(0))
    sizes = {HEIGHT: top_m * 1e3, DIAMETER: span_m * 1e3, AREA: area_m2 * 1e4, VOLUME: volume_m3 * 1e6}

    outlined = DIAMETER, AREA, VOLUME
    faults = [
        (cut_xy.any(), SIZES, "cut by the picture's edge"),
        (span_m > ROUND_FROM_M and max(sides) > MAX_ELONGATION * min(sides), SIZES, "not one round plant"),
        (contact > MAX_CONTACT, outlined, "it overlaps its neighbours"),
        (
            not view.lens.known,
            outlined if view.ground.tilt_deg < MAX_BLIND_TILT_DEG else SIZES,
            "there is no camera.json, and mount.fov_deg is not set",
        ),
        (top_m < MIN_HEIGHT_NOISES * view.ground.noise_m, (HEIGHT, VOLUME), "too low for the depth's noise"),
        (
            settings.pot_height_mm is None and lowest_m > max(RAISED_SHARE * top_m, RAISED_M),
            (HEIGHT, VOLUME),
            "what it stands on is hidden; set cover.pot_height_mm",
        ),
    ]
    notes = []
    for applies, spoilt, note in faults:
        if applies and sizes.keys() & spoilt:
            sizes = {name: size for name, size in sizes.items() if name not in spoilt}
            notes.append(note)
    x_m, y_m = (rim[:, :2].min(axis=0) + rim[:, :2].max(axis=0)) / 2
    sizes = {name: round(float(size), 1) for name, size in sizes.items()}
    return Plant(outline, centre, bool(cut_xy[0]), (x_m, y_m) if view.lens.known else None, sizes, "; ".join(notes))


def _parts(labels: NDArray, least_px: float) -> Iterator[tuple[NDArray[np.uint8], int, int]]:
    """Each number's mask within its box, and the box's left and top."""
    for number in range(1, int(labels.max()) + 1):
        own = (labels == number).view(np.uint8) * np.uint8(255)
        left, top, width, height = cv2.boundingRect(own)
        if max(width, height) >= least_px:
            yield own[top : top + height, left : left + width], left, top


def _fill_hearts(view: _View, patch: NDArray[np.uint8], corner: NDArray) -> None:
    """A pale heart may leave a hole in the mask. Unlike a gap between plants, it does not go down to the ground."""
    outlines, nesting = cv2.findContours(patch, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline in (outline for outline, links in zip(outlines, nesting[0], strict=True) if links[3] >= 0):
        left, top, width, height = cv2.boundingRect(outline)
        hole = _pixels(patch[top : top + height, left : left + width] == 0) + corner + (left, top)
        hole = hole[view.depth_m[hole[:, 1], hole[:, 0]] > 0]
        if not len(hole) or np.percentile(view.places(hole)[:, 2], 10) > MIN_HEIGHT_NOISES * view.ground.noise_m:
            cv2.fillPoly(patch, [outline], 255)


def _plants(view: _View) -> Iterator[Plant | None]:
    px_per_m = view.lens.focal_xy.mean() / view.ground.below_m
    least_px = max(MIN_PLANT_PX, view.settings.min_diameter_mm / 1000 * px_per_m * 0.7)
    shrink, (rows, columns) = max(1, min(view.mask.shape) // WORKING_PX), view.mask.shape
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(view.mask)
    for number in np.flatnonzero(boxes[1:, 2:4].max(axis=1) >= least_px) + 1:
        left, top, width, height = boxes[number, :4]
        patch = (labels[top : top + height, left : left + width] == number).view(np.uint8) * np.uint8(255)
        _fill_hearts(view, patch, np.array([left, top]))
        for own, x, y in _parts(split_patch(patch, shrink, least_px / 2), least_px):
            start = np.array([top + y, left + x])
            before = np.minimum(RING_PX[1], start)
            after = np.minimum(RING_PX[1], np.array([rows, columns]) - start - own.shape)
            (y0, x0), (y1, x1) = start - before, start + own.shape + after
            yield _measure(view, np.pad(own, np.c_[before, after]), np.s_[y0:y1, x0:x1])


def survey(frame: Frame, mask: NDArray[np.uint8], lens: Lens, settings: CoverSettings) -> Bed:
    if frame.depth is None:
        return Bed([], None, "there is no depth picture")
    depth_m = frame.depth * np.float32(frame.depth_scale_m)
    if (ground := find_ground(mask, depth_m, lens)) is None:
        return Bed([], None, NO_GROUND)
    plants = filter(None, _plants(_View(mask, depth_m, lens, ground, settings)))
    return Bed(sorted(plants, key=lambda plant: plant.centre_xy), ground)
