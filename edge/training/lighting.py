"""Random light, lens and sensor for a picture."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Picture = NDArray[Any]

SOFT_SHARE, SMEARED_SHARE, DUSK_SHARE = 0.3, 0.2, 0.15
UNIT = 64  # the byte that stands for 1 in a map of light, and for two deviations in the grain
GRAIN_MARGIN_PX = 128


@cache
def _grain(height: int, width: int) -> Picture:
    """Cutting from one sheet of noise is ten times as quick as drawing it anew."""
    shape = height + GRAIN_MARGIN_PX, width + GRAIN_MARGIN_PX, 3
    return np.random.default_rng(0).normal(128, UNIT / 2, shape).round().clip(0, 255).astype(np.uint8)


def relight(bgr: Picture, rng: np.random.Generator) -> Picture:
    (height, width), strength, dusk = bgr.shape[:2], rng.uniform(0.15, 0.9), rng.random() < DUSK_SHARE

    def factors(spread: float, count: int = 1) -> Picture:
        return np.exp(rng.uniform(-spread, spread, (count, 1)) * strength)

    if rng.random() < SOFT_SHARE:
        bgr = cv2.GaussianBlur(bgr, (5, 5), rng.uniform(0.3, 1.2))
    if rng.random() < SMEARED_SHARE:  # along the row
        bgr = cv2.blur(bgr, (int(rng.choice([3, 5, 7, 9])), 1))
    bgr = cv2.LUT(bgr, (np.linspace(0, 1, 256) ** factors(0.45) * 255).round().astype(np.uint8))
    mix = 1 / 3 + (np.eye(3) - 1 / 3) * factors(0.5)  # saturation
    mix += (np.roll(mix, 1, 0) - mix) * (factors(0.12, 3) - 1)  # hue
    gain = factors(0.4) * factors(0.16, 3) * (rng.uniform(0.2, 0.65) * rng.uniform(0.75, 1.25, (3, 1)) if dusk else 1)
    veil = rng.uniform(-0.04, 0.12) * strength * gain.clip(max=1) * 255
    bgr = cv2.transform(bgr, np.hstack([gain * mix, veil]))
    patches = np.exp(rng.normal(0, 0.2 * strength, (4, 5, 1)) + rng.normal(0, 0.02, (4, 5, 3)))
    light = cv2.resize((patches * UNIT).round().clip(0, 255).astype(np.uint8), (width, height))
    bgr = cv2.multiply(bgr, light, scale=1 / UNIT)
    top, left = rng.integers(GRAIN_MARGIN_PX, size=2)
    noise = rng.random() ** 2 * (9 if dusk else 4) / (UNIT / 2)
    return cv2.addWeighted(bgr, 1, _grain(height, width)[top : top + height, left : left + width], noise, -128 * noise)
