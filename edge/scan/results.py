"""What a pass gives for each frame, and at its end."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from edge.measure.records import HeadRecord, PassSummary
from edge.mosaic.mosaic import Strip
from edge.segmenter import Segmentation

if TYPE_CHECKING:
    from edge.tasks.records import TaskRecord


@dataclass(frozen=True)
class Plant:
    """One finished plant."""

    record: HeadRecord
    mask: NDArray[np.uint8]  # 255 on this plant, in its best frame and of that frame's size
    picture_jpeg: bytes  # a crop of that frame with the measurements drawn on, at most 360 x 480
    mosaic_xy: tuple[float, float]  # its tip, in the columns and rows of Strip


@dataclass(frozen=True)
class Found:
    """One finished record of a further task."""

    task: str
    record: "TaskRecord"
    picture_jpeg: bytes | None


@dataclass(frozen=True)
class Step:
    """What one frame gave."""

    segmentation: Segmentation
    position_m: float | None  # the camera's place along the row
    plants: tuple[Plant, ...]  # those that have now left the view
    target_xyz_m: tuple[float, float, float] | None  # the nearest tip: x right, y down, z ahead of the camera
    strips: tuple[Strip, ...]
    found: tuple[Found, ...] = ()


@dataclass(frozen=True)
class Finish:
    """What was still open when the pass ended."""

    summary: PassSummary
    plants: tuple[Plant, ...]  # only those that no Step gave
    strips: tuple[Strip, ...]
    found: tuple[Found, ...] = ()
