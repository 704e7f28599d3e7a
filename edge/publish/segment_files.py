"""What `segment` shows of a picture's mask, depth and heads."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.imaging.cpu_mask import enlarge_depth
from edge.measure.heads import Head
from edge.segmenter import Segmentation

BYTE_TO_16_BITS = 257
BACKGROUND_DIMMING = 0.4
STEM_BGR, TIP_BGR, FLOWER_BGR = (255, 255, 0), (255, 0, 255), (0, 70, 255)
MARK_RADIUS_PX = 14


def depth_picture(result: Segmentation) -> NDArray[np.uint16]:
    height, width = result.mask.shape
    return np.multiply(enlarge_depth(result.depth, 0, width)[:height], BYTE_TO_16_BITS, dtype=np.uint16)


def describe_head(head: Head) -> dict[str, Any]:
    return {
        "tip_xy": head.tip_xy.round(2).tolist(),
        "stem_xy": head.stem_xy.round(2).tolist(),
        "stem_width_px": [width if math.isfinite(width) else None for width in head.stem_width_px.round(2).tolist()],
        "flowers_xy": head.flowers_xy.round(2).tolist(),
        "confidence": round(float(head.confidence), 3),
    }


def draw_overlay(bgr: NDArray[np.uint8], result: Segmentation) -> NDArray[Any]:
    """The nearest row in its own colours on a dimmed background, with each head's stem, tip and open flowers."""
    overlay = cv2.convertScaleAbs(bgr, alpha=BACKGROUND_DIMMING)
    cv2.copyTo(bgr, result.mask, overlay)
    for head in result.heads:
        cv2.polylines(overlay, [head.stem_xy.round().astype(np.int32)], False, STEM_BGR, 2, cv2.LINE_AA)
        for colour, (x, y) in [(TIP_BGR, head.tip_xy), *((FLOWER_BGR, xy) for xy in head.flowers_xy)]:
            cv2.circle(overlay, (round(x), round(y)), MARK_RADIUS_PX, colour, 2, cv2.LINE_AA)
    return overlay
