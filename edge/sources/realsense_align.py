"""Moves a RealSense depth picture into the colour camera's view, at a fraction of the cost of the SDK's `align`.

The SDK projects both corners of every depth pixel. Here the turn and the lenses, which never change, are one
lookup table; only the sideways parallax depends on depth. And only the part that the colour camera sees is
worked on, at about the depth sensor's own resolution.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.sources.frame import Intrinsics

NEAREST_M = 0.15  # a D435 sees nothing closer, which bounds the parallax


@dataclass(frozen=True)
class View:
    """One sensor's picture."""

    width: int
    height: int
    intrinsics: Intrinsics
    distortion: tuple[float, ...] = (0, 0, 0, 0, 0)  # Brown and Conrady's k1, k2, p1, p2, k3

    @property
    def matrix(self) -> NDArray[np.float64]:
        lens = self.intrinsics
        return np.array([[lens.fx, 0, lens.ppx], [0, lens.fy, lens.ppy], [0, 0, 1]])


class Aligner:
    """For sensors that sit side by side, as in every D400: a point p of the depth camera is at rotation @ p + shift."""

    def __init__(self, depth: View, colour: View, rotation: NDArray, shift_m: NDArray, depth_scale_m: float) -> None:
        self._size = (colour.width, colour.height)
        cell_px = max(1, round(colour.intrinsics.fx / depth.intrinsics.fx))
        columns, rows = -(-colour.width // cell_px), -(-colour.height // cell_px)
        cell = np.array([colour.width / columns, colour.height / rows])

        distance_m = np.maximum(np.arange(65536) * depth_scale_m, NEAREST_M)
        focal = np.array([colour.intrinsics.fx, colour.intrinsics.fy]) / cell
        parallax = np.rint(np.outer(1 / distance_m, focal * shift_m[:2])).astype(np.intp)  # in cells, by depth value
        before, after = np.maximum(parallax.max(0), 0), np.maximum(-parallax.min(0), 0)

        # The grid is the colour picture as if everything were infinitely far, widened by what parallax moves in.
        xs, ys = np.arange(-before[0], columns + after[0]), np.arange(-before[1], rows + after[1])
        pixels = (np.stack(np.meshgrid(xs, ys), -1) + 0.5) * cell - 0.5
        flat = cv2.undistortPoints(pixels.reshape(-1, 1, 2), colour.matrix, np.array(colour.distortion, float))
        rays = np.dstack([flat.reshape(pixels.shape), np.ones(pixels.shape[:2])]) @ rotation
        source = (rays / rays[..., 2:]) @ depth.matrix.T
        self._source = np.rint(source[..., :2]).clip(-1, 32767).astype(np.int16)
        self._gain = (1 / rays[..., 2]).astype(np.float32)  # from the depth camera's z to the colour camera's

        margin = before + after
        self._canvas_shape = (len(ys) + margin[1], len(xs) + margin[0])
        stride = self._canvas_shape[1]
        self._places = ((ys[:, None] + margin[1]) * stride + xs + margin[0]).ravel()
        self._moves = parallax[:, 1] * stride + parallax[:, 0]
        self._window = np.s_[margin[1] : margin[1] + rows, margin[0] : margin[0] + columns]

    def __call__(self, depth: NDArray[np.uint16]) -> NDArray[np.uint16]:
        """Depth at the colour picture's size, in the same unit. Where two surfaces meet, the nearer hides the other."""
        turned = cv2.remap(depth, self._source, None, cv2.INTER_NEAREST)  # type: ignore[call-overload]
        values = cv2.multiply(turned, self._gain, dtype=cv2.CV_16U).ravel()
        places = self._moves.take(values)
        places += self._places
        # One less, 0 (no return) wraps round to the farthest value, so that it loses to any surface.
        canvas = np.full(self._canvas_shape, 65535, np.uint16)
        np.minimum.at(canvas.ravel(), places, values - np.uint16(1))
        seen = canvas[self._window] + np.uint16(1)
        return np.asarray(cv2.resize(seen, self._size, interpolation=cv2.INTER_NEAREST), np.uint16)
