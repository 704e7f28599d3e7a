"""Compares the heads found in a frame with its one labelled target."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from edge.measure.heads import Head
from edge.training.labelled import Target

SAME_HEAD_PX, SAME_FLOWER_PX = 60, 20  # hidden tips are labelled to about 20 px, and a flower is about 30 across
WIDTH_REACH_PX = 20


@dataclass(frozen=True)
class OrganScore:
    tip_error_px: float = np.nan  # NaN: the head was not found
    width_errors_px: list[float] = field(default_factory=list)  # signed; infinite where no width was given
    flowers_matched: int = 0
    flowers_reported: int = 0


def score_organs(target: Target, heads: Sequence[Head]) -> OrganScore:
    errors_px = [float(np.linalg.norm(head.tip_xy - target.tip_xy)) for head in heads]
    if min(errors_px, default=np.inf) > SAME_HEAD_PX:
        return OrganScore()
    head = heads[int(np.argmin(errors_px))]
    width_errors_px = []
    for middle, width_px in target.widths():
        apart_px = np.where(np.isfinite(head.stem_width_px), np.linalg.norm(head.stem_xy - middle, axis=1), np.inf)
        given = apart_px.min() <= WIDTH_REACH_PX
        width_errors_px.append(float(head.stem_width_px[apart_px.argmin()] - width_px) if given else np.inf)
    close = cdist(np.reshape(target.flowers_xy, (-1, 2)), head.flowers_xy) <= SAME_FLOWER_PX
    matched = int(close[linear_sum_assignment(close, maximize=True)].sum())
    return OrganScore(min(errors_px), width_errors_px, matched, len(head.flowers_xy))
