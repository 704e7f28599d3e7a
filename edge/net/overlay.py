"""The picture to check a melon's grade against."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.net.grade import MEASURED_RADIUS, Grade
from edge.net.outline import Outline

ISLAND_BGR, OUTLINE_BGR, MEASURED_BGR = (40, 40, 220), (255, 255, 0), (255, 255, 255)
ISLAND_TINT = 0.55


def draw_overlay(bgr: NDArray[np.uint8], outline: Outline | None, grade: Grade | None) -> NDArray[np.uint8]:
    """The islands that count in red, as in the paper, with the fruit's outline and the part that is measured."""
    overlay, weight = bgr.copy(), max(1, min(bgr.shape[:2]) // 400)
    if grade and grade.counted is not None:
        part = overlay[grade.window]
        counted = cv2.compare(cv2.resize(grade.counted, part.shape[1::-1]), np.array(127.0), cv2.CMP_GT)
        tinting = np.c_[np.eye(3) * (1 - ISLAND_TINT), np.multiply(ISLAND_BGR, ISLAND_TINT)]
        overlay[grade.window] = cv2.copyTo(cv2.transform(part, tinting), counted, part.copy())
    for radius, colour in ((1, OUTLINE_BGR), (MEASURED_RADIUS, MEASURED_BGR)) if outline else ():
        assert outline
        cv2.polylines(overlay, [outline.points(radius).round().astype(np.int32)], True, colour, weight, cv2.LINE_AA)
    return overlay
