"""Judges each frame, and lists the stretches of the row that were not seen well."""

from dataclasses import dataclass

import numpy as np

from edge.measure.travel import Pose
from edge.mosaic.sketch import Sketch

MIN_SHARPNESS = 0.045  # sharp 720p frames score 0.16 to 0.3; a smear of 10 px, a stem's width, scores this
DARK_LEVEL, DARK_SHARE = 24, 0.8
GLARE_LEVEL, GLARE_SHARE = 240, 0.4  # of the lower two thirds, since the sky is often burnt out
MISSING_FIELDS = 0.5  # a step this long shows a plant fewer than twice
JOIN_FIELDS = 0.15  # gaps with less than this between them are one
MAX_GAPS = 500


@dataclass(frozen=True)
class Quality:
    sharpness: float  # fine detail over coarse detail along the drive, so contrast does not matter
    fault: str  # dark, glare, blur, or empty for a good frame


def judge(sketch: Sketch) -> Quality:
    rows = sketch.grey[::3].astype(np.float32)
    fine, coarse = (float(np.square(rows[:, 2 * n :] - 2 * rows[:, n:-n] + rows[:, : -2 * n]).sum()) for n in (1, 4))
    sharpness = fine / (coarse + 1)
    lower = sketch.grey[len(sketch.grey) // 3 :]
    if np.count_nonzero(sketch.grey <= DARK_LEVEL) > DARK_SHARE * sketch.grey.size:
        return Quality(sharpness, "dark")
    if np.count_nonzero(lower >= GLARE_LEVEL) > GLARE_SHARE * lower.size:
        return Quality(sharpness, "glare")
    return Quality(sharpness, "blur" if sharpness < MIN_SHARPNESS else "")


@dataclass
class Stretch:
    """From the last good frame before it to the first one after."""

    reason: str
    start: Pose
    end: Pose
    first_frame: str
    last_frame: str


class Coverage:
    """Collects the stretches."""

    def __init__(self, field: float) -> None:
        self.stretches: list[Stretch] = []
        self._field = field
        self._last: tuple[str, Pose] | None = None
        self._open = False

    def add(self, name: str, pose: Pose, fault: str) -> None:
        last_name, last = self._last or (name, pose)
        self._last = name, pose
        if self._open:
            self.stretches[-1].end = pose
        if abs(pose.sweep - last.sweep) > MISSING_FIELDS * self._field:
            self._extend("missing", last, pose, last_name, name)
            self._open = False
        elif reason := fault or ("" if pose.position_m is not None or pose.registered else "lost"):
            self._extend(reason, last, pose, name, name)
            self._open = True
        else:
            self._open = False

    def _extend(self, reason: str, start: Pose, end: Pose, first_frame: str, last_frame: str) -> None:
        previous = self.stretches[-1] if self.stretches else None
        if previous and (
            len(self.stretches) >= MAX_GAPS
            or (previous.reason == reason and abs(start.sweep - previous.end.sweep) < JOIN_FIELDS * self._field)
        ):
            previous.end, previous.last_frame = end, last_frame
        else:
            self.stretches.append(Stretch(reason, start, end, first_frame, last_frame))
