"""`net` as a job for a batch of pictures."""

from contextlib import nullcontext
from functools import partial

import cv2
import numpy as np

from edge.config.scan import MountSettings
from edge.measure.lens import Lens
from edge.net.grade import MIN_FRUIT_PX, Grade, grade_melon, grade_whole_picture
from edge.net.measures import describe, distance_m
from edge.net.outline import find_melon
from edge.net.overlay import draw_overlay
from edge.picture_batch import Findings, PictureJob
from edge.publish.picture_files import OVERLAY
from edge.sources.frame import Frame

NO_MELON = f"no melon was found; it must be cream to green, over a third of the picture high and {MIN_FRUIT_PX} px wide"


def net_job(mount: MountSettings) -> PictureJob:
    return PictureJob((OVERLAY,), f"net {mount.fov_deg}", lambda: nullcontext(partial(examine, mount)), with_depth=True)


def examine(mount: MountSettings, frame: Frame) -> Findings:
    outline, lens = find_melon(frame.bgr), Lens.of(frame, mount)
    grade = grade_melon(frame.bgr, outline) if outline else grade_whole_picture(frame.bgr)
    document = describe(grade or Grade("", 0), outline, lens, distance_m(frame, outline, lens))
    document |= {
        "net_contrast": grade and round(grade.contrast, 4),
        "box_xywh": outline and cv2.boundingRect(outline.points().round().astype(np.int32)),
    }
    if grade is None:
        document |= {"grade": None, "note": NO_MELON}
    return Findings(document, {OVERLAY: draw_overlay(frame.bgr, outline, grade)})
