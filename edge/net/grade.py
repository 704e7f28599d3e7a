"""Grades one melon: netted or smooth, and the net's density and uniformity."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.net.islands import Islands, find_islands
from edge.net.outline import Floats, Outline, like_rind, rind_hue, shrunk, to_lab

NETTED, SMOOTH = "netted", "smooth"
MEASURED_RADIUS = 0.7  # of the outline: an island counts if its centre lies within, where the rind slants by under 45°
SEEN_RADIUS = 0.92  # such an island may reach this far
JUDGED_PX, COLOUR_PX = 240, 80  # the fruit's width when its texture is judged, and its colour
WORKING_PX = 480, 900  # its width when islands are measured: twice its own, within these limits
THREAD_BAND_PX = 0.8, 3.0  # at JUDGED_PX: blurs that keep a thread, and that wipe it out
MIN_NET_CONTRAST = 0.012  # the most that mottling and a sensor's noise give a generated smooth rind
MIN_MEASURED_CONTRAST = 0.02  # a fainter net shows, but its threads cannot be followed
SECTORS, MAX_UNEVEN = 8, 2.5  # a net covers the fruit; what is this much livelier in one part is a stem or a leaf
DIM_LEVEL = 125  # a darker rind needs this one's variation in levels, or a sensor's noise would pass for net
LEAF_HUE_DEG = 133  # what is smooth and greener than this is a leaf
MIN_FRUIT_PX = 60
MIN_CELL_PX = 9.0  # in a finer net the lens blurs threads together
SMOOTHING_CELLS, NOISE_CELLS = (0.015, 0.04), 0.0016  # a fainter net needs more smoothing against noise
MIN_ISLANDS = 10
MIN_ALL_RIND = 0.95  # a picture without an outline is all rind if this much of it has one hue
MAX_LIGHT_SPREAD = 0.2  # ... and, if it is smooth, its light is this even


@dataclass(frozen=True)
class Grade:
    """Areas are in the picture's own pixels."""

    grade: str
    contrast: float
    note: str = ""
    net_percent: float | None = None
    areas_px: NDArray[np.float64] | None = None  # of the islands that count
    radii: NDArray[np.float64] | None = None  # each one's way from the fruit's centre, as a share of the outline's
    counted: NDArray[np.uint8] | None = None  # 255 on them, in a picture of `window`
    window: tuple[slice, slice] = (slice(None), slice(None))


@dataclass(frozen=True)
class _Patch:
    """The rind at some zoom."""

    grey: Floats
    seen: NDArray[np.bool_]
    measured: NDArray[np.bool_]
    outline: Outline | None


def _within(outline: Outline | None, radius: float, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    if outline is None:
        return np.ones(shape[:2], bool)
    corners = (outline.points(radius) * 16).round().astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(shape[:2], np.uint8), corners, (1,), shift=4).view(bool)


