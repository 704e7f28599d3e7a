"""The value that every source gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Intrinsics:
    """The colour camera's pinhole model, in pixels of the upright image."""

    fx: float
    fy: float
    ppx: float
    ppy: float

    def scaled(self, across: float, down: float) -> "Intrinsics":
        """For a resized picture. Coordinates count from the first pixel's centre."""
        ppx, ppy = (self.ppx + 0.5) * across - 0.5, (self.ppy + 0.5) * down - 0.5
        return Intrinsics(self.fx * across, self.fy * down, ppx, ppy)


@dataclass(frozen=True)
class Frame:
    """One upright colour picture and whatever else is known about that instant."""

    name: str
    bgr: NDArray[np.uint8]
    time_s: float | None = None  # on the source's own steady clock
    depth: NDArray[np.uint16] | None = None  # the sensor's, aligned to colour; 0 = no return
    depth_scale_m: float = 0.001
    intrinsics: Intrinsics | None = None
    odometry_m: float | None = None
