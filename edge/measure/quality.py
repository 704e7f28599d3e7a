"""Judges whether a frame is fit to be measured."""

from dataclasses import dataclass

import numpy as np

from edge.mosaic.sketch import Sketch

MIN_SHARPNESS = 0.045  # sharp 720p frames score 0.16 to 0.3; a smear of 10 px, a stem's width, scores this
DARK_LEVEL, DARK_SHARE = 24, 0.8
GLARE_LEVEL, GLARE_SHARE = 240, 0.4  # of the lower two thirds, since the sky is often burnt out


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
