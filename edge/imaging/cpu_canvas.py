"""The mosaic's canvas in main memory: the OpenCV twin of blend.cu."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.imaging.canvas import Panels, Placement, ring_spans
from edge.imaging.cpu_mask import enlarge_depth


class CpuCanvas:
    def __init__(self, height: int, width: int) -> None:
        self._hw = height, width
        self._ring = Panels(np.zeros((height, width, 3), np.uint8), *np.zeros((2, height, width), np.uint8))

    def lay(self, frame: Panels, place: Placement) -> None:
        left, top, right, bottom = place.extent(frame, self._hw)
        if left >= right or top >= bottom:
            return
        bgr: NDArray[Any] = frame.bgr[top:bottom, left:right]
        if place.gain != 1:
            bgr = cv2.convertScaleAbs(bgr, alpha=place.gain)
        part = Panels(bgr, enlarge_depth(frame.depth, left, right)[top:bottom], frame.mask[top:bottom, left:right])
        rows = slice(place.y + top, place.y + bottom)
        for in_ring, in_part in ring_spans(place.x + left, right - left, self._hw[1]):
            old = Panels(*(panel[rows, in_ring] for panel in self._ring))
            new = Panels(*(panel[:, in_part] for panel in part))
            _blend(old, new, place.seam_x[top:bottom] - (left + in_part.start), place)

    def read(self, x: int, columns: int) -> Panels:
        spans = [in_ring for in_ring, _ in ring_spans(x, columns, self._hw[1])]
        return Panels(*(np.concatenate([panel[:, span] for span in spans], axis=1) for panel in self._ring))

    def write(self, x: int, panels: Panels) -> None:
        for in_ring, in_panels in ring_spans(x, panels.mask.shape[1], self._hw[1]):
            for panel, new in zip(self._ring, panels, strict=True):
                panel[:, in_ring] = new[:, in_panels]


def _blend(old: Panels, new: Panels, seam_x: NDArray[np.int32], place: Placement) -> None:
    """Mixes only the feather's few pixels a row; the rest is a masked copy."""
    width = new.mask.shape[1]
    steps = np.arange(place.feather_px)
    columns = seam_x[:, None] + (steps if place.rightwards else -1 - steps)
    ys, step = np.nonzero((columns >= 0) & (columns < width))
    xs = columns[ys, step]
    share = ((step + 1) / (place.feather_px + 1)).astype(np.float32)[None]
    before = old.bgr[ys, xs], old.depth[ys, xs]

    # Each row of `laid` is a window on one step from 0 to 1, which is quicker than comparing every pixel.
    step_edge = np.repeat(np.array([not place.rightwards, place.rightwards], np.uint8), width)
    laid = np.lib.stride_tricks.sliding_window_view(step_edge, width)[width - seam_x.clip(0, width)]
    for target, source in zip(old, new, strict=True):
        cv2.copyTo(source, laid, target)
    if len(xs):
        for target, behind in zip((old.bgr, old.depth), before, strict=True):
            target[ys, xs] = cv2.blendLinear(target[ys, xs][None], behind[None], share, 1 - share)[0]
