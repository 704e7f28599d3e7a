"""A page of the mosaic in main memory: the OpenCV twin of blend.cu."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.imaging.page import Panels, Strip
from edge.inference.contract import DEPTH_STRIDE


class CpuPage:
    def __init__(self, width: int, height: int, shrink: int = 1) -> None:
        self._size_wh, self._shrink = (width, height), shrink
        self._bgr = np.zeros((height, width, 3), np.uint8)
        self._depth, self._mask, self._laid = np.zeros((3, height, width), np.uint8)

    def lay(self, frame: Panels, strip: Strip) -> None:
        left, top, right, bottom = strip.clipped(frame, self._size_wh, self._shrink)
        if left >= right or top >= bottom:
            return
        (x, y), shrink = strip.frame_xy, self._shrink
        x0, y0, x1, y1 = ((edge * shrink) for edge in (left - x, top - y, right - x, bottom - y))
        bgr: NDArray[Any] = frame.bgr[y0:y1, x0:x1]
        if shrink > 1:
            bgr = cv2.resize(bgr, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        columns, rows = np.arange(x0, x1, shrink) // DEPTH_STRIDE, np.arange(y0, y1, shrink) // DEPTH_STRIDE
        depth = frame.depth[:, columns].take(rows, axis=0)

        place = np.s_[top:bottom, left:right]
        share = np.maximum(strip.weights(left, right), self._laid[place] == 0)
        rest = 1 - share
        self._bgr[place] = cv2.blendLinear(bgr, self._bgr[place], share, rest)
        self._depth[place] = cv2.blendLinear(depth, self._depth[place], share, rest)
        np.copyto(self._mask[place], frame.mask[y0:y1:shrink, x0:x1:shrink], where=share >= 0.5)
        self._laid[place] = 1

    def read(self, left: int = 0, right: int | None = None) -> Panels:
        return Panels(*(panel[:, left:right].copy() for panel in (self._bgr, self._depth, self._mask)))

    def clear(self) -> None:
        for panel in (self._bgr, self._depth, self._mask, self._laid):
            panel.fill(0)
