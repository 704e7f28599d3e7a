"""Finds the heads in one picture's organ maps."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.inference import contract
from edge.measure import ridges
from edge.measure.ridges import SIGNED

# Heat below which nothing is a candidate; a hidden tip is faint, and its stem must vouch for it.
LEAST_TIP, LEAST_STEM, LEAST_FLOWER = 0.12, 0.2, 0.35
# A head below SURE_CONFIDENCE is not believed from one picture, but helps to follow one that another frame is sure of.
LEAST_CONFIDENCE, SURE_CONFIDENCE = 0.25, 0.38
TOP_MARGIN_PX = 8  # a head that begins this high is a stem that leaves the picture
LEAVING_HEAT, LEAVING_ROWS = 0.5, 60  # with no tip to vouch for it, such a stem must be plain and long
TIP_REACH_CELLS = 4
VOUCHING_ROWS = 20  # a head needs about 80 px of stem in view
SAME_STEM_PX = 4.0
# In stem widths (about 10 mm), which keeps them free of distance and lens.
FLOWER_REACH_WIDTHS, SAME_TRUSS_WIDTHS = 16.0, 5.0


@dataclass(frozen=True)
class Head:
    """The top of one plant of the nearest row, in pixels of one picture."""

    tip_xy: NDArray[np.float64]  # [2]
    stem_xy: NDArray[np.float64]  # [n, 2], from the tip down, a point about every 4 px
    stem_width_px: NDArray[np.float64]  # [n], at right angles to the stem; NaN under a leaf, clip or joint
    flowers_xy: NDArray[np.float64]  # [m, 2], the open flowers
    trusses_xy: NDArray[np.float64]  # [m, 2], where each flower's truss joins the stem
    confidence: float

    @property
    def cut_off(self) -> bool:
        """Its tip may be only where the stem leaves the top of the picture."""
        return bool(self.tip_xy[1] < TOP_MARGIN_PX)

    @property
    def sure(self) -> bool:
        """Whether one picture is enough to report it."""
        return self.confidence >= SURE_CONFIDENCE and not self.cut_off


def _stem_below(
    tip_xy: NDArray[np.float64], tip_heat: float, crests: ridges.Ridges, organs: NDArray[np.uint8]
) -> Head | None:
    path = ridges.follow_down(crests, tip_xy)
    firm = np.flatnonzero(path[:, 2] > 1.75 * LEAST_STEM)
    if len(firm) < VOUCHING_ROWS / 2:
        return None
    path = path[: firm[-1] + 1]
    rows = np.arange(int(tip_xy[1] / contract.MAP_STRIDE + 0.5) + 1, int(path[-1, 0]) + 1)
    ys = ridges.to_pixels(rows.astype(float))
    xs = np.interp(ys, np.r_[tip_xy[1], ridges.to_pixels(path[:, 0])], np.r_[tip_xy[0], path[:, 1]])
    xs = np.convolve(np.r_[tip_xy[0], xs, xs[-1]], [0.25, 0.5, 0.25], "valid")  # jitter would lengthen the stem
    heat = np.zeros(len(rows))
    heat[path[:, 0].astype(int) - rows[0]] = path[:, 2]

    column, share = np.divmod(((xs + 0.5) / contract.MAP_STRIDE - 0.5).clip(0, organs.shape[1] - 1.001), 1)
    left, right = (SIGNED[organs[rows, column.astype(int) + n]] for n in (0, 1))
    on_stem = left + (right - left) * share[:, None]
    width_px = contract.MID_WIDTH_PX * np.exp(contract.WIDTH_LOG_SPAN * on_stem[:, contract.WIDTH])
    width_px[(on_stem[:, contract.CLEAR] < 0) | (heat < 2 * LEAST_STEM)] = np.nan
    support = np.sort(heat)[-VOUCHING_ROWS:].sum() / VOUCHING_ROWS
    confidence = float(np.sqrt(tip_heat * support))
    none = np.empty((0, 2))
    return Head(tip_xy, np.vstack([tip_xy, np.c_[xs, ys]]), np.r_[np.nan, width_px], none, none, confidence)


def _shares_stem(head: Head, other: Head) -> bool:
    (xs, ys), (other_xs, other_ys) = head.stem_xy.T, other.stem_xy.T
    apart = np.abs(xs - np.interp(ys, other_ys, other_xs, left=np.inf, right=np.inf))
    return bool((apart < SAME_STEM_PX).sum() > min(len(head.stem_xy), len(other.stem_xy)) / 2)


def _to_joints(xy: NDArray[np.float64], organs: NDArray[np.uint8]) -> NDArray[np.float64]:
    cells = ((xy + 0.5) // contract.MAP_STRIDE).astype(int)
    offsets = SIGNED[organs[cells[:, 1], cells[:, 0], contract.TRUSS_DX :]] * contract.TRUSS_REACH_PX
    return np.asarray(ridges.to_pixels(cells) + offsets)


def _joint_near(stem_xy: NDArray[np.float64], place: int, organs: NDArray[np.uint8]) -> tuple[float, float]:
    """Flowers place their truss's joint roughly; the stem around that place sees it from closer."""
    xs, ys = stem_xy.T
    y = ys[place]
    for _ in range(2):
        voters = stem_xy[np.abs(ys - y) < contract.TRUSS_HOMING_PX / 2]
        y = np.clip(np.median(_to_joints(voters, organs)[:, 1]), ys[0], ys[-1])
    return float(np.interp(y, ys, xs)), float(y)


