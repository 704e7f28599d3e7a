"""One frame's fruit, in the row's own axes."""

import numpy as np

from edge.fruit.detector import Detections
from edge.fruit.overlay import PORTRAIT_SIZES
from edge.fruit.size import cut_sides, sensed_depths_m
from edge.fruit.tracker import Glimpse
from edge.measure.lens import Lens
from edge.tasks.interface import Sight

MIN_WIDTH_PX = 12  # a cherry tomato at 1.25 m is wider; smaller boxes are too unsteady to follow


def glimpses_of(found: Detections, sight: Sight, lens: Lens, at_m: float, farthest_m: float | None) -> list[Glimpse]:
    """Leaves out fruit that the sensor puts beyond `farthest_m`, and fruit that the picture's sides cut."""
    boxes, bgr = found.boxes_xyxy, sight.frame.bgr
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    slopes, level_z = lens.level(centres - 0.5)
    sensed_m = sensed_depths_m(sight.frame, boxes, lens) * level_z if farthest_m else np.full(len(boxes), np.nan)
    cut = cut_sides(boxes, lens.size_wh)
    widths = sizes[:, 0] / lens.focal_xy[0] / np.hypot(1, slopes[:, 0])  # as it would be straight ahead
    reach = PORTRAIT_SIZES * sizes.max(axis=1, keepdims=True) / 2 + 2
    squares = np.hstack([centres - reach, centres + reach]).clip(0).astype(int).tolist()
    numbers = np.column_stack([slopes, widths, found.redness, found.confidences, sensed_m]).tolist()
    glimpses = []
    for n in np.flatnonzero(~cut[:, 0] & (sizes[:, 0] >= MIN_WIDTH_PX) & ~(sensed_m > (farthest_m or 0))):
        left, top, right, bottom = squares[n]
        across, down, size, redness, confidence, depth_m = numbers[n]
        glimpses.append(
            Glimpse(
                at_m=at_m,
                across=across,
                down=down,
                size=size,
                redness=redness,
                confidence=confidence,
                sensed_m=depth_m,
                kind=int(found.kinds[n]),
                pose=sight.pose,
                elapsed_s=sight.elapsed_s,
                box_xyxy=boxes[n],
                cut=bool(cut[n, 1]),
                bgr=bgr[top:bottom, left:right].copy(),
                corner_xy=(left, top),
            )
        )
    return glimpses
