"""A fruit's size in millimetres, from its outline and its distance."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.fruit.colour import inner_pixels
from edge.measure.lens import Floats, Lens
from edge.sources.frame import Frame

EDGE_PX = 2  # a box this close to the picture's edge may be cut by it
DEPTH_SHARE = 0.4  # of a fruit's spots must have a return
DEPTH_QUANTILE = 0.6  # leaves in front are more common than gaps
BULGE = 0.88  # the mean height of the skin at those spots above the centre, in radii

# The outline is sought along rays, in a frame where the box is the square from -1 to 1.
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_RADII = np.linspace(0.45, 1.25, 41)
_SPOTS = (_RAYS[:, None] * _RADII[:, None]).astype(np.float32)
_CIRCLES = np.mgrid[-0.16:0.17:0.04, -0.16:0.17:0.04, 0.72:1.03:0.02].reshape(3, -1).T  # centre and radius
_REACH = (_CIRCLES[:, :2] @ _RAYS.T + _CIRCLES[:, 2:] - _RADII[0]) / (_RADII[1] - _RADII[0])
_ON_CIRCLE = (np.rint(_REACH - 0.5).clip(0, len(_RADII) - 2) + np.arange(len(_RAYS)) * (len(_RADII) - 1)).astype(
    np.intp
)
USUAL_RADIUS, RADIUS_DOUBT = 0.9, 0.3  # people, and so the detector, draw a box about a tenth too large


def tightened(bgr: NDArray[np.uint8], box_xyxy: NDArray) -> Floats:
    """The box of the ellipse inside a detector's box that best follows an edge all round."""
    centre, half = (box_xyxy[:2] + box_xyxy[2:]) / 2, (box_xyxy[2:] - box_xyxy[:2]) / 2
    left, top = np.maximum(centre - 1.3 * half - 1, 0).astype(int)
    right, bottom = (centre + 1.3 * half + 2).astype(int)
    spots = (_SPOTS * half + centre - 0.5 - (left, top)).astype(np.float32)
    rays = cv2.remap(bgr[top:bottom, left:right], spots, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    change = cv2.blur(np.abs(np.diff(rays.astype(np.float32), axis=1)).sum(axis=2), (3, 1))
    change /= change.max(axis=1, keepdims=True) + 8  # each ray has one vote; a flat one has less
    likely = np.exp(-(((_CIRCLES - (0, 0, USUAL_RADIUS)) / RADIUS_DOUBT) ** 2).sum(axis=1) / 2)
    x, y, radius = _CIRCLES[((change.ravel()[_ON_CIRCLE].sum(axis=1) + 1e-3) * likely).argmax()]
    return np.r_[centre + half * (x - radius, y - radius), centre + half * (x + radius, y + radius)]


def cut_sides(boxes_xyxy: NDArray, size_wh: tuple[int, ...]) -> NDArray[np.bool_]:
    """[boxes, 2]: whether the picture's edge cuts each one's width, and its height."""
    return (boxes_xyxy[:, :2] < EDGE_PX) | (boxes_xyxy[:, 2:] > np.subtract(size_wh, EDGE_PX))


def diameter_per_m(tight_xyxy: Floats, lens: Lens) -> float:
    """A fruit's width for each metre of its centre's depth. A pinhole stretches what lies off its axis."""
    left, _, right, _ = tight_xyxy - 0.5
    first, last = np.arctan((np.array([left, right]) - lens.centre_xy[0]) / lens.focal_xy[0])
    return float(2 * np.sin((last - first) / 2) / np.cos((first + last) / 2))


def sensed_depths_m(frame: Frame, boxes_xyxy: NDArray, lens: Lens) -> Floats:
    """Of each fruit's centre, by the depth sensor; NaN where it has too few returns."""
    if frame.depth is None:
        return np.full(len(boxes_xyxy), np.nan)
    spots = np.sort(inner_pixels(frame.depth, boxes_xyxy), axis=1)
    returns = np.count_nonzero(spots, axis=1)
    at = spots.shape[1] - 1 - ((1 - DEPTH_QUANTILE) * returns).astype(np.intp)
    skin_m = spots[np.arange(len(spots)), at] * frame.depth_scale_m
    radius_per_m = USUAL_RADIUS * (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]).max(axis=1) / 2 / lens.focal_xy[0]
    return np.where(returns >= DEPTH_SHARE * spots.shape[1], skin_m / (1 - BULGE * radius_per_m.clip(max=0.5)), np.nan)
