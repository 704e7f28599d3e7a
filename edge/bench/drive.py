"""The frames that are timed: a recording, saved again at the size that was asked for."""

import csv
import json
from contextlib import closing
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.imaging.cpu_mask import enlarge_depth
from edge.inference.contract import ROW_EDGE
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from edge.sources.recording import open_recording

JPEG_QUALITY = 92
MADE_UP_RANGE_M = 0.5, 0.75, 3.0  # at the nearest generated depth, the row's edge and the farthest
NOISE_AT_1_M, LAST_RETURN_M = 0.002, 2.8


def copy_drive(source: Path, folder: Path, size_wh: tuple[int, int], count: int, segmenter: Segmenter) -> bool:
    """Writes a recording folder with the first `count` frames of the source. False if their depth had to be made up."""
    for part in ("color", "depth"):
        (folder / part).mkdir(parents=True)
    readings = []
    with closing(open_recording(source)) as recording:
        for index, frame in enumerate(islice(recording, count)):
            name = f"{index:05}"
            bgr = cv2.resize(frame.bgr, size_wh)
            cv2.imwrite(str(folder / "color" / f"{name}.jpg"), bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
            depth = frame.depth if frame.depth is not None else made_up_depth(segmenter.segment(frame).depth, frame)
            cv2.imwrite(
                str(folder / "depth" / f"{name}.png"), cv2.resize(depth, size_wh, interpolation=cv2.INTER_NEAREST)
            )
            readings.append((name, frame.time_s, frame.odometry_m))
    if len(readings) < 2:
        raise UsageError(f"The benchmark needs at least two frames, and {source} has {len(readings)}.")
    (folder / "camera.json").write_text(json.dumps(_camera(frame, size_wh)))
    if recording.has_odometry:
        with (folder / "odometry.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("frame", "time_s", "position_m"), *readings])
    return frame.depth is not None


def made_up_depth(generated: NDArray[np.uint8], frame: Frame) -> NDArray[np.uint16]:
    """The generated depth with a sensor's noise and holes, which cost about as much to decode and fuse as real ones."""
    height, width = frame.bgr.shape[:2]
    by_level = np.interp(np.arange(256), (0, ROW_EDGE, 255), MADE_UP_RANGE_M).astype(np.float32)
    metres = by_level[enlarge_depth(generated, 0, width)[:height]]
    metres += NOISE_AT_1_M * metres**2 * np.random.default_rng(0).standard_normal(metres.shape, np.float32)
    return np.where(metres < LAST_RETURN_M, metres / frame.depth_scale_m, 0).astype(np.uint16)


def _camera(frame: Frame, size_wh: tuple[int, int]) -> dict[str, float]:
    camera = {"width": size_wh[0], "height": size_wh[1], "depth_scale": frame.depth_scale_m}
    if frame.intrinsics:
        scale = {"x": size_wh[0] / frame.bgr.shape[1], "y": size_wh[1] / frame.bgr.shape[0]}
        camera |= {name: value * scale[name[-1]] for name, value in asdict(frame.intrinsics).items()}
    return camera
