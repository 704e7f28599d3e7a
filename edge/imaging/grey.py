"""Tells a grey picture, of which nothing that rests on colour can be said."""

import numpy as np
from numpy.typing import NDArray

GREY_LEVELS = 2  # what JPEG's rounding leaves between a grey pixel's channels


def is_grey(bgr: NDArray[np.uint8]) -> bool:
    """A few pixels settle it for nearly every colour picture."""
    return all(np.ptp(bgr[::step, ::step], axis=2).max() <= GREY_LEVELS for step in (32, 4))
