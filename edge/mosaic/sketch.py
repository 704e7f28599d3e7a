"""The small copies of a frame that registration, seams and the quality check share."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

SKETCH_PX = 480  # halved until its longer side is no more than this
MIN_FRAME_PX = 64
LIGHT_PX = 15  # what is wider than this is light, not texture
FLAT = 128


@dataclass(frozen=True)
class Sketch:
    """One frame at 1/shrink of its size."""

    shrink: int
    grey: NDArray[np.uint8]
    light: NDArray[np.uint8]  # the local mean of `grey`
    texture: NDArray[np.uint8]  # grey / light, so that exposure does not matter
    near: NDArray[np.uint8]  # the mask
    near_texture: NDArray[np.uint8]  # flat outside the mask

    @classmethod
    def of(cls, bgr: NDArray[np.uint8], mask: NDArray[np.uint8]) -> "Sketch":
        grey, shrink = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), 1
        while max(grey.shape) > SKETCH_PX and min(grey.shape) >= MIN_FRAME_PX:
            grey, shrink = halve(grey), shrink * 2
        light = cv2.blur(grey, (LIGHT_PX, LIGHT_PX))
        # The offset keeps the noise of dark corners from counting as texture.
        texture = cv2.divide(cv2.add(grey, 8), cv2.add(light, 8), scale=FLAT)  # type: ignore[call-overload]
        near = np.ascontiguousarray(mask[shrink // 2 :: shrink, shrink // 2 :: shrink][: len(grey), : grey.shape[1]])
        near_texture = cv2.copyTo(texture, near, np.full_like(texture, FLAT))
        texture, near_texture = (cv2.GaussianBlur(picture, (3, 3), 0) for picture in (texture, near_texture))
        return cls(shrink, grey, light, texture, near, near_texture)  # type: ignore[arg-type]

    def full_xy(self, xy: NDArray[np.floating]) -> NDArray[np.float64]:
        """These sketch pixels in the frame's pixels."""
        return (xy.astype(np.float64) + 0.5) * self.shrink - 0.5


def halve(picture: NDArray) -> NDArray:
    """The mean of each 2x2 block; exact halving is OpenCV's fast path."""
    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
