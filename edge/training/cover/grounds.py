"""Backgrounds for rendered plants: soils of many colours and grains, rafts, pots and clutter."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import data

from edge.training.simulator.blades import clouds

Picture = NDArray[np.uint8]  # BGR, and the mask as a fourth channel
Paint = NDArray[np.float32]

PHOTOGRAPHS = "brick", "gravel", "coffee", "chelsea", "rocket", "astronaut"  # scikit-image's: CC0 or public domain
WHITES_BGR = (232, 230, 228), (255, 255, 240), (255, 255, 255)
FLOORS_BGR = *WHITES_BGR, (150, 155, 160), (35, 35, 35), (115, 155, 200), (50, 70, 100)
# Loam, peat, sand, red earth, concrete and ochre.
SOILS_BGR = (70, 90, 115), (40, 48, 58), (135, 165, 190), (75, 100, 150), (140, 145, 155), (85, 125, 155)
WEATHERED_SHARE = 0.6


def warped(picture: Picture, rng: np.random.Generator, zoom: float, side_px: int) -> Picture:
    """A random square of `picture`, turned and enlarged."""
    size_wh = np.array(picture.shape[1::-1])
    margin = np.minimum(side_px / zoom / 3, size_wh / 2)
    centre = rng.uniform(margin, size_wh - margin)
    turn = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), zoom)
    turn[:, 2] += side_px / 2 - centre
    return np.asarray(cv2.warpAffine(picture, turn, (side_px, side_px), borderMode=cv2.BORDER_REFLECT), np.uint8)


def _any_colour(rng: np.random.Generator) -> list[float]:
    """Hardware is mostly white, grey, black or brown, and sometimes bright."""
    if rng.random() < 0.15:
        hue = rng.uniform(*((88, 122) if rng.random() < 0.6 else (9, 24)))  # blue or orange: no leaf's colour
        hsv = np.array([[(hue, rng.uniform(60, 255), rng.uniform(90, 255))]], np.uint8)
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, 0].tolist()
    return (np.array(FLOORS_BGR[rng.integers(len(FLOORS_BGR))]) * np.exp(rng.normal(0, 0.05, 3))).tolist()


def _floor(rng: np.random.Generator, side_px: int) -> Paint:
    """Boards, seams, planting holes, pots, labels and cables."""
    size_wh = side_px, side_px
    floor = np.full((*size_wh, 3), _any_colour(rng), np.float32).clip(0, 255).astype(np.uint8)
    for _ in range(rng.integers(0, 4)):
        start, heading = rng.uniform(0, side_px, 2), rng.normal(size=2) * 9 * side_px
        ends = np.array([start - heading, start + heading]).astype(int).tolist()
        cv2.line(floor, ends[0], ends[1], _any_colour(rng), int(np.exp(rng.uniform(0, 4.8))), cv2.LINE_AA)
    for _ in range(rng.integers(0, 9)):
        at, size_px, kind = rng.integers(0, side_px, 2), int(np.exp(rng.uniform(1, 3.6))), rng.random()
        if kind < 0.6:
            cv2.circle(floor, at.tolist(), size_px, rng.uniform(5, (45, 50, 75)).tolist(), -1, cv2.LINE_AA)
            if kind < 0.25:
                cv2.circle(floor, at.tolist(), size_px, _any_colour(rng), 1 + size_px // 7, cv2.LINE_AA)
        elif kind < 0.85:
            box = cv2.boxPoints((at.tolist(), (size_px, size_px * rng.uniform(0.5, 2)), rng.uniform(0, 90)))
            cv2.fillConvexPoly(floor, box.astype(np.int32), _any_colour(rng), cv2.LINE_AA)
        else:
            cable = at + np.cumsum(np.cumsum(rng.normal(0, 1.2, (30, 2)), 0) + rng.normal(0, 5, 2), 0)
            cv2.polylines(floor, [cable.astype(np.int32)], False, _any_colour(rng), 1 + size_px // 14, cv2.LINE_AA)
    grain = sum(clouds(rng, cells, size_wh) * rng.random() ** 3 * 0.12 for cells in (4, 14, side_px // 3))
    return floor * np.asarray(1 + grain, np.float32)[..., None]


def _soil_colour(rng: np.random.Generator) -> NDArray:
    first, second = np.array(SOILS_BGR)[rng.integers(len(SOILS_BGR), size=2)]
    return (first + (second - first) * rng.random() ** 2) * np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.02, 3))


def _painted_soil(rng: np.random.Generator, side_px: int) -> Paint:
    """Clods under a low sun, with straw, grit and patches of shade."""
    size_wh, strength = (side_px, side_px), rng.uniform(0.02, 0.3)
    grains = [
        (cells, clouds(rng, cells, size_wh) * rng.random()) for cells in (5, side_px // 14, side_px // 6, side_px // 2)
    ]
    relief = sum(np.abs(grain) * side_px / cells for cells, grain in grains)
    slope = cv2.Sobel(np.asarray(relief, np.float32), -1, *((1, 0) if rng.random() < 0.5 else (0, 1)), scale=1 / 16)
    tone = np.exp((slope.clip(-2, 1) * rng.random() + sum(grain for _, grain in grains) * rng.random()) * strength)
    colour = _soil_colour(rng)
    soil = (colour * tone[..., None]).clip(0, 255).astype(np.uint8)
    for _ in range(int(rng.random() ** 3 * 120)):
        at, long = rng.uniform(0, side_px, 2), rng.random() < 0.4
        ends = np.array([at, at + rng.normal(0, 9 if long else 1.5, 2)]).astype(int).tolist()
        paint = (colour + rng.uniform(0, 40)) * rng.uniform(0.4, 1.5)
        cv2.line(soil, ends[0], ends[1], paint.tolist(), int(rng.integers(1, 3 if long else 6)), cv2.LINE_AA)
    shade = (clouds(rng, int(rng.integers(3, 14)), size_wh) * 4 - 2).clip(0, 1) * rng.uniform(-0.6, 0.7)
    return np.asarray(soil * (1 - shade.clip(0))[..., None], np.float32)


def _weathered(rng: np.random.Generator, soil: Paint) -> Paint:
    """Hard light, and a film of algae or moss that favours the damp hollows: green, but with the soil's own grain."""
    size_wh, bgr = soil.shape[1::-1], soil[..., :3]
    grey = bgr.mean(axis=2) + 1
    tone = np.log(grey / cv2.GaussianBlur(grey, (0, 0), rng.uniform(2, 20)))
    tone = tone * rng.uniform(0, 0.6) / (tone.std() + 0.05) + clouds(rng, size_wh[0] // 2, size_wh) * rng.uniform(
        0, 0.15
    )
    film = clouds(rng, int(rng.integers(3, 24)), size_wh) + clouds(rng, size_wh[0] // 4, size_wh) * rng.random()
    film = (film * 0.5 + rng.uniform(-0.2, 0.7) - tone * rng.random()).clip(0, 1.3) * rng.random() ** 0.6
    change = tone[..., None].clip(-2.5, 0.6) + film[..., None] * rng.uniform((-0.45, -0.1, -0.4), (0, 0.05, -0.12))
    bare = 1 - cv2.blur(soil[..., 3], (3, 3))[..., None] / 255
    soil[..., :3] = (bgr * np.exp(change * bare)).clip(0, 255)
    return soil


class Grounds:
    def __init__(self, fields: Sequence[Picture]) -> None:
        """The barer half of the labelled photos serves as soil."""
        self._photos = [np.atleast_3d(getattr(data, n)())[..., ::-1] * np.ones(3, np.uint8) for n in PHOTOGRAPHS]
        self._soils = sorted(fields, key=lambda field: field[..., 3].mean())[: (len(fields) + 1) // 2]

    def _soil(self, rng: np.random.Generator, side_px: int) -> Paint:
        if rng.random() < 0.5:
            return np.dstack([_painted_soil(rng, side_px), np.zeros((side_px, side_px), np.float32)])
        photo = self._soils[rng.integers(len(self._soils))]
        soil = warped(photo, rng, np.exp(rng.uniform(-0.9, 0.5)), side_px).astype(np.float32)
        bare = 1 - cv2.blur(soil[..., 3], (3, 3))[..., None] / 255
        gain = _soil_colour(rng) / np.median(photo[::8, ::8, :3], axis=(0, 1)).clip(1)
        soil[..., :3] *= gain.mean() + (gain - gain.mean()) * bare
        return soil

    def draw(self, rng: np.random.Generator, side_px: int) -> tuple[Paint, bool]:
        """A square with its mask, and whether it is all soil."""
        if (kind := rng.random()) < 0.5:
            soil = self._soil(rng, side_px)
            return _weathered(rng, soil) if rng.random() < WEATHERED_SHARE else soil, True
        scene = np.zeros((side_px, side_px, 4), np.float32)
        if kind < 0.6:
            photo = warped(self._photos[rng.integers(len(self._photos))], rng, rng.uniform(0.6, 2), side_px)
            scene[..., :3] = photo * np.exp(rng.normal(0, 0.12, 3))
            return scene, False
        scene[..., :3] = _floor(rng, side_px)
        if kind < 0.8:  # round pots and square blocks, with only soil in them
            pots = np.zeros((side_px, side_px), np.uint8)
            for x, y in rng.integers(0, side_px, (rng.integers(1, 7), 2)).tolist():
                size_px = int(np.exp(rng.uniform(1.4, 4.2)))
                if rng.random() < 0.6:
                    cv2.circle(pots, (x, y), size_px, 1, -1)
                else:
                    cv2.rectangle(pots, (x, y), (x + 2 * size_px, y + 2 * size_px), 1, -1)
            scene[..., :3][pots > 0] = _painted_soil(rng, side_px)[pots > 0]
        return scene, False
