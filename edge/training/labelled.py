"""Reads a labelled set of real frames: color/, truth/, and optionally depth_coloured/ and labels.json."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from edge.errors import TrusscanError, UsageError
from edge.imaging.cut import JET_BGR
from edge.sources.images import find_images, read_image

PLANT, BACKGROUND = 255, 0  # any other value of the truth is not scored
FOLDS = 4

Point = tuple[float, float]


class Target(BaseModel, frozen=True):
    """The one labelled head of a frame."""

    plant: str
    tip_xy: Point
    stem_xy: list[Point] = Field(min_length=2)
    flowers_xy: list[Point] = []
    stem_edges_xy: list[tuple[Point, Point]] = []

    def line(self) -> NDArray[np.float64]:
        """The stem with a point every pixel."""
        corners = np.array(self.stem_xy)
        knots = np.r_[0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))]
        return np.stack([np.interp(np.arange(knots[-1] + 1), knots, axis) for axis in corners.T], axis=1)

    def widths(self) -> list[tuple[NDArray[np.float64], float]]:
        """Places on the stem, each with the width at right angles to it."""
        line, found = self.line(), []
        for left, right in np.array(self.stem_edges_xy).reshape(-1, 2, 2):
            middle = (left + right) / 2
            at = int(np.linalg.norm(line - middle, axis=1).argmin())
            dx, dy = line[min(at + 15, len(line) - 1)] - line[max(at - 15, 0)]
            found.append((middle, float(abs((right - left) @ (dy, -dx)) / np.hypot(dx, dy))))
        return found


@dataclass(frozen=True)
class Labelled:
    colour: Path
    target: Target | None

    @property
    def name(self) -> str:
        return self.colour.stem

    @property
    def plant(self) -> str:
        return self.target.plant if self.target else self.name

    def beside(self, folder: str) -> Path:
        return self.colour.parent.parent / folder / f"{self.name}.png"

    def read(self) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Colour and truth."""
        bgr, truth = read_image(self.colour), read_image(self.beside("truth"))[..., 0]
        if truth.shape != bgr.shape[:2]:
            raise TrusscanError(f"{self.beside('truth')} is not the size of its frame, {bgr.shape[1]}x{len(bgr)}")
        return bgr, truth

    def sensor_rank(self) -> NDArray[np.float32] | None:
        path = self.beside("depth_coloured")
        return jet_rank(read_image(path)) if path.is_file() else None


def jet_rank(coloured: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The order of the depths in the paper's coloured picture, from 0 (nearest) to 1; NaN for no return."""
    return np.asarray(_jet_ranks()[tuple(np.moveaxis(coloured >> 3, 2, 0))])


@cache
def _jet_ranks() -> NDArray[np.float32]:
    from scipy.spatial import KDTree

    ranks = np.linspace(0, 1, 256)
    ramp = np.stack([np.interp(ranks, np.linspace(0, 1, 5), channel) for channel in JET_BGR.T], 1)
    nearest = KDTree(np.vstack([ramp, (0, 0, 0)])).query(np.moveaxis(np.indices((32, 32, 32)), 0, -1) * 8 + 3.5)[1]
    return np.asarray(np.r_[ranks, np.nan][nearest], np.float32)


def read_set(folder: Path) -> list[Labelled]:
    if missing := [f"{name}/" for name in ("color", "truth") if not (folder / name).is_dir()]:
        raise UsageError(f"{folder} is not a labelled set: it has no {' and no '.join(missing)}")
    targets: dict[str, Target] = {}
    if (labels := folder / "labels.json").is_file():
        try:
            targets = TypeAdapter(dict[str, Target]).validate_json(labels.read_text("utf-8-sig"))
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{labels}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    return [Labelled(path, targets.get(path.stem)) for path in find_images([folder / "color"])]


def split(frames: list[Labelled], fold: int | None) -> tuple[list[Labelled], list[Labelled]]:
    """Frames to train on, and those of every fourth plant from number `fold`; one plant's frames are near twins."""
    left_out = set() if fold is None else set(sorted({frame.plant for frame in frames})[fold::FOLDS])
    return [f for f in frames if f.plant not in left_out], [f for f in frames if f.plant in left_out]
