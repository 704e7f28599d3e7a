"""Separates the pale net from the skin, and measures the islands of skin that it encloses."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.net.outline import Floats

FIRST_WINDOW_SHARE = 1 / 8  # of the picture, before the cells' size is known
WINDOW_CELLS = 2.0  # light hardly changes across this
FAINT_THREAD = 0.18  # of the way from skin to net: a thread this pale still parts two islands
OPENING_CELLS = 0.8  # wider than the knots where threads meet
EDGE = 0.5
CREST_HALVINGS = 4  # blur dims a thread, so the net's own level shows only where threads meet
MIN_CORE_CELLS = 0.04  # of a cell's area: a smaller dark spot is noise on an island's flank
CRUMB = 0.1  # of the median island: anything smaller is part of the net


@dataclass(frozen=True)
class Islands:
    labels: NDArray[np.int32]  # 0 on the net and off the rind
    areas_px: NDArray[np.float64]  # this and the next three are by label; 0 for a label that is not in use
    centres_xy: NDArray[np.float64]
    cut: NDArray[np.bool_]  # by the edge of the rind that is seen
    middle_px: NDArray[np.intp]  # how much of each lies in the middle
    cell_px: float  # the usual way from one thread to the next


def _mean_of(grey: NDArray, where: NDArray[np.bool_], window_px: float) -> Floats:
    """Near each pixel, the mean of the pixels in `where`. It is smooth, so it is worked out on a coarse grid."""
    step = max(1, int(window_px / 12))
    weights = where[::step, ::step].astype(np.float32)
    sums, counts = (
        cv2.GaussianBlur(part, (0, 0), window_px / step / 3) for part in (grey[::step, ::step] * weights, weights)
    )
    usual = sums.sum() / max(counts.sum(), 1e-3)
    return np.asarray(cv2.resize((sums + 1e-3 * usual) / (counts + 1e-3), grey.shape[::-1]), np.float32)


def _paleness(grey: NDArray, rind: NDArray[np.bool_], smoothing_cells: float) -> tuple[Floats, float]:
    """0 on skin and 1 on the net's crest, whatever the light; and the cells' size."""
    pale = cv2.GaussianBlur(grey, (0, 0), 1.2) > _mean_of(grey, rind, min(grey.shape) * FIRST_WINDOW_SHARE)
    crossings = np.count_nonzero((pale[:, 1:] != pale[:, :-1]) & rind[:, 1:])
    window_px = WINDOW_CELLS * (cell_px := 2 * np.count_nonzero(rind) / max(int(crossings), 1))
    window_px, grey = min(window_px, *grey.shape), cv2.GaussianBlur(grey, (0, 0), smoothing_cells * cell_px)
    # An opening wipes out what is narrower than a cell and leaves the skin, with its shading and its dark ribs.
    square = np.ones((int(OPENING_CELLS * window_px / WINDOW_CELLS) | 1,) * 2, np.uint8)
    bare = cv2.blur(cv2.morphologyEx(grey, cv2.MORPH_OPEN, square), (len(square) // 2 | 1,) * 2)
    grey = grey / np.maximum(bare, 1)
    net = middle = _mean_of(grey, rind, window_px)
    skin = _mean_of(grey, rind & (grey < _mean_of(grey, rind & (grey < middle), window_px)), window_px)
    for _ in range(CREST_HALVINGS):
        net = _mean_of(grey, rind & (grey > net), window_px)
    return (grey - skin) / np.maximum(net - skin, 0.005), cell_px


def find_islands(grey: Floats, rind: NDArray[np.bool_], middle: NDArray[np.bool_], smoothing_cells: float) -> Islands:
    """The islands in `middle` say what size is usual."""
    paleness, cell_px = _paleness(grey, rind, smoothing_cells)
    # An island is one dark core, and reaches halfway up the threads around it.
    skin = (paleness < EDGE) & rind
    _, spots, about, _ = cv2.connectedComponentsWithStats(
        (skin & (paleness < FAINT_THREAD)).view(np.uint8), None, None, None, 4
    )
    large = np.r_[False, about[1:, cv2.CC_STAT_AREA] > MIN_CORE_CELLS * cell_px**2][spots]
    count, pieces = cv2.connectedComponents(skin.view(np.uint8), connectivity=4)
    cores = (large | (skin & (np.bincount(pieces[large], minlength=count) == 0)[pieces])).view(np.uint8)
    count, core_labels = cv2.connectedComponents(cores, connectivity=4)
    _, nearest = cv2.distanceTransformWithLabels(1 - cores, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    rows, columns = np.nonzero(skin)
    owners = np.r_[0, core_labels[cores > 0]].take(nearest[rows, columns], mode="clip")
    areas = np.bincount(owners, minlength=count).astype(float)
    centres = np.c_[np.bincount(owners, columns, count), np.bincount(owners, rows, count)] / areas.clip(1)[:, None]
    areas[0] = 0
    usual = areas[middle[tuple(centres.astype(int).T[::-1])] & (areas > MIN_CORE_CELLS * cell_px**2)]
    areas[areas < CRUMB * (np.median(usual) if len(usual) else cell_px**2)] = 0
    labels = np.zeros(grey.shape, np.int32)
    labels[rows, columns] = owners * (areas > 0)[owners]
    labels[:, 1:][(labels[:, 1:] != labels[:, :-1]) & (labels[:, :-1] > 0)] = 0  # a faint thread is net, too
    labels[1:][(labels[1:] != labels[:-1]) & (labels[:-1] > 0)] = 0
    rim = rind & ~cv2.erode(rind.view(np.uint8), np.ones((3, 3)), borderValue=(0,)).view(bool)
    on_rim, in_middle = (np.bincount(labels[part], minlength=count) for part in (rim, middle))
    return Islands(labels, areas, centres, on_rim > 0, in_middle * (areas > 0), cell_px)
