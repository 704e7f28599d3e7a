"""Turns a greenhouse's own recordings into a labelled set, with the depth camera as the labeller."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.imaging.cut import LEVELS, SENSOR_BIN_M, jet_colours, sensor_limit
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from edge.sources.recording import open_recording
from edge.training.labelled import BACKGROUND, PLANT
from edge.training.pictures import write_picture
from edge.training.samples import fitted

log = logging.getLogger(__name__)

FRAMES_A_RECORDING = 150  # neighbouring frames are near twins, and all are held in memory
LEAST_FRAMES = 8
CHECK_SHARE = 0.2  # the middle of each recording is kept out of training; its ends may show no plant
UNSURE, EDGE_PX = 128, 2  # a stereo camera fattens near things by about this much


def _frames(recording: Path) -> list[Frame]:
    """Evenly spaced frames with depth, whatever the recording's length."""
    kept: list[Frame] = []
    every = 1
    with open_recording(recording) as frames:
        for n, frame in enumerate(frame for frame in frames if frame.depth is not None):
            if n % every == 0:
                kept.append(frame)
            if len(kept) > FRAMES_A_RECORDING:
                kept, every = kept[::2], 2 * every
    if len(kept) < LEAST_FRAMES:
        raise UsageError(f"{recording} has {len(kept)} frames with 16-bit depth; learning from it needs {LEAST_FRAMES}")
    return kept


def _bins(frame: Frame) -> NDArray[np.uint8]:
    assert frame.depth is not None
    return np.ceil(frame.depth * (frame.depth_scale_m / SENSOR_BIN_M)).clip(0, LEVELS - 1).astype(np.uint8)


def _row_limit_m(recording: Path, frames: Sequence[Frame], segmenter: Segmenter) -> float:
    """The distance at which the sensor agrees best with the starting model, in the frames where that is nearer.

    Where a plant is missing or the row has ended, the model takes the second row for the first.
    """
    limits = []
    for frame in frames:
        near, bins = segmenter.segment(replace(frame, depth=None)).mask > 0, _bins(frame)
        counts = np.array([np.bincount(bins[side & (bins > 0)], minlength=LEVELS) for side in (~near, near)])
        limits.append(sensor_limit(counts, 1))
    if not any(limits):
        raise UsageError(
            f"Cannot tell where the nearest row of {recording} ends; give that distance with --row-limit-m"
        )
    return float(np.quantile([limit for limit in limits if limit], 1 / 3)) * SENSOR_BIN_M


def _write(folder: Path, name: str, frame: Frame, limit_m: float) -> None:
    bins = fitted(_bins(frame), cv2.INTER_NEAREST_EXACT)
    valid = bins > 0
    near = (valid & (bins * SENSOR_BIN_M < limit_m)).astype(np.uint8)
    truth = np.where(valid & (near == 0), BACKGROUND, UNSURE).astype(np.uint8)
    truth[cv2.erode(near, np.ones((2 * EDGE_PX + 1,) * 2)) > 0] = PLANT
    coloured = jet_colours(np.bincount(bins[valid], minlength=LEVELS) + 1)[bins, 0] * valid[..., None]
    pictures = {
        f"color/{name}.jpg": fitted(frame.bgr, cv2.INTER_AREA),
        f"truth/{name}.png": truth,
        f"depth_coloured/{name}.png": coloured,
    }
    for path, picture in pictures.items():
        write_picture(folder / path, picture)


def label_recordings(
    recordings: Sequence[Path], segmenter: Segmenter, row_limit_m: float | None, learn: Path, check: Path
) -> None:
    """Writes two labelled sets. Where the sensor has no return, nothing is scored."""
    for number, recording in enumerate(recordings, 1):
        frames = _frames(recording)
        limit_m = row_limit_m or _row_limit_m(recording, frames, segmenter)
        log.info("%s: %d frames; the nearest row ends at %.2f m", recording, len(frames), limit_m)
        for n, frame in enumerate(frames):
            _write(
                check if abs((n + 0.5) / len(frames) - 0.5) < CHECK_SHARE / 2 else learn,
                f"{number}-{n}",
                frame,
                limit_m,
            )
