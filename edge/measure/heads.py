"""Finds the heads in one picture's organ maps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Head:
    """The top of one plant of the nearest row, in pixels of one picture."""

    tip_xy: NDArray[np.float64]  # [2]
    stem_xy: NDArray[np.float64]  # [n, 2], from the tip down, a point about every 4 px
    stem_width_px: NDArray[np.float64]  # [n], at right angles to the stem; NaN under a leaf, clip or joint
    flowers_xy: NDArray[np.float64]  # [m, 2], the open flowers
    trusses_xy: NDArray[np.float64]  # [m, 2], where each flower's truss joins the stem
    confidence: float
