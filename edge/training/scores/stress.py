"""Harder versions of a labelled frame. Each takes and returns its colour and truth."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.training.labelled import PLANT

Pair = tuple[NDArray[Any], NDArray[Any]]
EDGE_MARGIN_PX = 130
DUSK_GAIN_BGR, DUSK_NOISE = (0.3, 0.33, 0.4), 4.0


def _edge(bgr: NDArray[np.uint8], truth: NDArray[np.uint8]) -> Pair:
    """Cut so that the middle of the plant is near the closer side edge."""
    middle = int(np.median(np.nonzero(truth == PLANT)[1])) if (truth == PLANT).any() else 0
    left_side = middle < bgr.shape[1] / 2
    kept = slice(max(0, middle - EDGE_MARGIN_PX), None) if left_side else slice(middle + EDGE_MARGIN_PX)
    return np.ascontiguousarray(bgr[:, kept]), truth[:, kept]


def _dusk(bgr: NDArray[np.uint8], truth: NDArray[np.uint8]) -> Pair:
    dim = bgr * np.array(DUSK_GAIN_BGR) + np.random.default_rng(0).normal(0, DUSK_NOISE, bgr.shape)
    return dim.round().clip(0, 255).astype(np.uint8), truth


STRESSES: dict[str, Callable[[NDArray[np.uint8], NDArray[np.uint8]], Pair]] = {
    "edge": _edge,
    "dusk": _dusk,
    "blur": lambda bgr, truth: (cv2.blur(bgr, (7, 1)), truth),
    "848x480": lambda bgr, truth: (
        cv2.resize(bgr, (848, 480), interpolation=cv2.INTER_AREA),
        cv2.resize(truth, (848, 480), interpolation=cv2.INTER_NEAREST_EXACT),
    ),
}
