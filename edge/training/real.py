"""Training samples from real pictures: labelled heads, and photos that show no head."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.inference import contract
from edge.sources.images import read_image
from edge.training import samples
from edge.training.labelled import BACKGROUND, PLANT, Labelled
from edge.training.samples import FRAME_WH, FULL, HEATS, UNKNOWN, Sample

TARGET_REACH_PX = 130  # farther from the labelled stem, a stem or flower may be an unlabelled neighbour's
HALF = np.s_[:: samples.PLANE_STRIDE, :: samples.PLANE_STRIDE]


def _within(near: NDArray[np.bool_], rank: NDArray[np.float32] | None) -> NDArray[np.floating]:
    """With no return, a near leaf was too close for the sensor, and the background too far."""
    unsensed = np.where(near, 0.25, 0.6)
    return unsensed if rank is None else np.where(np.isnan(rank), unsensed, np.where(near, 0.2 + 0.7 * rank, 0.1))


def labelled_sample(frame: Labelled) -> Sample:
    (bgr, truth), rank = frame.read(), frame.sensor_rank()
    if truth.shape[::-1] != FRAME_WH:
        raise UsageError(
            f"{frame.colour}: labelled frames and their truth must be {FRAME_WH[0]}x{FRAME_WH[1]} to train on"
        )
    planes, near, background = samples.blank_planes(), truth == PLANT, truth == BACKGROUND
    planes[samples.DEPTH] = np.where((near | background)[HALF], samples.depth_plane(near, _within(near, rank)), UNKNOWN)
    known = background[HALF].astype(np.uint8)
    if frame.target:
        line = frame.target.line()
        samples.stamp_stem(planes, line)
        for xy in frame.target.flowers_xy:
            samples.stamp(planes[contract.FLOWER], xy, samples.FLOWER_SIGMA_PX)
        for middle, width_px in frame.target.widths():
            cells, _, _ = samples.around(middle, 8)
            planes[contract.CLEAR][cells], planes[contract.WIDTH][cells] = FULL, samples.width_bytes(width_px)
        cv2.polylines(
            known,
            [(line / samples.PLANE_STRIDE).astype(np.int32)],
            False,
            (1,),
            2 * TARGET_REACH_PX // samples.PLANE_STRIDE,
        )
    planes[HEATS][:, known == 0] = UNKNOWN
    return Sample(bgr, planes)


@cache
def _no_tip() -> NDArray[np.uint8]:
    planes = samples.blank_planes()
    planes[[contract.STEM, contract.FLOWER]] = UNKNOWN
    return planes


def headless_sample(path: Path) -> Sample:
    """A photo with no growing tip in it. Nothing else about it is known, so all such photos share their planes."""
    return Sample(np.ascontiguousarray(samples.fitted(read_image(path), cv2.INTER_LINEAR)), _no_tip())