def _bare_rind(bgr: NDArray[np.uint8], outline: Outline | None, width_px: float) -> NDArray[np.uint8]:
    """A small mask without fingers, leaves and labels, nor the pixels next to them."""
    zoom = COLOUR_PX / width_px
    lab = to_lab(cv2.GaussianBlur(shrunk(bgr, zoom), (0, 0), 1.5))
    usual = np.median(lab[_within(outline and outline.scaled(zoom), MEASURED_RADIUS, lab.shape)], axis=0)
    foreign = cv2.morphologyEx((~like_rind(lab, usual)).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
    return np.asarray(255 - cv2.dilate(foreign, np.ones((5, 5))) * 255, np.uint8)


def _patch(grey: NDArray, bare: NDArray[np.uint8], outline: Outline | None, zoom: float) -> _Patch:
    plane, outline = shrunk(grey, zoom).astype(np.float32), outline and outline.scaled(zoom)
    seen = (cv2.resize(bare, plane.shape[::-1]) > 127) & _within(outline, SEEN_RADIUS, plane.shape)
    return _Patch(plane, seen, seen & _within(outline, MEASURED_RADIUS, plane.shape), outline)


def _contrast(patch: _Patch) -> float:
    """How much lightness varies at a thread's scale, in the liveliest quarter: a scar or a highlight is less."""
    fine, coarse = (cv2.GaussianBlur(patch.grey, (0, 0), sigma)[patch.measured] for sigma in THREAD_BAND_PX)
    if not len(fine):
        return 0.0
    changes, (rows, columns) = np.abs(fine - coarse) / max(np.median(coarse), DIM_LEVEL), np.nonzero(patch.measured)
    sectors = np.floor(np.arctan2(rows - rows.mean(), columns - columns.mean()) * SECTORS / (2 * np.pi))
    calm = np.percentile([np.percentile(changes[sectors == sector], 75) for sector in np.unique(sectors)], 25)
    overall = np.percentile(changes, 75)
    return float(calm if overall > MAX_UNEVEN * calm else overall)


def grade_whole_picture(bgr: NDArray[np.uint8]) -> Grade | None:
    """For a picture taken so close, or cut so, that it shows no outline. None unless it is all rind."""
    lab = to_lab(cv2.resize(bgr, (6, 6), interpolation=cv2.INTER_AREA))
    if like_rind(lab, np.median(lab, axis=(0, 1))).mean() < MIN_ALL_RIND or not (grade := grade_melon(bgr, None)):
        return None
    if grade.grade == SMOOTH:
        even = lab[..., 0].std() < MAX_LIGHT_SPREAD * lab[..., 0].mean()
        note = "it shows no outline, so all of it is taken for rind"
        return replace(grade, note=note) if even and rind_hue(lab) else None
    # Grass, leaves and soil have one hue and a fine texture too, but no closed net of like cells.
    closed = grade.areas_px is not None and not grade.note and grade.areas_px.std() < 1.2 * grade.areas_px.mean()
    return grade if closed else None


def _chosen(islands: Islands, patch: _Patch) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """The islands that count, and how far out each lies."""
    radii = np.zeros(len(islands.areas_px))
    if outline := patch.outline:
        radii = np.hypot(*np.linalg.solve(outline.axes, (islands.centres_xy - outline.centre_xy).T))
    central = (islands.areas_px > 0) & (radii < MEASURED_RADIUS)
    whole = central & ~islands.cut
    # A cut island is left out, unless what is seen of it is already far the largest: then the net is open there.
    open_net = islands.cut & (islands.middle_px > 2 * islands.areas_px[whole].max(initial=0))
    return whole | open_net, radii.clip(0, MEASURED_RADIUS)


def grade_melon(bgr: NDArray[np.uint8], outline: Outline | None) -> Grade | None:
    """Without an outline, the whole picture is rind. None for what is too small to judge, or a leaf."""
    width_px = 2 * outline.radius_px if outline else np.sqrt(bgr.size / 3)
    if min(width_px, *bgr.shape[:2]) < MIN_FRUIT_PX:
        return None
    window = Grade.window
    if outline:
        left, top, width, height = cv2.boundingRect(outline.points(SEEN_RADIUS).clip(0).astype(np.int32))
        window, outline = np.s_[top : top + height, left : left + width], outline.scaled(1, -np.array([left, top]))
    bare, grey = _bare_rind(bgr[window], outline, width_px), cv2.cvtColor(bgr[window], cv2.COLOR_BGR2GRAY)
    if (contrast := _contrast(_patch(grey, bare, outline, JUDGED_PX / width_px))) < MIN_NET_CONTRAST:
        hue = rind_hue(to_lab(cv2.resize(bgr[window], (8, 8), interpolation=cv2.INTER_AREA)[2:6, 2:6]))
        if hue and np.degrees(hue) > LEAF_HUE_DEG:
            return None
        return Grade(SMOOTH, contrast, "a smooth rind has no islands", 0.0)
    if contrast < MIN_MEASURED_CONTRAST:
        return Grade(NETTED, contrast, "the net is too faint to measure; take a sharper picture")

    zoom = float(np.clip(2 * width_px, *WORKING_PX)) / width_px
    patch = _patch(grey, bare, outline, zoom)
    islands = find_islands(
        patch.grey, patch.seen, patch.measured, float(np.clip(NOISE_CELLS / contrast, *SMOOTHING_CELLS))
    )
    chosen, radii = _chosen(islands, patch)
    if islands.cell_px / zoom < MIN_CELL_PX:
        return Grade(NETTED, contrast, "the net is too fine for this picture; take one from nearer")
    net_percent = 100 * float(np.mean(islands.labels[patch.measured] == 0))
    if chosen.sum() < MIN_ISLANDS:
        return Grade(NETTED, contrast, f"the net encloses fewer than {MIN_ISLANDS} islands", net_percent)
    note = "the net is open in places, so its largest island is larger still" if islands.cut[chosen].any() else ""
    areas_px = np.where(islands.cut, islands.middle_px, islands.areas_px)[chosen] * grey.size / patch.grey.size
    counted = (chosen * np.uint8(255))[islands.labels] * (patch.measured | ~islands.cut[islands.labels])
    return Grade(NETTED, contrast, note, net_percent, areas_px, radii[chosen], counted, window)
