"""Random crops of labelled pictures, in random light: bytes and OpenCV, which keep up with a CPU's training."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

UNSURE = -1  # in place of a kind
MOSAIC_SHARE, AIMED_SHARE, BLANK_SHARE = 0.35, 0.7, 0.02
LEAST_SHARE, LEAST_PX = 0.2, 6  # of a box inside a crop; with less, it is unsure
ZOOM, GENTLE_ZOOM = (0.55, 1.5), (0.75, 1.5)
GENTLE_AIMED_SHARE, GENTLE_PLAIN_SHARE = 0.4, 0.6  # plain crops keep their light
CLUTTER_SHARE, FRUITLESS_SHARE = 0.08, 0.1  # of gentle crops
LARGE_PX, SMALL_PX = 130, 20  # fruit beyond these sizes is mostly zoomed towards the middle


@dataclass(frozen=True)
class Example:
    bgr: NDArray[np.uint8]
    boxes: NDArray[np.float32]  # rows of x0, y0, x1, y1, and the kind or UNSURE


def _window(rng: np.random.Generator, example: Example, size_wh: tuple[int, int], gentle: bool) -> Example:
    """A zoomed and mirrored part of a picture, most often with a fruit in it."""
    source_wh, window_wh = np.array(example.bgr.shape[1::-1]), np.array(size_wh)
    zoom, aim = np.exp(rng.uniform(*np.log(GENTLE_ZOOM if gentle else ZOOM))), rng.uniform(0, source_wh)
    sure = example.boxes[example.boxes[:, 4] != UNSURE]
    if len(sure) and rng.random() < (GENTLE_AIMED_SHARE if gentle else AIMED_SHARE):
        sizes = np.sqrt(np.prod(sure[:, 2:4] - sure[:, :2], axis=1))
        n = rng.choice(len(sure), p=np.sqrt(sizes) / np.sqrt(sizes).sum())
        aim = (sure[n, :2] + sure[n, 2:4]) / 2
        zoom *= np.sqrt(np.clip(sizes[n], SMALL_PX, LARGE_PX) / sizes[n]) * (1 + (rng.random() < 0.06))
    scale = zoom * np.exp(rng.normal(0, 0.06, 2))
    spare = window_wh - source_wh * scale
    shift = np.clip(rng.uniform(0.05, 0.95, 2) * window_wh - aim * scale, np.minimum(spare, 0), np.maximum(spare, 0))
    inside = np.r_[np.maximum(shift, 0), np.minimum(shift + source_wh * scale, window_wh)]
    whole = example.boxes[:, :4] * np.tile(scale, 2) + np.tile(shift, 2)
    cut = whole.clip(np.tile(inside[:2], 2), np.tile(inside[2:], 2))
    sides = cut[:, 2:] - cut[:, :2]
    enough = (sides.prod(1) >= LEAST_SHARE * (whole[:, 2:] - whole[:, :2]).prod(1)) & (sides.min(1) >= LEAST_PX)
    boxes = np.c_[cut, np.where(enough, example.boxes[:, 4], UNSURE)][sides.min(1) > 1].astype(np.float32)
    matrix = np.c_[np.diag(scale), shift + (scale - 1) / 2]
    fill = (rng.choice([0, 128, rng.uniform(0, 255)]),) * 3
    bgr = cv2.warpAffine(example.bgr, matrix, size_wh, borderValue=fill)
    for axis, share in ((0, 0.5), (1, 0.1)):
        if rng.random() < share:
            bgr = cv2.flip(bgr, 1 - axis)
            boxes[:, [axis, axis + 2]] = size_wh[axis] - boxes[:, [axis + 2, axis]]
    return Example(np.asarray(bgr, np.uint8), boxes)


def _relit(rng: np.random.Generator, bgr: NDArray[np.uint8]) -> NDArray[np.uint8]:
    gain = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.06, 3)) * (rng.uniform(0.3, 0.7) if rng.random() < 0.08 else 1)
    saturation = np.exp(rng.normal(0, 0.2))
    mix = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.03, (3, 3))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18))
    lit = cv2.transform(cv2.LUT(bgr, curve.astype(np.uint8)), np.c_[gain[:, None] * mix, np.full(3, rng.normal(0, 5))])
    if rng.random() < 0.15:
        lit = cv2.blur(lit, (int(rng.choice([3, 3, 5, 7])), int(rng.choice([1, 3]))))
    if rng.random() < 0.1:
        reach = int(rng.integers(4, 24))
        lit = cv2.addWeighted(lit, 1, rng.integers(0, reach, lit.shape, np.uint8), 1, -reach / 2)
    return np.asarray(lit, np.uint8)


def _blank(rng: np.random.Generator, size_wh: tuple[int, int]) -> Example:
    """A covered lens or a bare wall of any colour, a ripe fruit's too."""
    corners = (rng.uniform(0, 255, 3) + rng.normal(0, 10, (2, 2, 1))) * rng.choice([0.03, 1, 1])
    bgr = np.asarray(cv2.resize(corners.clip(0, 255).astype(np.uint8), size_wh), np.uint8)
    return Example(bgr, np.empty((0, 5), np.float32))


