"""Seeded pictures with structure at several scales."""

import cv2
import numpy as np


def blotches(seed, height, width, channels=1, size_px=24, noise=12):
    rng = np.random.default_rng(seed)
    coarse = rng.uniform(0, 255, (height // size_px + 2, width // size_px + 2, channels)).astype(np.float32)
    smooth = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return (smooth + rng.normal(0, noise, smooth.shape)).clip(0, 255).astype(np.uint8)


def collage(height, width):
    """Rendered plants from the calibration tiles, side by side."""
    from edge.inference.model import CALIBRATION_TILES

    tiles = [cv2.imread(str(path)) for path in sorted(CALIBRATION_TILES.glob("*.jpg"))[: width // height + 1]]
    strip = np.hstack([cv2.resize(tile, (height, height)) for tile in tiles])
    return np.ascontiguousarray(np.tile(strip, (1, width // strip.shape[1] + 1, 1))[:, :width])
