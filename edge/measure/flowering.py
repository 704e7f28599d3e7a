"""A head's open flowers and flowering height, from all its views."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from edge.measure.lens import Floats
from edge.measure.sighting import Sighting

# A flower's lag is how much less it moves than the stem: 0 at the stem's distance, 0.33 at one and a half times that.
LAGS = np.arange(-0.35, 0.75, 0.025)
MAX_OWN_LAG = 0.24
SAME_FLOWER, MIN_BASELINE = 0.009, 0.06  # in slope
MAX_VIEWS = 24
FULLER_VIEWS = 0.85  # leaves hide flowers, so the count is this quantile of the views' counts
TRUSS_AGREES_MM = 20
MIN_TRUSS_SHARE = 0.25  # of the views that show flowers
JOINT_ERROR_MM = 11  # of the generator's guess from the flowers alone
JOINT_MM = 9  # a joint hides this much of the stem's outline
JOINT_TRUST = 4.0  # the log odds against a joint where every view shows a clear stem

Flowers = Mapping[Sighting, NDArray[np.bool_]]


def own_flowers(views: Sequence[Sighting]) -> Flowers:
    """Which of each view's flowers are this plant's. One in the row behind passes behind the stem, and lags it."""
    views = views[:: -(-len(views) // MAX_VIEWS)]
    counts = [len(view.flowers) for view in views]
    shifts = np.array([view.offset_from(views[len(views) // 2]) for view in views])
    shift, (across, row) = np.repeat(shifts, counts), np.concatenate([view.flowers for view in views]).T
    one, other = np.nonzero(
        (np.abs(row[:, None] - row) < SAME_FLOWER) & (np.abs(shift[:, None] - shift) > MIN_BASELINE)
    )
    baseline = (shift[other] - shift[one])[:, None]
    miss = np.abs((across[other] - across[one])[:, None] - baseline * (1 - LAGS))
    votes = np.zeros((len(row), len(LAGS)))
    np.add.at(votes, one, miss < SAME_FLOWER + 0.0125 * np.abs(baseline))
    near, far = (votes[:, lags].max(axis=1, initial=0) for lags in (LAGS <= MAX_OWN_LAG, LAGS > MAX_OWN_LAG))
    own = (near >= far) & (near > 0) if np.ptp(shifts) > 2 * MIN_BASELINE else np.ones(len(row), bool)
    return dict(zip(views, np.split(own, np.cumsum(counts)[:-1]), strict=True))


def count_open(flowers: Flowers) -> int | None:
    """None when no flower was seen, since there may be some behind a leaf."""
    counts = sorted(int(own.sum()) for own in flowers.values())
    if np.count_nonzero(counts) < min(2, len(counts)):
        return None
    return counts[int(FULLER_VIEWS * len(counts))] or None


def flowering_height_mm(flowers: Flowers, along: Mapping[Sighting, Floats]) -> float | None:
    """The highest joint that enough views agree on. `along` has each stem point's distance from the tip."""
    heights, owners = [], []
    for number, (view, own) in enumerate(flowers.items()):
        for truss in view.trusses[own & np.isfinite(view.trusses).all(axis=1)]:
            heights.append(along[view][np.square(view.stem - truss).sum(axis=1).argmin()])
            owners.append(number)
    joints, views = np.array(heights), np.array(owners)
    needed = max(min(2, len(flowers)), MIN_TRUSS_SHARE * len(set(owners)))
    for joint in np.sort(joints[joints > 0]):
        if len(set(views[np.abs(joints - joint) <= TRUSS_AGREES_MM])) >= needed:
            for _ in range(3):  # from the cluster's upper edge to its middle
                joint = np.median(joints[np.abs(joints - joint) <= 1.5 * TRUSS_AGREES_MM])
            return _at_node(joint, along)
    return None


def _at_node(guess_mm: float, along: Mapping[Sighting, Floats]) -> float:
    """Where a truss joins, the stem's outline is broken in every view; the guess is drawn to such a place."""
    steps = np.arange(-3 * JOINT_ERROR_MM, 3 * JOINT_ERROR_MM + 1)
    places = guess_mm + steps
    clear = np.mean([np.interp(places, mm, np.isfinite(view.thickness)) for view, mm in along.items()], axis=0)
    clear = np.convolve(np.pad(clear, JOINT_MM // 2, "edge"), np.ones(JOINT_MM) / JOINT_MM, "valid")
    odds = np.exp(-0.5 * (steps / JOINT_ERROR_MM) ** 2 - JOINT_TRUST * clear) * (places > 0)
    return float(np.interp(odds.sum() / 2, np.cumsum(odds) - odds / 2, places))
