"""Cuts a patch of touching plants into round plants: the largest circles that fit in it and hardly overlap."""

import cv2
import numpy as np
from numpy.typing import NDArray

WORKING_PX = 240  # across the picture's shorter side
MIN_APART = 0.75  # times the sum of two circles' radii
MIN_RADIUS_SHARE = 0.36  # of a neighbour's: a smaller bulge is one of its leaves
LEAF_REACH = 2.2  # a plant's leaves end within this many of its circle's radii
MAX_NECK = 0.95  # of the smaller circle: two plants have a waist between them
MAX_GAP_SHARE = 0.13  # of the largest radius: a narrower gap lies between one plant's leaves
MAX_PEAKS = 2000


def _circles(inward: NDArray, min_radius_px: float) -> list[tuple[NDArray, float]]:
    """Each one's row and column, and its radius. `inward` is the distance from the patch's edge."""
    smooth = cv2.GaussianBlur(inward, (3, 3), 0)
    peaks = (smooth >= cv2.dilate(smooth, np.ones((3, 3)))) & (inward >= min(min_radius_px, max(inward.max() / 2, 1)))
    places = np.argwhere(peaks)[np.argsort(-inward[peaks], kind="stable")[:MAX_PEAKS]]
    radii, circles = inward[tuple(places.T)], []
    while len(places):
        circles.append((places[0], float(radii[0])))
        apart = np.hypot(*(places - places[0]).T)
        leaves = (radii < MIN_RADIUS_SHARE * radii[0]) & (apart < LEAF_REACH * radii[0])
        ways = np.rint(places + np.linspace(0, 1, 12)[:, None, None] * (places[0] - places)).astype(int)
        necked = inward[ways[..., 0], ways[..., 1]].min(axis=0) < MAX_NECK * radii
        others = necked & ~leaves & (apart > MIN_APART * (radii + radii[0]))
        places, radii = places[others], radii[others]
    return circles


def split_patch(patch: NDArray[np.uint8], shrink: int, min_radius_px: float) -> NDArray[np.int32]:
    """Numbers the plants of a connected patch from 1."""
    small = np.pad(patch[::shrink, ::shrink], 1)
    _, gaps, about, _ = cv2.connectedComponentsWithStats(255 - small, connectivity=4)
    inward = cv2.distanceTransform(small, cv2.DIST_L2, 5)
    narrow = (
        about[:, cv2.CC_STAT_AREA] < np.pi * (MAX_GAP_SHARE * max(inward.max(), 2 * min_radius_px / shrink)) ** 2 + 4
    )
    narrow[[0, int(gaps[0, 0])]] = False
    if narrow.any():
        inward = cv2.distanceTransform(small | narrow.take(np.asarray(gaps, np.int32)) * np.uint8(255), cv2.DIST_L2, 5)
    circles, numbers = _circles(inward, min_radius_px / shrink), (patch > 0).astype(np.int32)
    if len(circles) > 1:
        rows, columns = (axis.astype(np.float32) for axis in np.nonzero(patch))
        least, owners = np.full(len(rows), np.inf, np.float32), np.zeros(len(rows), np.int32)
        for number, (place, radius) in enumerate(circles, 1):
            row, column = ((place - 1) * shrink).tolist()
            power = (rows - row) ** 2 + (columns - column) ** 2 - (radius * shrink) ** 2  # equal where two circles meet
            owners[power < least] = number
            np.minimum(least, power, out=least)
        numbers[patch > 0] = owners
    return numbers
