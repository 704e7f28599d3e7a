"""The nearest tip in the current frame, for the robot's arm."""

from collections.abc import Sequence

import numpy as np

from edge.config import Config
from edge.measure.lens import Lens
from edge.measure.tracker import Track

MIN_SIGHTINGS = 2  # an arm is not sent after a head that showed in one frame


def nearest_tip(tracks: Sequence[Track], lens: Lens, config: Config) -> tuple[float, float, float] | None:
    """In the camera's axes, in metres; None without a scale. `tracks` are those seen in this frame."""
    tips = []
    for track in tracks if lens.known else ():
        if track.frames.total() < MIN_SIGHTINGS or track.last.cut_off:
            continue
        tip = track.last.stem[0]
        if track.depth and (z_m := float(track.depth.at(tip[1]))) <= config.measure.max_distance_m:
            tips.append(np.append(tip, 1) * z_m @ lens.to_level)
    return tuple(min(tips, key=np.linalg.norm).tolist()) if tips else None
