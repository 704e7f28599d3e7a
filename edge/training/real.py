"""Training samples from real pictures: labelled heads, and photos that show no head."""

from pathlib import Path

import cv2
import numpy as np

from edge.errors import UsageError
from edge.inference import contract
from edge.sources.images import read_image
from edge.training import samples
from edge.training.labelled import BACKGROUND, PLANT, Labelled
from edge.training.samples import FRAME_WH, FULL, UNKNOWN, Sample

TARGET_REACH_PX = 130  # farther from the labelled stem, a stem or flower may be an unlabelled neighbour's
HEATS = (contract.STEM, contract.TIP, contract.FLOWER)
_HALF = np.s_[:: samples.PLANE_STRIDE, :: samples.PLANE_STRIDE]


def labelled_sample(frame: Labelled) -> Sample:
    (bgr, truth), rank = frame.read(), frame.sensor_rank()
    if truth.shape[::-1] != FRAME_WH:
        raise UsageError(
            f"{frame.colour}: labelled frames and their truth must be {FRAME_WH[0]}x{FRAME_WH[1]} to train on"
        )
    rank = np.full(truth.shape, np.nan, np.float32) if rank is None else rank
    planes, near, background = samples.blank_planes(), truth == PLANT, truth == BACKGROUND
    # With no return, a near leaf was too close for the sensor, and the background too far.
    within = np.where(np.isnan(rank), np.where(near, 0.25, 0.6), np.where(near, 0.2 + 0.7 * rank, 0.1))
    planes[samples.DEPTH] = np.where((near | background)[_HALF], samples.depth_plane(near, within), UNKNOWN)
    planes[samples.SENSOR] = np.nan_to_num(FULL * (1 - 0.9 * rank[_HALF]))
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
    for heat in HEATS:
        planes[heat][known == 0] = UNKNOWN
    return Sample(bgr, planes)


def headless_sample(path: Path) -> Sample:
    """A photo with no growing tip in it, mirrored sideways to fill a frame. Nothing else about it is known."""
    photo = read_image(path)
    width, height = FRAME_WH
    tall = cv2.resize(photo, (round(photo.shape[1] * height / photo.shape[0]), height))
    bgr = np.pad(tall, ((0, 0), (0, max(0, width - tall.shape[1])), (0, 0)), "reflect")[:, :width]
    planes = samples.blank_planes()
    planes[[contract.STEM, contract.FLOWER]] = UNKNOWN
    return Sample(np.asarray(bgr, np.uint8), planes)