def _clutter(rng: np.random.Generator, size_wh: tuple[int, int]) -> Example:
    """A wall with things on it that have a fruit's colours, and straight sides."""
    bgr = _blank(rng, size_wh).bgr
    if rng.random() < 0.3:
        bgr[:] = bgr[0, 0]
    for _ in range(rng.choice([0, 1, 3, 8, 16])):
        colour = rng.uniform(0, 255, 3) * rng.choice([(1, 1, 1), (0.3, 0.4, 1), (0.3, 1, 1), (0.2, 0.2, 0.2)])
        sides = np.exp(rng.uniform(np.log(4), np.log(size_wh[0]), 2))
        corners = cv2.boxPoints((rng.uniform(0, size_wh).tolist(), sides.tolist(), rng.normal(0, 20)))
        cv2.fillConvexPoly(bgr, (corners + rng.normal(0, 0.1 * sides.min(), (4, 2))).astype(np.int32), colour.tolist())
    shade = cv2.resize(rng.uniform(rng.choice([0.5, 1]), 1, (3, 3)).astype(np.float32), size_wh)[..., None]
    soft = cv2.GaussianBlur((bgr * shade).astype(np.uint8), (0, 0), rng.uniform(0.5, 2))
    return Example(np.asarray(soft, np.uint8), np.empty((0, 5), np.float32))


class Crops:
    """Draws from several sets of pictures, each with its share. Gentle crops are more like the pictures as they are."""

    def __init__(
        self, sets: Sequence[Sequence[Example]], shares: Sequence[float], fruitless: Sequence[Example] = ()
    ) -> None:
        """`fruitless` pictures are among the gentle crops only."""
        self._fruitless = fruitless
        self._sets, self._shares = sets, np.divide(shares, sum(shares))

    def _piece(self, rng: np.random.Generator, size_wh: tuple[int, int], gentle: bool = False) -> Example:
        lot = rng.random()
        if gentle and lot < CLUTTER_SHARE:
            piece = _clutter(rng, size_wh)
        elif gentle and self._fruitless and lot < CLUTTER_SHARE + FRUITLESS_SHARE:
            piece = _window(rng, self._fruitless[int(rng.integers(len(self._fruitless)))], size_wh, gentle)
        elif lot < BLANK_SHARE:
            piece = _blank(rng, size_wh)
        else:
            examples = self._sets[rng.choice(len(self._sets), p=self._shares)]
            piece = _window(rng, examples[int(rng.integers(len(examples)))], size_wh, gentle)
        if gentle and rng.random() < GENTLE_PLAIN_SHARE:
            return piece
        return Example(_relit(rng, piece.bgr), piece.boxes)

    def draw(self, rng: np.random.Generator, side_px: int, gentle: bool = False) -> Example:
        if gentle or rng.random() >= MOSAIC_SHARE:
            return self._piece(rng, (side_px, side_px), gentle)
        x, y = (rng.uniform(0.35, 0.65, 2) * side_px).astype(int).tolist()
        bgr, boxes = np.empty((side_px, side_px, 3), np.uint8), []
        for left, right in ((0, x), (x, side_px)):
            for top, bottom in ((0, y), (y, side_px)):
                piece = self._piece(rng, (right - left, bottom - top))
                bgr[top:bottom, left:right] = piece.bgr
                boxes.append(piece.boxes + np.array([left, top, left, top, 0], np.float32))
        return Example(bgr, np.vstack(boxes))
