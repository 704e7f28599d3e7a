"""Pastes real plants into a crop, in its row or behind it: few labelled plants make many scenes."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.training import samples
from edge.training.samples import DEPTH, FULL, HEATS, UNKNOWN, Sample

SKY_LEVEL, LEAF_LEVEL = 225, 180
SECOND_ROW_DEPTH = 0.55
NEAR_BELOW = FULL // 2
OPACITY = (np.arange(256, dtype=np.float32) / 255 * 2 - 0.75).clip(0, 1)  # keeps within the outline


def cutout(sample: Sample) -> Sample:
    """A frame's labelled plants, less any fringe of sky that would give their outline away."""
    planes, step = sample.planes.copy(), samples.PLANE_STRIDE
    planes[DEPTH][sample.bgr[::step, ::step].min(axis=2) > SKY_LEVEL] = UNKNOWN
    return Sample(sample.bgr, planes)


def _foliage(bgr: NDArray[np.uint8]) -> NDArray[np.float64]:
    sparse = bgr[::16, ::16].reshape(-1, 3)
    leafy = sparse[sparse.min(axis=1) < LEAF_LEVEL]
    return np.asarray((leafy.sum(axis=0) + 100) / (len(leafy) + 1))


def _blend(crop: Sample, bgr: NDArray[np.uint8], cover: NDArray[np.bool_], rng: np.random.Generator) -> None:
    """Matched in colour, so that a change of exposure does not give the outline away."""
    matched = cv2.transform(bgr, np.diag(_foliage(crop.bgr) / _foliage(bgr) * rng.uniform(0.85, 1.15)))
    opacity = cv2.LUT(cv2.resize(cover.view(np.uint8) * 255, bgr.shape[1::-1]), OPACITY)
    cv2.blendLinear(matched, crop.bgr, opacity, 1 - opacity, crop.bgr)


def paste_in_front(crop: Sample, plants: Sample, rng: np.random.Generator) -> None:
    cover = plants.planes[DEPTH] < NEAR_BELOW
    _blend(crop, plants.bgr, cover, rng)
    for plane, front in zip(crop.planes, plants.planes, strict=True):
        cv2.copyTo(front, cover.view(np.uint8), plane)
    heats = plants.planes[HEATS]  # a hidden tip or stem lies outside the outline
    np.maximum(crop.planes[HEATS], heats * (heats != UNKNOWN), out=crop.planes[HEATS])


def paste_behind(crop: Sample, plants: Sample, rng: np.random.Generator) -> None:
    """Without such plants, the network learns that whatever was pasted is near."""
    depth = crop.planes[DEPTH]
    cover = (plants.planes[DEPTH] < NEAR_BELOW) & (depth >= NEAR_BELOW) & (depth != UNKNOWN)
    soft = cv2.GaussianBlur(plants.bgr, (3, 3), rng.uniform(0.3, 0.7))  # shrinking sharpens; distance does not
    _blend(crop, np.asarray(soft, np.uint8), cover, rng)
    depth[cover] = samples.signed_bytes(SECOND_ROW_DEPTH)
