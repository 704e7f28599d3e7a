"""The flat ground around the plants, from the depth picture. It gives the camera's tilt, too."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.measure.lens import Floats, Lens

SAMPLED_ROWS = 60
NEAR_PLANTS_CELLS = 8  # an eighth of the picture's height: the bench, and not the floor beside it
MIN_SAMPLES, MAX_SAMPLES, TRIALS = 40, 600, 96
ON_GROUND_SHARE = 0.35  # at least this much of what is around the plants is one plane
SPREAD_PER_RESIDUAL = 2.2  # a normal spread, for the residual at that share
SPREAD_PER_MEDIAN = 1.48
MIN_NOISE_M = 0.001
MAX_NOISE_SHARE = 0.03  # of the distance; anything rougher is no plane
MAX_TILT_DEG = 45.0


@dataclass(frozen=True)
class Ground:
    down: Floats  # a unit vector in the camera's axes
    below_m: float  # from the camera, along `down`
    noise_m: float  # of the depth, with the ground's own roughness

    @property
    def tilt_deg(self) -> float:
        return float(np.degrees(np.arccos(self.down[2])))

    @cached_property
    def axes(self) -> Floats:
        """Rows: to the right, down the picture, and up."""
        right = np.eye(3)[0] - self.down * self.down[0]
        right /= np.linalg.norm(right)
        return np.array([right, np.cross(self.down, right), -self.down])

    def places(self, lens: Lens, xy: NDArray, depth_m: NDArray) -> Floats:
        """For pixels [n, 2]: metres to the right of the spot below the camera, down the picture, and up."""
        rays = (xy - lens.centre_xy) / lens.focal_xy @ self.axes[:, :2].T + self.axes[:, 2]
        return rays * depth_m[:, None] + np.array([0, 0, self.below_m])


def find_ground(mask: NDArray[np.uint8], depth_m: NDArray[np.float32], lens: Lens) -> Ground | None:
    """None if plants or holes hide it, or if it is not seen from above."""
    step = max(1, min(mask.shape) // SAMPLED_ROWS)
    plants, depths = np.ascontiguousarray(mask[::step, ::step]), depth_m[::step, ::step]
    apart = cv2.distanceTransform(255 - plants, cv2.DIST_L2, 3)
    rows, columns = np.nonzero((apart > 1.5) & (depths > 0) & ((apart < NEAR_PLANTS_CELLS) | ~plants.any()))
    if len(rows) < MIN_SAMPLES:
        return None
    rays = np.c_[(np.c_[columns, rows] * step - lens.centre_xy) / lens.focal_xy, np.ones(len(rows))]
    nearness = 1 / depths[rows, columns].astype(float)  # on a plane, this is linear in the ray
    rng = np.random.default_rng(0)
    triples, judges = rng.integers(len(rays), size=(TRIALS, 3)), rng.permutation(len(rays))[:MAX_SAMPLES]
    planes = (np.linalg.pinv(rays[triples]) @ nearness[triples, None])[..., 0]
    misses, rank = np.abs(planes @ rays[judges].T - nearness[judges]), int(ON_GROUND_SHARE * len(judges))
    residuals = np.partition(misses, rank)[:, rank]
    plane, spread = planes[residuals.argmin()], residuals.min() * SPREAD_PER_RESIDUAL
    for _ in range(3):
        on_it = np.abs(rays @ plane - nearness) <= 2.5 * spread + 1e-6
        plane = np.linalg.lstsq(rays[on_it], nearness[on_it], rcond=None)[0]
        spread = SPREAD_PER_MEDIAN * np.median(np.abs(rays[on_it] @ plane - nearness[on_it]))
    below_m = float(1 / np.linalg.norm(plane))
    ground = Ground(plane * below_m, below_m, max(float(spread * below_m / nearness[on_it].mean()), MIN_NOISE_M))
    return ground if ground.tilt_deg < MAX_TILT_DEG and ground.noise_m < MAX_NOISE_SHARE * below_m else None
