"""Ripeness from the colour of a fruit's skin."""

import numpy as np
from numpy.typing import NDArray

from edge.fruit.model import Kind

_GRID = np.mgrid[-3:4, -3:4].reshape(2, -1).T / 3
SPOTS = 0.27 * _GRID[np.hypot(*_GRID.T) < 1.1]  # from a box's centre, in its sizes: well inside the fruit
LEAF_SHARE = 0.85  # the colour is read at this quantile, since leaves and the calyx only ever make it greener
DARK_LEVELS = 16  # keeps the noise of a black shadow from counting as colour
STAGES = ((0.7, "ripe"), (0.3, "turning"), (0.0, "green"))  # from this ripeness on


def inner_pixels(picture: NDArray, boxes_xyxy: NDArray) -> NDArray:
    """[boxes, spots, ...] of the picture's values."""
    low, high = boxes_xyxy[:, None, :2], boxes_xyxy[:, None, 2:]
    xy = ((low + high) / 2 + SPOTS * (high - low)).astype(np.intp)
    return picture[xy[..., 1].clip(0, picture.shape[0] - 1), xy[..., 0].clip(0, picture.shape[1] - 1)]


def redness(bgr: NDArray[np.uint8], boxes_xyxy: NDArray) -> NDArray[np.float32]:
    """(R - G) / (R + G) of each box, which shade does not change: -0.1 is green, 0 yellow and 0.6 red."""
    pixels = inner_pixels(bgr, boxes_xyxy).astype(np.float32)
    green, red = pixels[..., 1], pixels[..., 2]
    return np.sort((red - green) / (red + green + DARK_LEVELS), axis=1)[:, int(LEAF_SHARE * len(SPOTS))]


def ripeness(kind: Kind, colour: float, grey: bool = False) -> tuple[float | None, str]:
    """From 0 for green to 1 for fully ripe, and its word. A grey picture tells neither."""
    if kind.redness is None or grey:
        return None, ""
    green, ripe = kind.redness
    share = round(min(max((colour - green) / (ripe - green), 0.0), 1.0), 2)
    return share, next(word for least, word in STAGES if share >= least)
