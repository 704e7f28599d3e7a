"""Where to cut depth into near and far, and how to clean the result. Both back ends decide here."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.config.runtime import MaskSettings

LEVELS = 256
SENSOR_BIN_M = 0.01  # so the histogram reaches 2.55 m, far past the nearest row; its last bin holds all beyond
SENSOR_SAMPLE_PX = 8  # one pixel of each such square is counted
GAP_REACH_BINS = 10  # the limit moves up to this far into the aisle behind the row, for leaves the generator missed
GAP_TOLERANCE = 0.01  # and stops when that has cost this share of the agreement
# Of the returns under the generator's near mask, this share must lie within the limit, and must outnumber the other
# returns there by this share. Otherwise the sensor is failing, as it does close up, and reads the background.
MIN_WITHIN, MIN_AGREEMENT = 0.6, 0.2

# The paper colours depth with RealSense's equalised jet, red and blue swapped, and keeps one HSV band of it.
JET_BGR = np.array([(0, 0, 255), (0, 255, 255), (255, 255, 0), (255, 0, 0), (50, 0, 0)])
PAPER_HSV_BAND = np.array([0, 248, 240]), np.array([30, 255, 255])

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Cut:
    level: int  # generated depth below this is near
    sensor_limit: int = 0  # a return below this, in the sensor's units, is near; 0 leaves the sensor out


class MaskSteps(Protocol):
    """The work on one frame's pixels, which each back end does in its own way."""

    def count_levels(self) -> Counts:
        """The histogram of the generated depth."""

    def count_returns(self, level: int, bin_units: int) -> Counts:
        """Two histograms of the sensor's returns: where the generator says far, and where it says near."""

    def make(self, cut: Cut, settings: MaskSettings) -> NDArray[np.uint8]:
        """Enlarges, cuts, opens, closes, erodes and drops the specks."""


def sweep_radii(settings: MaskSettings) -> tuple[int, int, int]:
    """Opening, closing and erosion as erode, dilate, erode: two like sweeps in a row are one larger one."""
    opening, closing, erosion = (size // 2 for size in (settings.open_px, settings.close_px, settings.erode_px))
    return opening, opening + closing, closing + erosion


def make_mask(steps: MaskSteps, settings: MaskSettings, depth_scale_m: float | None) -> NDArray[np.uint8]:
    """`depth_scale_m` is None when there is no sensor depth to fuse."""
    level, limit = settings.level, 0
    if settings.threshold != "fixed":
        level = (otsu_level if settings.threshold == "otsu" else hsv_level)(steps.count_levels())
    if depth_scale_m is not None:
        bin_units = max(round(SENSOR_BIN_M / depth_scale_m), 1)
        limit = sensor_limit(steps.count_returns(level, bin_units), bin_units)
    return steps.make(Cut(level, limit), settings)


def otsu_level(counts: Counts) -> int:
    below, mass = np.cumsum(counts, dtype=float), np.cumsum(counts * np.arange(LEVELS), dtype=float)
    pairs = below * (below[-1] - below)
    spread = (mass[-1] * below - mass * below[-1]) ** 2 / np.where(pairs > 0, pairs, np.inf)
    return int(spread.argmax()) + 1 if spread.any() else 0


def jet_colours(counts: Counts) -> NDArray[np.uint8]:
    """The paper's colour for each of the 256 depths, as [256, 1, 3]."""
    rank = (np.cumsum(counts) - counts / 2) / counts.sum()
    stops = np.linspace(0, 1, len(JET_BGR))
    return np.stack([np.interp(rank, stops, channel) for channel in JET_BGR.T], -1).round().astype(np.uint8)[:, None]


def hsv_level(counts: Counts) -> int:
    """The band holds the colours from the nearest on, so testing 256 colours does for testing every pixel."""
    return cv2.countNonZero(cv2.inRange(cv2.cvtColor(jet_colours(counts), cv2.COLOR_BGR2HSV), *PAPER_HSV_BAND))


def sensor_limit(counts: Counts, bin_units: int) -> int:
    """The distance at which the sensor's near mask agrees best with the generator's, or 0 if none agrees."""
    far, near = counts
    agreement = np.cumsum(near - far)[:-1]
    best = int(agreement.argmax())
    if near[: best + 1].sum() <= MIN_WITHIN * near.sum() or agreement[best] <= MIN_AGREEMENT * near.sum():
        return 0
    behind = agreement[best : best + GAP_REACH_BINS + 1] >= (1 - GAP_TOLERANCE) * agreement[best]
    return (best + int(np.cumprod(behind).sum())) * bin_units
