"""Training samples from real pictures: labelled heads, and photos that show no head."""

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
SKY_LEVEL, LEAST_GREEN, LEAST_LEAF_PX = 225, 1.1, 400
_HALF = np.s_[:: samples.PLANE_STRIDE, :: samples.PLANE_STRIDE]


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
    planes[samples.DEPTH] = np.where(
        (near | background)[_HALF], samples.depth_plane(near, _within(near, rank)), UNKNOWN
    )
    known = background[_HALF].astype(np.uint8)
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


def cutout_sample(frame: Labelled) -> Sample:
    """Plants to paste elsewhere. A cutout may lack leaves, so the sensor's near returns serve where nothing is scored."""
    sample, truth, rank = labelled_sample(frame), frame.read()[1], frame.sensor_rank()
    near = truth == PLANT
    if rank is not None and (near & np.isfinite(rank)).any():
        blue, green, red = cv2.split(cv2.blur(sample.bgr, (5, 5)))
        leafy = (green > LEAST_GREEN * blue) & (green > 1.03 * red)
        sensed = (rank < np.nanquantile(rank[near], 0.95)) & leafy & ~near & (truth != BACKGROUND)
        solid = cv2.morphologyEx(sensed.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5)))
        _, islands, stats, _ = cv2.connectedComponentsWithStats(cv2.erode(solid, np.ones((3, 3))))
        near |= (islands > 0) & (stats[islands, cv2.CC_STAT_AREA] >= LEAST_LEAF_PX)
    near &= sample.bgr.min(axis=2) < SKY_LEVEL  # a fringe of sky would give the outline away
    sample.planes[samples.DEPTH] = samples.depth_plane(near, _within(near, rank))
    return sample


def headless_sample(path: Path) -> Sample:
    """A photo with no growing tip in it, mirrored sideways to fill a frame. Nothing else about it is known."""
    photo = read_image(path)
    width, height = FRAME_WH
    tall = cv2.resize(photo, (round(photo.shape[1] * height / photo.shape[0]), height))
    bgr = np.pad(tall, ((0, 0), (0, max(0, width - tall.shape[1])), (0, 0)), "reflect")[:, :width]
    planes = samples.blank_planes()
    planes[[contract.STEM, contract.FLOWER]] = UNKNOWN
    return Sample(np.asarray(bgr, np.uint8), planes)
