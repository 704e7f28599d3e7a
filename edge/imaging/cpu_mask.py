"""From depth to the mask of the nearest row: the OpenCV twin of mask.cu."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.config.runtime import MaskSettings
from edge.imaging.cut import LEVELS, SENSOR_SAMPLE_PX, Counts, Cut, sweep_radii
from edge.inference.contract import DEPTH_STRIDE
from edge.inference.tiles import steps


def enlarge_depth(depth: NDArray[np.uint8], left: int, right: int) -> NDArray[Any]:
    """These columns of the generated depth at the frame's scale; a frame of odd height gets one row too many."""
    first = max(left // DEPTH_STRIDE - 1, 0)
    part = depth[:, first : steps(right, DEPTH_STRIDE) + 1]
    large = cv2.resize(part, None, fx=DEPTH_STRIDE, fy=DEPTH_STRIDE, interpolation=cv2.INTER_LINEAR_EXACT)
    return large[:, left - first * DEPTH_STRIDE : right - first * DEPTH_STRIDE]


class CpuMask:
    """The steps for one frame."""

    def __init__(self, depth: NDArray[np.uint8], hw: tuple[int, int], sensor: NDArray[np.uint16] | None) -> None:
        self._depth, self._hw, self._sensor = depth, hw, sensor

    def count_levels(self) -> Counts:
        return np.bincount(self._depth.ravel(), minlength=LEVELS)

    def count_returns(self, level: int, bin_units: int) -> Counts:
        assert self._sensor is not None
        step = SENSOR_SAMPLE_PX // DEPTH_STRIDE
        returns = self._sensor[::SENSOR_SAMPLE_PX, ::SENSOR_SAMPLE_PX].astype(np.int32)
        bins = np.minimum(returns // bin_units, LEVELS - 1) + LEVELS * (self._depth[::step, ::step] < level)
        return np.bincount(bins[returns > 0], minlength=2 * LEVELS).reshape(2, LEVELS)

    def make(self, cut: Cut, settings: MaskSettings) -> NDArray[np.uint8]:
        height, width = self._hw
        _, mask = cv2.threshold(
            enlarge_depth(self._depth, 0, width)[:height], cut.level - 1, 255, cv2.THRESH_BINARY_INV
        )
        if cut.sensor_limit and self._sensor is not None:
            cv2.bitwise_and(mask, _between(self._sensor, 0, 0), mask)
            cv2.bitwise_or(mask, _between(self._sensor, 1, cut.sensor_limit - 1), mask)
        for sweep, radius in zip((cv2.erode, cv2.dilate, cv2.erode), sweep_radii(settings), strict=True):
            if radius:
                mask = sweep(mask, np.ones((2 * radius + 1,) * 2, np.uint8))
        return _drop_specks(mask, settings.speck_px)


def _between(values: NDArray[np.uint16], low: int, high: int) -> NDArray[Any]:
    return cv2.inRange(values, (low,), (high,))  # type: ignore[call-overload]


def _drop_specks(mask: NDArray[Any], speck_px: int) -> NDArray[np.uint8]:
    """Counts only the islands whose outline is small: a twentieth of the time of labelling every pixel."""
    if speck_px <= 1:
        return mask
    for outline in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if -speck_px < cv2.contourArea(outline, oriented=True) <= 0:  # a hole's outline runs the other way round
            x, y, width, height = cv2.boundingRect(outline)
            box, island = mask[y : y + height, x : x + width], np.zeros((height + 2, width + 2), np.uint8)
            seed = int(outline[0, 0, 0]) - x, int(outline[0, 0, 1]) - y
            if cv2.floodFill(box, island, seed, (0,), flags=8 | cv2.FLOODFILL_MASK_ONLY)[0] < speck_px:
                box[island[1:-1, 1:-1] > 0] = 0
    return mask
