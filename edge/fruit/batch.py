"""`fruit` as a job for a batch of pictures."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np

from edge.config import Config
from edge.config.scan import MountSettings
from edge.fruit.colour import ripeness
from edge.fruit.detector import Detector
from edge.fruit.model import load_fruit_model
from edge.fruit.overlay import draw_overlay
from edge.fruit.size import cut_sides, diameter_per_m, sensed_depths_m, tightened
from edge.imaging.grey import is_grey
from edge.measure.lens import Lens
from edge.picture_batch import Examine, Findings, PictureJob
from edge.publish.picture_files import OVERLAY
from edge.sources.frame import Frame


def fruit_job(config: Config) -> PictureJob:
    @contextmanager
    def start() -> Iterator[Examine]:
        with closing(Detector(config)) as detector:
            yield partial(examine, detector, config.mount)

    model = load_fruit_model(config.fruit.model).name
    recipe = f"fruit {model} {config.fruit.min_confidence} {config.mount.model_dump_json()}"
    return PictureJob((OVERLAY,), recipe, start, with_depth=True)


def examine(detector: Detector, mount: MountSettings, frame: Frame) -> Findings:
    found, fruit, grey = detector.detect(frame.bgr), [], is_grey(frame.bgr)
    for n, size in enumerate(_sizes(frame, found.boxes_xyxy, mount)):
        kind, (left, top, right, bottom) = detector.model.kinds[found.kinds[n]], found.boxes_xyxy[n].tolist()
        share, stage = ripeness(kind, float(found.redness[n]), grey)
        box = [round(value, 1) for value in (left, top, right - left, bottom - top)]
        about = {"kind": kind.name, "ripeness": share, "stage": stage or None}
        fruit.append({"box_xywh": box, **about, "confidence": round(float(found.confidences[n]), 3), **size})
    return Findings({"model": detector.model.name, "fruit": fruit}, {OVERLAY: draw_overlay(frame.bgr, fruit)})


def _sizes(frame: Frame, boxes_xyxy: np.ndarray, mount: MountSettings) -> Iterator[dict[str, Any]]:
    """The configured distance is for pictures without depth: where a sensor gives none, the fruit may be far."""
    lens = Lens.of(frame, mount)
    depths_m, source = sensed_depths_m(frame, boxes_xyxy, lens), "depth"
    if frame.depth is None and mount.distance_m:
        depths_m, source = mount.distance_m / lens.level((boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2)[1], "configured"
    for box, depth_m, cut in zip(boxes_xyxy, depths_m, cut_sides(boxes_xyxy, lens.size_wh), strict=True):
        if frame.depth is None and not mount.distance_m:
            note = "no scale: there is no depth picture, and mount.distance_m is not set"
        elif not lens.known:
            note = "no scale: there is no camera.json, and mount.fov_deg is not set"
        elif not depth_m > 0:
            note = "the depth sensor has no return on it"
        elif cut.any():
            note = "cut by the picture's edge"
        else:
            diameter_mm = round(float(1000 * depth_m * diameter_per_m(tightened(frame.bgr, box), lens)), 1)
            yield {"diameter_mm": diameter_mm, "scale_source": source, "note": ""}
            continue
        yield {"diameter_mm": None, "scale_source": "none", "note": note}
