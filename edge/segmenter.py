"""From a frame to its mask, depth and heads: the one path that every command takes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.config import Config
from edge.imaging.page import Page
from edge.measure.heads import Head
from edge.sources.frame import Frame


@dataclass(frozen=True)
class Segmentation:
    mask: NDArray[np.uint8]  # the frame's size; 255 for plants of the nearest row
    depth: NDArray[np.uint8]  # generated, at DEPTH_STRIDE; larger is farther
    heads: list[Head]


class Segmenter:
    """Chooses the back end once. Any thread may call it; `on_progress` hears from an engine build every few seconds."""

    backend: str
    model_name: str

    def __init__(self, config: Config, on_progress: Callable[[str], None] | None = None) -> None:
        raise NotImplementedError

    def segment(self, frame: Frame) -> Segmentation:
        raise NotImplementedError

    def new_page(self, width: int, height: int, shrink: int = 1) -> Page:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> "Segmenter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
