"""The simulated camera: where it points, and what its two sensors do to a perfect picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.training.simulator.blades import clouds
from edge.training.simulator.mesh import Floats

FOCAL_BASELINE_PX_M = 32.0  # a D435's stereo pair
NEAREST_RETURN_M = 0.28


@dataclass(frozen=True)
class Camera:
    size_wh: tuple[int, int]
    focal_px: float
    eye: Floats
    tilt: float = 0.0  # radians; up, to the right and clockwise are positive
    pan: float = 0.0
    roll: float = 0.0

    @property
    def axes(self) -> Floats:
        """Rows: the image's right, its down, and the line of sight."""
        turn = np.eye(3)
        for axis in ((0, 0, -self.pan), (self.tilt, 0, 0), (0, self.roll, 0)):
            turn = turn @ cv2.Rodrigues(np.array(axis, float))[0]
        return np.array([turn[:, 0], -turn[:, 2], turn[:, 1]])

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """Pixel coordinates and depth."""
        seen = (points - self.eye) @ self.axes.T
        depth_m = np.maximum(seen[..., 2], 0.01)
        return seen[..., :2] / depth_m[..., None] * self.focal_px + (np.array(self.size_wh) - 1) / 2, depth_m


def photograph(
    bgr: NDArray[np.uint8], rng: np.random.Generator, glare: float, smear_px: int, noise: float
) -> NDArray[np.uint8]:
    """Glare around the sky, a soft lens, motion blur along the row, and sensor noise."""
    size_wh = bgr.shape[1::-1]
    picture = cv2.GaussianBlur(bgr, (5, 5), 0.7)
    if glare:
        bright = cv2.subtract(
            cv2.resize(bgr, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA), (190, 190, 190, 0)
        )  # type: ignore[call-overload]
        halo = cv2.addWeighted(cv2.GaussianBlur(bright, (0, 0), 1), 0.5, cv2.GaussianBlur(bright, (0, 0), 14), 0.5, 0)
        picture = cv2.addWeighted(picture, 1, cv2.resize(halo, size_wh), glare, 0)
    if smear_px > 1:
        picture = cv2.blur(picture, (smear_px | 1, 1))  # odd, so that the picture stays on its truth
    grain = rng.standard_normal((*bgr.shape[:2], 1), np.float32) * noise + 0.5
    return np.asarray((picture + grain).clip(0, 255), np.uint8)


def sense_depth(depth_m: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.uint16]:
    """Millimetres as a stereo camera gives them: fat edges, shadows, drop-outs, and noise that grows with range."""
    size_wh = (depth_m.shape[1], depth_m.shape[0])
    exact = np.where(depth_m > 0, FOCAL_BASELINE_PX_M / np.maximum(depth_m, 0.01), 0).astype(np.float32)
    disparity = cv2.medianBlur(cv2.dilate(exact, np.ones((3, 3))), 5)
    shadowed = np.roll(cv2.dilate(disparity, np.ones((1, 9))), -4, axis=1) - disparity > 8
    in_range = (disparity > 4) & (disparity < FOCAL_BASELINE_PX_M / NEAREST_RETURN_M)
    valid = in_range & ~shadowed & (clouds(rng, size_wh[0] // 24, size_wh) < 1.3)
    noisy = np.maximum(disparity + 0.15 * clouds(rng, size_wh[0] // 8, size_wh), 1)
    return np.where(valid, 1000 * FOCAL_BASELINE_PX_M / noisy, 0).round().astype(np.uint16)
