"""One head in one frame, in the row's own axes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.measure.heads import Head
from edge.measure.lens import Floats, Lens
from edge.measure.quality import Quality
from edge.measure.travel import Pose
from edge.mosaic.sketch import Sketch
from edge.sources.frame import Frame

SAME_STEM = 0.025  # two lines this close (in slope; 2 cm) are one stem


@dataclass(eq=False)
class Sighting:
    """Points are slopes (see lens.py). It holds no picture, so a plant's dozens of sightings stay small."""

    pose: Pose  # may be corrected later
    quality: Quality
    elapsed_s: float
    confidence: float
    cut_off: bool
    stem: Floats  # [n, 2], from the tip down
    rows: Floats  # [n], the stem's second slope, made never to fall so that it can be interpolated on
    thickness: Floats  # [n], the diameter over level z; NaN where the stem is not clear
    surface_m: Floats | None  # [n], level z of the stem's front by the sensor; NaN without a return
    flowers: Floats  # [m, 2]
    trusses: Floats  # [m, 2]
    near: NDArray[np.uint8]  # the frame's mask, small
    on_mask: float  # the share of the stem that lies on it

    @classmethod
    def of(
        cls, head: Head, frame: Frame, lens: Lens, pose: Pose, quality: Quality, sketch: Sketch, elapsed_s: float
    ) -> "Sighting":
        stem_xy = head.stem_xy if len(head.stem_xy) else head.tip_xy[None]
        widths = head.stem_width_px if len(head.stem_xy) else np.array([np.nan])
        stem, level_z = lens.level(stem_xy)
        surface_m = None
        if frame.depth is not None and lens.known:
            x, y = stem_xy.round().astype(int).clip(0, np.subtract(lens.size_wh, 1)).T
            counts = frame.depth[y, x]
            surface_m = np.where(counts > 0, counts * frame.depth_scale_m * level_z, np.nan)
        thickness = lens.cylinder_angles(stem_xy, widths) / level_z
        flowers, trusses = (lens.level(xy.reshape(-1, 2))[0] for xy in (head.flowers_xy, head.trusses_xy))
        x, y = (stem_xy // sketch.shrink).astype(int).clip(0, np.subtract(sketch.near.shape[::-1], 1)).T
        mask = sketch.near, np.count_nonzero(sketch.near[y, x]) / len(x)
        rows = np.maximum.accumulate(stem[:, 1])
        belief = head.confidence, head.cut_off
        return cls(pose, quality, elapsed_s, *belief, stem, rows, thickness, surface_m, flowers, trusses, *mask)

    def at_rows(self, rows: Floats, values: Floats) -> Floats:
        """A quantity of the stem at these second slopes; NaN beyond its ends."""
        return np.interp(rows, self.rows, values, left=np.nan, right=np.nan)

    def offset_from(self, other: "Sighting") -> float:
        """How far this stem lies to the right of the other. Whole lines are compared, since a tip may jump."""
        shared = self.stem[::4, 0] - other.at_rows(self.rows[::4], other.stem[:, 0])
        shared = np.sort(shared[np.isfinite(shared)])
        if len(shared):
            return float(shared[len(shared) // 2])
        below = self.rows[0] > other.rows[-1]
        return float(self.stem[0, 0] - other.stem[-1, 0] if below else self.stem[-1, 0] - other.stem[0, 0])


def one_a_stem(sightings: list[Sighting]) -> list[Sighting]:
    """Where a leaf cuts a stem in two and each part was given a tip, keeps the upper part.

    A stem without a tip hides no head: it may be a taller one, crossing behind.
    """
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda s: (s.cut_off, s.rows[0])):
        if all(abs(sighting.offset_from(other)) > SAME_STEM for other in kept):
            kept.append(sighting)
    return kept
