"""Peaks and ridges of the generator's heat maps, to a fraction of a cell. Coordinates are the picture's pixels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.inference import contract

SIGNED = (np.arange(256) - 128) / 128  # what each byte of a map stands for
PROBABILITY = 1 / (1 + np.exp(-contract.LOGIT_GAIN * SIGNED))
MAX_GAP_ROWS = 24  # a stem may hide behind a leaf for about 100 px
SIDESTEP_PX, SIDESTEP_PX_A_ROW = 7.0, 1.3  # how far from its course it may go on, and how much more after a gap

Ridges = dict[int, list[tuple[float, float]]]  # for each row of cells, the x and height of its crests


def to_pixels(cells: NDArray[np.number]) -> NDArray[np.float64]:
    return np.asarray((cells + 0.5) * contract.MAP_STRIDE - 0.5, np.float64)


def _byte(probability: float) -> int:
    return int(np.searchsorted(PROBABILITY, probability))


def peaks(heat: NDArray[np.uint8], least: float, reach: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The places and heights of the cells that top all others within `reach` cells, highest first."""
    tops = cv2.dilate(heat, np.ones((2 * reach + 1,) * 2, np.uint8))
    rows, columns = np.divmod(np.flatnonzero((heat == tops) & (heat >= _byte(least))), heat.shape[1])
    kept: list[tuple[int, int]] = []
    for at in np.argsort(~heat[rows, columns], kind="stable").tolist():
        if all(max(abs(rows[at] - row), abs(columns[at] - column)) > reach for row, column in kept):  # a flat top
            kept.append((rows[at], columns[at]))
    rows, columns = np.array(kept, int).reshape(-1, 2).T
    steps = np.arange(-reach, reach + 1)
    ys = (rows[:, None, None] + steps[:, None]).clip(0, heat.shape[0] - 1)
    xs = (columns[:, None, None] + steps).clip(0, heat.shape[1] - 1)
    heights = PROBABILITY[heat[rows, columns]]
    weights = (PROBABILITY[heat[ys, xs]] - heights[:, None, None] / 2).clip(0)
    centres = np.stack([(weights * axis).sum((1, 2)) for axis in (xs, ys)], 1) / weights.sum((1, 2))[:, None]
    return to_pixels(centres), heights


def ridges(heat: NDArray[np.uint8], least: float) -> Ridges:
    left, middle, right = heat[:, :-2], heat[:, 1:-1], heat[:, 2:]
    crests = np.divmod(np.flatnonzero((middle >= _byte(least)) & (middle >= left) & (middle > right)), middle.shape[1])
    before, top, after = (side[crests].astype(float) for side in (left, middle, right))
    xs = to_pixels(crests[1] + 1 + (after - before) / (2 * (2 * top - before - after)))  # a parabola's vertex
    found: Ridges = {}
    for row, x, height in zip(crests[0].tolist(), xs.tolist(), PROBABILITY[middle[crests]].tolist(), strict=True):
        found.setdefault(row, []).append((x, height))
    return found


def follow_down(crests: Ridges, start_xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows of (cell row, x, height) along the ridge that runs down from a point, across short gaps."""
    x, slope = float(start_xy[0]), 0.0
    last = row = int(start_xy[1] / contract.MAP_STRIDE + 0.5)
    path = []
    while (row := row + 1) - last <= MAX_GAP_ROWS:
        gap = row - last
        course, reach = x + slope * gap, SIDESTEP_PX + SIDESTEP_PX_A_ROW * gap
        near = [
            (height - abs(at - course) / (3 * reach), at, height)
            for at, height in crests.get(row, ())
            if abs(at - course) < reach
        ]
        if near:
            _, at, height = max(near)
            slope += 0.15 * ((at - x) / gap - slope)
            x, last = at, row
            path.append((row, x, height))
    return np.array(path).reshape(-1, 3)
