"""The ways of finding the near plants that can be scored side by side."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.imaging.cpu_mask import enlarge_depth
from edge.imaging.cut import PAPER_HSV_BAND
from edge.inference import contract
from edge.inference.cpu_runner import to_bytes, to_floats
from edge.inference.session import open_session
from edge.measure.heads import Head
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from edge.sources.images import read_image
from edge.training import samples
from edge.training.labelled import Labelled, jet_rank

PAINTER_FILE, PAPER_FILE = "painter.onnx", "paper.onnx"
PAPER_SIDE_PX = 512
SENSOR_NEAR_RANK = 0.85  # the nearest share of the returns that counts as the row
SENSOR_HOLE_PX = 5  # smaller drop-outs are closed

Picture = NDArray[Any]


@dataclass(frozen=True)
class Answer:
    mask: Picture
    depth: Picture  # bytes at the frame's size; larger is farther
    heads: list[Head] | None = None


class Method(Protocol):
    def answer(self, frame: Labelled, bgr: Picture) -> Answer: ...

    def round_trips(self, frame: Labelled, bgr: Picture) -> dict[str, tuple[Picture, Picture]]:
        """For "colour" and "depth", a picture before and after both generators."""


class _Graph:
    """Bytes through a float graph that works in [-1, 1]."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UsageError(f"{path} is missing; `trusscan train` writes it")
        self._session = open_session(path.read_bytes())

    def __call__(self, picture: Picture) -> Picture:
        (result,) = self._session.run(None, {"image": to_floats(np.atleast_3d(picture)[None])})
        return to_bytes(result)[0]


class Generator:
    """What `trusscan segment` does."""

    def __init__(self, segmenter: Segmenter, folder: Path) -> None:
        self._segmenter = segmenter
        self._paint = _Graph(folder / PAINTER_FILE) if (folder / PAINTER_FILE).exists() else None

    def answer(self, frame: Labelled, bgr: Picture) -> Answer:
        result = self._segmenter.segment(Frame(frame.name, bgr))
        return Answer(result.mask, enlarge_depth(result.depth, 0, bgr.shape[1])[: len(bgr)], result.heads)

    def round_trips(self, frame: Labelled, bgr: Picture) -> dict[str, tuple[Picture, Picture]]:
        if self._paint is None or bgr.shape[1::-1] != samples.FRAME_WH:
            return {}
        half = cv2.resize(bgr, samples.PLANE_HW[::-1], interpolation=cv2.INTER_AREA)
        trips = {"colour": (half, self._paint(self._segmenter.segment(Frame(frame.name, bgr)).depth))}
        if (rank := frame.sensor_rank()) is not None:
            depth = samples.depth_plane(rank < SENSOR_NEAR_RANK, np.where(rank < SENSOR_NEAR_RANK, rank, 0.6))
            painted: Picture = cv2.resize(self._paint(depth), None, fx=contract.DEPTH_STRIDE, fy=contract.DEPTH_STRIDE)
            trips["depth"] = (depth, self._segmenter.segment(Frame(frame.name, painted)).depth)
        return trips


def _rank_bytes(rank: NDArray[np.float32]) -> Picture:
    return np.nan_to_num(rank * 254, nan=255).astype(np.uint8)


class Sensor:
    """The depth camera's own near mask."""

    def answer(self, frame: Labelled, bgr: Picture) -> Answer:
        if (rank := frame.sensor_rank()) is None:
            raise UsageError(f"Scoring the sensor needs {frame.beside('depth_coloured')}")
        near = (rank < SENSOR_NEAR_RANK).astype(np.uint8)
        return Answer(cv2.morphologyEx(near, cv2.MORPH_CLOSE, np.ones((SENSOR_HOLE_PX,) * 2)), _rank_bytes(rank))

    def round_trips(self, frame: Labelled, bgr: Picture) -> dict[str, tuple[Picture, Picture]]:
        return {}


def squeezed(picture: Picture) -> Picture:
    return cv2.resize(picture, (PAPER_SIDE_PX, PAPER_SIDE_PX), interpolation=cv2.INTER_AREA)


class Paper:
    """The frame squeezed to one tile, coloured depth, the HSV band, closing and one erosion."""

    def __init__(self, folder: Path) -> None:
        self._generate, self._paint = _Graph(folder / PAPER_FILE), _Graph(folder / PAINTER_FILE)

    def answer(self, frame: Labelled, bgr: Picture) -> Answer:
        coloured: Picture = cv2.resize(self._generate(squeezed(bgr)), bgr.shape[1::-1])
        band = cv2.inRange(cv2.cvtColor(coloured, cv2.COLOR_BGR2HSV), *PAPER_HSV_BAND)
        mask = cv2.erode(cv2.morphologyEx(band, cv2.MORPH_CLOSE, np.ones((5, 5))), np.ones((3, 3)))
        return Answer(mask, _rank_bytes(jet_rank(coloured)))

    def round_trips(self, frame: Labelled, bgr: Picture) -> dict[str, tuple[Picture, Picture]]:
        trips = {"colour": (squeezed(bgr), self._paint(self._generate(squeezed(bgr))))}
        if frame.beside("depth_coloured").is_file():
            depth = squeezed(read_image(frame.beside("depth_coloured")))
            trips["depth"] = (depth, self._generate(self._paint(depth)))
        return trips
