"""Pictures for people: a photo with its fruit marked, and one fruit's portrait."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.fruit.contract import SURE

STAGE_BGR = {"green": (255, 230, 80), "turning": (60, 230, 255), "ripe": (230, 90, 255), "": (255, 255, 255)}
FONT = cv2.FONT_HERSHEY_SIMPLEX
LABELLED_PX = 36  # a label would hide a smaller fruit
PORTRAIT_PX, PORTRAIT_SIZES = 96, 1.5


def draw_overlay(bgr: NDArray[np.uint8], fruit: Sequence[Mapping[str, Any]]) -> NDArray[np.uint8]:
    """Each box has its stage's colour, and shows the diameter or, without one, the kind. A doubtful one is thin."""
    picture, zoom = bgr.copy(), max(1, round(min(bgr.shape[:2]) / 800))
    for one in reversed(fruit):
        x, y, width, height = map(round, one["box_xywh"])
        colour, sure = STAGE_BGR[one["stage"] or ""], one["confidence"] >= SURE
        cv2.rectangle(picture, (x, y, width, height), colour, zoom * (2 if sure else 1))
        if sure and width >= LABELLED_PX * zoom:
            text = f"{one['diameter_mm']:.0f} mm" if one["diameter_mm"] else one["kind"]
            (length, tall), _ = cv2.getTextSize(text, FONT, 0.35 * zoom, zoom)
            cv2.rectangle(picture, (x, y, length + 4 * zoom, tall + 4 * zoom), colour, cv2.FILLED)
            cv2.putText(picture, text, (x + 2 * zoom, y + tall + zoom), FONT, 0.35 * zoom, (0, 0, 0), zoom, cv2.LINE_AA)
    return picture


def portrait(bgr: NDArray[np.uint8], box_xyxy: NDArray) -> NDArray[np.uint8]:
    """A small square with the fruit in its middle."""
    side_px = max(2, round(PORTRAIT_SIZES * float((box_xyxy[2:] - box_xyxy[:2]).max())))
    square = cv2.getRectSubPix(bgr, (side_px, side_px), ((box_xyxy[:2] + box_xyxy[2:]) / 2).tolist())
    return np.asarray(cv2.resize(square, (PORTRAIT_PX, PORTRAIT_PX)), np.uint8)
