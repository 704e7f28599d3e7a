"""Finds how far the near plants moved between two frames. The rows behind move less, and must not be followed."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.mosaic.sketch import Sketch

Bytes = NDArray[np.uint8]
Points = NDArray[np.float32]
Pairs = tuple[Points, Points]

WINDOW_PX = 11  # all lengths here are in sketch pixels
CELL_PX = 16  # one corner from each cell, so that they spread over all the plants
MAX_CORNERS = 80
MIN_CORNERS = 16
MIN_CORNER_STRENGTH = 1.0  # in grey levels a pixel, squared; noise on a plain wall stays under it
MIN_LIKENESS = 0.7  # correlation of two windows that show the same thing
MIN_MATCHES = 8
SURE_SHARE = 0.45  # with this share of the corners in view matched, no search is needed
# Unrelated leaves look alike by chance, but not in a window twice as wide, and not all on the same row.
WIDE_LIKENESS, MIN_WIDE_MATCHES, SAME_ROW_PX = 0.6, 5, 0.55
MAX_NEAR_SHIFT, MAX_FAR_SHIFT = 0.5, 0.25  # of the width; posts and wires repeat, so a longer match proves nothing
SEARCHED_CORNERS = 40
EQUALLY_ALIKE = 0.15  # of a window's own variance
SEARCH_RISE = 0.05  # of the height: a hand-held camera's jolt
PARALLAX = 0.45  # near leaves move within this share of each other's shift
SLACK_PX = 1.5  # disagreement allowed between any two matches
TURN_SLACK = 0.03  # and vertically, this share of the shift more


@dataclass(frozen=True)
class Match:
    """The same points in two frames, in the frames' own pixels."""

    from_xy: NDArray[np.float64]
    to_xy: NDArray[np.float64]
    near: bool  # they lie on the near plants; False when the mask held too little, and the whole picture was used
    exposure: float  # how much brighter the second frame is


class Reference:
    """A frame that later ones are registered on."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch

    def match(self, sketch: Sketch, prior_px: float) -> Match | None:
        """`prior_px` is the expected shift to the right. A wrong prior costs time, not accuracy."""
        prior_px /= sketch.shrink
        near, pairs = True, _match(self.sketch.near_texture, sketch.near_texture, self._near_corners, prior_px)
        if pairs is None or abs(_shift_px(pairs)) > MAX_NEAR_SHIFT * sketch.grey.shape[1]:
            texture = self.sketch.texture
            near, pairs = False, _match(texture, sketch.texture, _corners(texture, None), prior_px)
            if pairs is None or abs(_shift_px(pairs)) > MAX_FAR_SHIFT * texture.shape[1]:
                return None
        exposure = (_windows(sketch.light, pairs[1], 1) + 1) / (_windows(self.sketch.light, pairs[0], 1) + 1)
        return Match(sketch.full_xy(pairs[0]), sketch.full_xy(pairs[1]), near, middle(exposure.ravel()))

    def shift_behind(self, sketch: Sketch) -> float | None:
        """How far all but the near plants moved to the right."""
        texture = self.sketch.texture
        pairs = _match(texture, sketch.texture, _corners(texture, ~self.sketch.near), 0)
        return pairs and _shift_px(pairs) * sketch.shrink

    @cached_property
    def _near_corners(self) -> Points:
        return _corners(self.sketch.near_texture, cv2.erode(self.sketch.near, np.ones((3, 3), np.uint8)))


def _corners(picture: Bytes, where: NDArray | None) -> Points:
    """The strongest corner of each cell, strongest first."""
    # OpenCV's unit is twice the slope of 0..1 values.
    strength: NDArray = cv2.cornerMinEigenVal(picture, 5) * (255 / 2) ** 2
    if where is not None:
        strength = cv2.bitwise_and(strength, strength, mask=where)
    edge = WINDOW_PX // 2
    rows, columns = ((side - 2 * edge) // CELL_PX for side in strength.shape)
    inner = strength[edge : edge + rows * CELL_PX, edge : edge + columns * CELL_PX]
    cells = inner.reshape(rows, CELL_PX, columns, CELL_PX).swapaxes(1, 2).reshape(rows * columns, -1)
    at = cells.argmax(axis=1)
    best = cells[np.arange(len(cells)), at]
    chosen = np.argsort(-best)[:MAX_CORNERS]
    chosen = chosen[best[chosen] > MIN_CORNER_STRENGTH]
    (row, column), (y, x) = np.divmod(chosen, columns), np.divmod(at[chosen], CELL_PX)
    return np.column_stack([column * CELL_PX + x + edge, row * CELL_PX + y + edge]).astype(np.float32)


def _match(before: Bytes, after: Bytes, corners: Points, prior_px: float) -> Pairs | None:
    """Follows the corners from the prior, and searches for them only when that fails."""
    if len(corners) < MIN_CORNERS:
        return None

    def in_view(shift_px: float) -> Points:
        return corners[np.abs(corners[:, 0] + shift_px - after.shape[1] / 2) < (after.shape[1] - WINDOW_PX) / 2]

    def share(pairs: Pairs) -> float:
        if len(pairs[0]) < MIN_MATCHES:
            return 0
        return len(pairs[0]) / max(len(in_view(_shift_px(pairs))), 2 * MIN_CORNERS)

    visible = in_view(prior_px)
    pairs = _follow(before, after, visible, visible + np.array([prior_px, 0]), levels=2)
    if share(pairs) >= SURE_SHARE:
        return pairs
    some = corners[:SEARCHED_CORNERS]
    searched = _follow(before, after, some, _search(before, after, some, prior_px), levels=0)
    if len(searched[0]) >= MIN_MATCHES // 2:
        # Neighbours lie at like depths, so each corner starts from the shift of the nearest that was found.
        nearest = np.abs(corners[:, None] - searched[0]).sum(axis=2).argmin(axis=1)
        followed = _follow(before, after, corners, corners + (searched[1] - searched[0])[nearest], levels=1)
        pairs = max(pairs, searched, followed, key=lambda found: len(found[0]))
    return pairs if share(pairs) >= SURE_SHARE or _beyond_chance(before, after, pairs) else None


def middle(values: NDArray) -> float:
    """The median of a few dozen values, in a fifth of NumPy's time."""
    return median(values.tolist())


