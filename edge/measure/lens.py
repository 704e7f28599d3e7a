"""Between a picture's pixels and the row's own axes.

The level frame has x along the row (towards the picture's right), y down and z straight at the plants.
A *slope* is (x/z, y/z). Driving changes a point's first slope by -travel/z and leaves its second alone.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.config.scan import MountSettings
from edge.sources.frame import Frame

Floats = NDArray[np.float64]

NOMINAL_FOV_DEG = 69.0  # a D435's longer side; with an unknown lens it sets tolerances, never a scale


@dataclass(frozen=True)
class Lens:
    """A pinhole camera with the mount's tilt and roll."""

    size_wh: tuple[int, int]
    focal_xy: Floats
    centre_xy: Floats
    to_level: Floats  # [3, 3], from the camera's axes
    known: bool  # False when the focal length is only nominal

    @classmethod
    def of(cls, frame: Frame, mount: MountSettings) -> "Lens":
        height, width = frame.bgr.shape[:2]
        if given := frame.intrinsics:
            focal, centre = (given.fx, given.fy), (given.ppx, given.ppy)
        else:
            across, angle = (width, mount.fov_deg) if mount.fov_deg else (max(width, height), NOMINAL_FOV_DEG)
            length = across / 2 / math.tan(math.radians(angle) / 2)
            focal, centre = (length, length), ((width - 1) / 2, (height - 1) / 2)
        tilt, roll = np.radians([mount.tilt_deg, mount.roll_deg])
        tilting = [[1, 0, 0], [0, np.cos(tilt), -np.sin(tilt)], [0, np.sin(tilt), np.cos(tilt)]]
        rolling = [[np.cos(roll), -np.sin(roll), 0], [np.sin(roll), np.cos(roll), 0], [0, 0, 1]]
        turn = np.array(tilting) @ np.array(rolling)
        return cls((width, height), np.array(focal), np.array(centre), turn, bool(given or mount.fov_deg))

    @property
    def field(self) -> float:
        """The picture's width, as a slope."""
        return float(self.size_wh[0] / self.focal_xy[0])

    def level(self, xy: Floats) -> tuple[Floats, Floats]:
        """The slopes [n, 2] of pixels [n, 2], and for each the level z of a point 1 m deep in the camera's own axes."""
        rays = (xy - self.centre_xy) / self.focal_xy @ self.to_level[:, :2].T + self.to_level[:, 2]
        return rays[:, :2] / rays[:, 2:], rays[:, 2]

    def pixels(self, slopes: Floats) -> Floats:
        """The inverse of `level`."""
        rays = slopes @ self.to_level[:2] + self.to_level[2]
        return rays[:, :2] / rays[:, 2:] * self.focal_xy + self.centre_xy

    def cylinder_angles(self, axis_xy: Floats, width_px: Floats) -> Floats:
        """A stem's diameter for each metre of depth in the camera's axes, at each point of its line.

        Away from the centre a pinhole stretches a cylinder, by 22 % at a D435's edge. The stretch depends only on
        how far the stem's line passes from the centre, not on how the stem leans.
        """
        points = (axis_xy - self.centre_xy) / self.focal_xy
        index = np.arange(len(points))
        along = points[np.minimum(index + 4, len(points) - 1)] - points[np.maximum(index - 4, 0)]
        across = along[:, ::-1] * (1, -1) / np.maximum(np.hypot(*along.T), 1e-9)[:, None]
        return width_px / self.focal_xy[0] / np.hypot(1, (across * points).sum(axis=1))
