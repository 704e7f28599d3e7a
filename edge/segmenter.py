"""From a frame to its mask, depth and heads: the one path that every command takes."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edge.backends import open_backend
from edge.config import Config
from edge.errors import TrusscanError
from edge.imaging.canvas import Canvas
from edge.inference.cpu_runner import Lap, no_lap
from edge.inference.enlarge import at_known_size
from edge.inference.model import load_model
from edge.measure.heads import Head, find_heads
from edge.sources.frame import Frame

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Segmentation:
    mask: NDArray[np.uint8]  # the frame's size; 255 for plants of the nearest row
    depth: NDArray[np.uint8]  # generated, at DEPTH_STRIDE; larger is farther
    heads: list[Head]
    faint_heads: tuple[Head, ...] = ()


class Segmenter:
    """Chooses the back end once. Any thread may call it; `on_progress` hears from an engine build every few seconds."""

    def __init__(self, config: Config, on_progress: Callable[[str], None] | None = None) -> None:
        model = load_model(config.model)
        self.processor = open_backend(config, model, on_progress)
        self.backend, self.model_name = self.processor.name, model.name
        self._fuse_depth = config.mask.fuse_depth
        log.info("Back end: %s (%s). Model: %s.", self.backend, self.processor.hardware, self.model_name)

    def segment(self, frame: Frame, lap: Lap = no_lap) -> Segmentation:
        _check_pixels(frame)
        shown = at_known_size(frame.bgr)
        if shown is not frame.bgr:
            lap("resize")
        maps, mask = self.processor.process(frame if self._fuse_depth else replace(frame, depth=None), lap, shown)
        heads = find_heads(maps.organs)
        sure, faint = [head for head in heads if head.sure], [head for head in heads if not head.sure]
        if shown is not frame.bgr:
            scale_xy = np.divide(frame.bgr.shape[1::-1], shown.shape[1::-1])
            sure, faint = ([_scaled(head, scale_xy) for head in group] for group in (sure, faint))
        lap("heads")
        return Segmentation(mask, maps.depth, sure, tuple(faint))

    def new_canvas(self, height: int, width: int) -> Canvas:
        return self.processor.new_canvas(height, width)

    def close(self) -> None:
        self.processor.close()

    def __enter__(self) -> "Segmenter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _scaled(head: Head, scale_xy: NDArray[np.float64]) -> Head:
    """Coordinates count from the first pixel's centre, which is half a pixel from the edge that stays put."""
    tip, stem, flowers, trusses = (
        (xy + 0.5) * scale_xy - 0.5 for xy in (head.tip_xy, head.stem_xy, head.flowers_xy, head.trusses_xy)
    )
    # A stem that was found in a shrunk frame gets points in between, so that they stay about as close.
    points = np.arange(len(stem))
    at = np.linspace(0, points[-1], points[-1] * math.ceil(scale_xy[1]) + 1)
    stem = np.column_stack([np.interp(at, points, values) for values in stem.T])
    widths = head.stem_width_px[at.round().astype(int)] * scale_xy[0]
    return replace(head, tip_xy=tip, stem_xy=stem, stem_width_px=widths, flowers_xy=flowers, trusses_xy=trusses)


def _check_pixels(frame: Frame) -> None:
    """The kernels take these shapes on trust."""
    bgr, depth = frame.bgr, frame.depth
    if bgr.dtype != np.uint8 or bgr.shape[2:] != (3,) or not bgr.size:
        raise TrusscanError(f"{frame.name}: colour must be 8-bit BGR, but is {bgr.dtype} {bgr.shape}")
    if depth is not None and (depth.dtype != np.uint16 or depth.shape != bgr.shape[:2]):
        raise TrusscanError(f"{frame.name}: depth must be uint16 {bgr.shape[:2]}, but is {depth.dtype} {depth.shape}")