def _shift_px(pairs: Pairs) -> float:
    return middle(pairs[1][:, 0] - pairs[0][:, 0])


def _beyond_chance(before: Bytes, after: Bytes, pairs: Pairs) -> bool:
    if len(pairs[0]) < MIN_MATCHES:
        return False
    rises = pairs[1][:, 1] - pairs[0][:, 1]
    wide = _likeness(before, after, pairs, 2 * WINDOW_PX - 1) > WIDE_LIKENESS
    return bool(wide.sum() >= MIN_WIDE_MATCHES or middle(np.abs(rises - middle(rises))) < SAME_ROW_PX)


def _search(before: Bytes, after: Bytes, corners: Points, prior_px: float) -> Points:
    """Each corner's best likeness anywhere along its row of the other frame."""
    half, rise = WINDOW_PX // 2, round(SEARCH_RISE * len(after))
    found = []
    for x, y in corners.astype(int):
        window, top = before[y - half : y + half + 1, x - half : x + half + 1], max(y - half - rise, 0)
        misses = cv2.matchTemplate(after[top : y + half + rise + 1], window, cv2.TM_SQDIFF)
        # Planting holes and pots repeat exactly, so of places that look about equally alike the nearest wins.
        alike = misses <= misses.min() + EQUALLY_ALIKE * window.size * window.var()
        if alike.any(axis=0).sum() > 1:
            column = min(np.flatnonzero(alike.any(axis=0)), key=lambda at: abs(at + half - x - prior_px))
            misses[:, : max(column - half, 0)] = misses[:, column + half + 1 :] = np.inf
        best_x, best_y = cv2.minMaxLoc(misses)[2]
        found.append((best_x + half, top + best_y + half))
    return np.array(found, np.float32)


def _follow(before: Bytes, after: Bytes, corners: Points, guesses: NDArray, levels: int) -> Pairs:
    """Refines the guesses, and keeps those that look alike and agree on one sideways move."""
    if len(corners) == 0:
        return corners, corners
    moved, followed, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        corners,
        guesses.astype(np.float32),
        winSize=(WINDOW_PX, WINDOW_PX),
        maxLevel=levels,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    moved = np.asarray(moved, np.float32)
    alike = followed.ravel().astype(bool) & (_likeness(before, after, (corners, moved), WINDOW_PX) > MIN_LIKENESS)
    corners, moved = corners[alike], moved[alike]
    agreed = _largest_agreement(moved - corners)
    return corners[agreed], moved[agreed]


def _likeness(before: Bytes, after: Bytes, pairs: Pairs, size: int) -> NDArray[np.float32]:
    """The correlation of each pair's windows."""
    first, second = _windows(before, pairs[0], size), _windows(after, pairs[1], size)
    first, second = first - first.mean(axis=1, keepdims=True), second - second.mean(axis=1, keepdims=True)
    return (first * second).sum(axis=1) / np.sqrt((first * first).sum(axis=1) * (second * second).sum(axis=1) + 1)


def _windows(picture: Bytes, centres: Points, size: int) -> NDArray[np.float32]:
    """The window around each point, one a row."""
    y, x = (np.indices((size, size), np.float32) - size // 2).reshape(2, 1, -1)
    return cv2.remap(picture, centres[:, :1] + x, centres[:, 1:] + y, cv2.INTER_LINEAR).astype(np.float32)


def _largest_agreement(shifts: Points) -> NDArray[np.bool_]:
    """The largest set of shifts that one move of the camera explains."""
    if len(shifts) == 0:
        return np.zeros(0, bool)
    dx, dy = shifts[:, :1], shifts[:, 1:]
    size = np.abs(dx)
    agree = (np.abs(dx - dx.T) <= SLACK_PX + PARALLAX * size) & (np.abs(dy - dy.T) <= SLACK_PX + TURN_SLACK * size)
    return agree[agree.sum(axis=1).argmax()]