def _with_flowers(heads: list[Head], heat: NDArray[np.uint8], organs: NDArray[np.uint8]) -> list[Head]:
    """Each flower goes to the stem that its truss leads to."""
    flowers, _ = ridges.peaks(heat, LEAST_FLOWER, 1)
    joints = _to_joints(flowers, organs)
    misses = [np.linalg.norm(joints[:, None] - head.stem_xy, axis=2) for head in heads]
    owners = np.argmin([miss.min(axis=1) for miss in misses], axis=0)
    result = []
    for n, (head, miss) in enumerate(zip(heads, misses, strict=True)):
        width_px = np.fmax.reduce(head.stem_width_px, initial=contract.MID_WIDTH_PX / 2)
        places = miss.argmin(axis=1)
        own = (owners == n) & (np.linalg.norm(flowers - head.stem_xy[places], axis=1) < FLOWER_REACH_WIDTHS * width_px)
        own &= miss.min(axis=1) < SAME_TRUSS_WIDTHS * width_px
        places = places[own]
        together = np.abs(places[:, None] - places) * contract.MAP_STRIDE < SAME_TRUSS_WIDTHS * width_px
        agreed = together @ places // together.sum(axis=1)
        trusses = np.reshape([_joint_near(head.stem_xy, place, organs) for place in agreed], (-1, 2))
        result.append(replace(head, flowers_xy=flowers[own], trusses_xy=trusses))
    return result


def find_heads(organs: NDArray[np.uint8]) -> list[Head]:
    """From left to right. A head is a tip with a stem below it; of several tips on one stem, the surest counts.

    A stem that leaves the top of the picture is a head that is not `sure`, so that a pass can say what it missed.
    """
    if min(organs.shape[:2]) < 3:
        return []
    stem, tip, flower = (
        np.asarray(cv2.extractChannel(organs, n), np.uint8) for n in (contract.STEM, contract.TIP, contract.FLOWER)
    )
    crests = ridges.ridges(stem, LEAST_STEM)
    heads: list[Head] = []
    for tip_xy, tip_heat in zip(*ridges.peaks(tip, LEAST_TIP, TIP_REACH_CELLS), strict=True):
        head = _stem_below(tip_xy, tip_heat, crests, organs)
        if head and head.confidence >= LEAST_CONFIDENCE and not any(_shares_stem(head, other) for other in heads):
            heads.append(head)
    for x, height in crests.get(1, ()):
        head = _stem_below(np.array([x, 0.0]), height, crests, organs) if height >= LEAVING_HEAT else None
        if head and len(head.stem_xy) >= LEAVING_ROWS and not any(_shares_stem(head, other) for other in heads):
            heads.append(head)
    return sorted(_with_flowers(heads, flower, organs), key=lambda head: head.tip_xy[0]) if heads else []
