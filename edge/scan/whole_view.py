"""Stands in for the generator in a pass that has no nearest row to cut out, such as one that looks down on a bed."""

from typing import Protocol

import numpy as np

from edge.imaging.canvas import Canvas
from edge.imaging.cpu_canvas import CpuCanvas
from edge.inference.contract import DEPTH_STRIDE
from edge.segmenter import Segmentation
from edge.sources.frame import Frame


class Segments(Protocol):
    """What a pass needs of a Segmenter."""

    def segment(self, frame: Frame) -> Segmentation: ...

    def new_canvas(self, height: int, width: int) -> Canvas: ...


class WholeView:
    """The whole picture counts as near, so all of it is registered and stitched."""

    def segment(self, frame: Frame) -> Segmentation:
        mask = np.full(frame.bgr.shape[:2], 255, np.uint8)
        return Segmentation(mask, np.zeros_like(mask[::DEPTH_STRIDE, ::DEPTH_STRIDE]), [])

    def new_canvas(self, height: int, width: int) -> Canvas:
        return CpuCanvas(height, width)
