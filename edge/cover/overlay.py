"""Pictures to check cover and sizes against."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.cover.size import DIAMETER, HEIGHT, Plant

BACKGROUND_DIMMING = 0.35
MEASURED_BGR, UNMEASURED_BGR, TEXT_BGR = (255, 255, 0), (0, 165, 255), (255, 255, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX
FULL_LABEL_PX = 90  # a narrower plant has room only for its number


def draw_overlay(bgr: NDArray[np.uint8], mask: NDArray[np.uint8], plants: Sequence[Plant] = ()) -> NDArray:
    """Plants in their own colours on a dimmed background; each listed one is outlined and numbered from 1."""
    overlay, weight = cv2.convertScaleAbs(bgr, alpha=BACKGROUND_DIMMING), max(1, min(mask.shape) // 600)
    cv2.copyTo(bgr, mask, overlay)
    for plant in plants:
        cv2.polylines(overlay, [plant.outline_xy], True, MEASURED_BGR if plant.sizes else UNMEASURED_BGR, weight)
    for number, plant in enumerate(plants, 1):
        lines = [str(number)]
        if np.ptp(plant.outline_xy[:, 0]) >= FULL_LABEL_PX * weight:
            lines += [f"{name[0]} {plant.sizes[name]:.0f} mm" for name in (HEIGHT, DIAMETER) if name in plant.sizes]
        for row, line in enumerate(lines):
            (width, height), _ = cv2.getTextSize(line, FONT, 0.4 * weight, weight)
            x = round(plant.centre_xy[0] - width / 2)
            y = round(plant.centre_xy[1] + (row + 1 - len(lines) / 2) * (height + 4 * weight))
            cv2.rectangle(overlay, (x - 1, y - height), (x + width + 1, y + 2 * weight), (30, 30, 30), -1)
            cv2.putText(overlay, line, (x, y), FONT, 0.4 * weight, TEXT_BGR, weight, cv2.LINE_AA)
    return overlay
