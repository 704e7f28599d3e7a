"""Finds the line at which a new frame takes over from the mosaic: round the near plants, and never through a stem."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.mosaic.sketch import Sketch, halve

WINDOW = (0.12, 0.66)  # of the frame's width, from its trailing edge: room to find a gap between two plants
NEAR_COST, STEM_COST = 1.5, 255  # a mismatch on a near plant counts this much more; a stem outweighs any mismatch
CROSSING_COST = 12  # for cutting a near leaf, even where it matches
STEM_CLEARANCE = 0.06  # of the frame's width
BEND_COST = 1.5
BLANK = 3  # the channel that marks where nothing has been laid


def outline(sketch: Sketch, stems_xy: Sequence[NDArray[np.float64]], gain: float) -> NDArray[np.uint8]:
    """What a seam needs to know of a frame, at half a sketch's size: grey, near, stems, and BLANK."""
    grey = cv2.convertScaleAbs(halve(sketch.grey), alpha=gain)
    stems = np.zeros_like(grey)
    lines = [(stem[::4] / (2 * sketch.shrink)).astype(np.int32) for stem in stems_xy if len(stem)]
    cv2.polylines(stems, lines, False, (STEM_COST,), max(1, round(STEM_CLEARANCE * grey.shape[1])))
    return cv2.merge([grey, halve(sketch.near), stems, np.zeros_like(grey)])  # type: ignore[return-value]


def shifted(laid: NDArray[np.uint8], dx: float, dy: float) -> NDArray[np.uint8]:
    """The outline of the mosaic's front, as a frame that lies (dx, dy) from it sees it."""
    move = np.array([[1, 0, -round(dx)], [0, 1, -round(dy)]], np.float64)
    return cv2.warpAffine(laid, move, laid.shape[1::-1], flags=cv2.INTER_NEAREST, borderValue=(0, 0, 0, 255))  # type: ignore[return-value]


def find_seam(old: NDArray[np.uint8], new: NDArray[np.uint8], overlap: int) -> NDArray[np.int64]:
    """A column for each row, for a frame that extends the mosaic to the right and shares `overlap` columns with it."""
    height, width = new.shape[:2]
    right = min(round(WINDOW[1] * width), overlap - 2)
    left = min(round(WINDOW[0] * width), right // 2)
    if right - left < 2:
        return np.zeros(height, np.int64)
    old, new = old[:, left:right], new[:, left:right]
    either, differ = cv2.split(cv2.max(old, new)), cv2.split(cv2.absdiff(old, new))
    near = either[1].astype(np.float32) / 255
    cost = differ[0] * (1 + NEAR_COST * near) + CROSSING_COST * near + differ[1] * np.float32(0.2) + either[2]
    cost[either[BLANK] > 0] = 0
    cost = cv2.blur(cost, (3, 3))

    # The cheapest path from top to bottom that moves at most two columns a row.
    totals = np.empty_like(cost)
    totals[0], reach = cost[0], np.ones((1, 5), np.uint8)
    for row in range(1, height):
        above = totals[row - 1 : row]
        totals[row] = cost[row] + np.minimum(above, cv2.erode(above, reach) + np.float32(BEND_COST))
    seam = np.empty(height, np.int64)
    column = seam[-1] = int(totals[-1].argmin())
    for row in range(height - 2, -1, -1):
        start = max(column - 2, 0)
        best = start + int(totals[row, start : column + 3].argmin())
        column = seam[row] = best if totals[row, best] + BEND_COST < totals[row, column] else column
    return seam + left
