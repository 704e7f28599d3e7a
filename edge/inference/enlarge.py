"""The generator knows plants at the size that 720 rows give them, so it is shown a smaller frame enlarged."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.inference.contract import DEPTH_STRIDE
from edge.inference.tiles import steps

KNOWN_ROWS = 720
MAX_ENLARGEMENT = 1.5  # takes in a camera's 480 rows; a still smaller picture is more likely a crop


def enlarge_small(bgr: NDArray[np.uint8]) -> NDArray[Any]:
    """The very same array, if it is large enough."""
    height, width = bgr.shape[:2]
    scale = min(KNOWN_ROWS / height, MAX_ENLARGEMENT)
    if scale <= 1:
        return bgr
    return cv2.resize(bgr, (round(width * scale), round(height * scale)), interpolation=cv2.INTER_CUBIC)


def depth_for(depth: NDArray[np.uint8], frame_hw: tuple[int, ...]) -> NDArray[Any]:
    """Generated depth at the size that goes with the frame itself."""
    rows, columns = (steps(side, DEPTH_STRIDE) for side in frame_hw[:2])
    return depth if depth.shape == (rows, columns) else cv2.resize(depth, (columns, rows))
