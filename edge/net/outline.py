"""Finds the melon in a close-up: the large ellipse that edges surround best, with one rind's colour inside."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

COARSE_PX, FINE_PX = 44, 110  # the picture's shorter side, for the search and for the fit; the net blurs away
MAX_ASPECT = 2.0  # of a longer picture, only the middle is searched
RADII = np.geomspace(0.13, 0.56, 13)  # of the shorter side
SHAPES = [(1.0, 0.0), *((1.25, a) for a in np.arange(4) * np.pi / 4), *((1.55, a) for a in np.arange(6) * np.pi / 6)]
RIM_POINTS, DIRECTIONS, CANDIDATES = 24, 8, 10
RAYS = np.linspace(0, 2 * np.pi, 64, endpoint=False)
HALF_EDGE = 3.5  # a colour change of this many Lab units a pixel counts half
CALM_WEIGHT = 0.8  # foliage has edges all round any ellipse, but within it too
MIN_CLARITY = 0.15  # the rim's edges less those within; leaves and soil stay below 0.06
MIN_STEP = 5.0  # in Lab, from within the rim to around it; an ellipse that follows the net's threads has none
RIND_HUES_DEG = 62, 165  # in Lab: from cream-orange to blue-green. Hands, wood and soil are redder
MIN_RIND_CHROMA = 4.0
OTHER_HUE_DEG, OTHER_CHROMA = 20, 6.0  # this far from the rind's own hue, it is a finger, a leaf or a label
MIN_RIND_SHARE = 0.55
MIN_WIDTH = 0.35  # of the shorter side; among leaves there is always some smaller ellipse


@dataclass(frozen=True)
class Outline:
    """An ellipse, as the map from the unit circle to the picture."""

    centre_xy: NDArray[np.float64]
    axes: NDArray[np.float64]  # [2, 2]; its columns are the two radii

    @property
    def radius_px(self) -> float:
        """That of the circle with the same area."""
        return float(np.sqrt(abs(np.linalg.det(self.axes))))

    def points(self, radii: NDArray | float = 1.0, angles: NDArray = RAYS) -> NDArray[np.float64]:
        """[radii, angles, 2], or [angles, 2] for one radius."""
        return self.centre_xy + np.multiply.outer(radii, np.c_[np.cos(angles), np.sin(angles)] @ self.axes.T)

    def normals(self, angles: NDArray = RAYS) -> NDArray[np.float64]:
        normals = np.c_[np.cos(angles), np.sin(angles)] @ np.linalg.inv(self.axes)
        return normals / np.hypot(*normals.T)[:, None]

    def scaled(self, zoom: float, shift_xy: NDArray | float = 0.0) -> "Outline":
        return Outline((self.centre_xy + 0.5) * zoom - 0.5 + shift_xy, self.axes * zoom)


def _ellipse(centre_xy: NDArray, radii: tuple[float, float], turn: float) -> Outline:
    cos, sin = np.cos(turn), np.sin(turn)
    return Outline(np.asarray(centre_xy, float), np.array([[cos, -sin], [sin, cos]]) * radii)


def to_lab(bgr: NDArray) -> NDArray:
    """Lightness from 0 to 100. It is OpenCV's 8-bit conversion, which starts sooner than its float one."""
    return (cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab) - np.array([0, 128, 128], np.float32)) * np.array(
        [100 / 255, 1, 1], np.float32
    )


def _sample(planes: NDArray, xy: NDArray) -> Floats:
    return np.asarray(
        cv2.remap(planes, xy.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32
    )  # type: ignore[call-overload]


def rind_hue(lab: Floats) -> float | None:
    """The usual hue of pixels [..., 3], if it is one that rind has."""
    a, b = np.median(lab.reshape(-1, 3)[:, 1:], axis=0)
    hue = float(np.arctan2(b, a))
    return hue if RIND_HUES_DEG[0] < np.degrees(hue) < RIND_HUES_DEG[1] and np.hypot(a, b) > MIN_RIND_CHROMA else None


def like_rind(lab: Floats, usual: Floats) -> NDArray[np.bool_]:
    """Shade and net change a rind's lightness and chroma, but hardly its hue."""
    a, b = usual[1:] / max(float(np.hypot(*usual[1:])), 1e-3)
    along, aside = lab[..., 1] * a + lab[..., 2] * b, np.abs(lab[..., 1] * b - lab[..., 2] * a)
    limit = np.maximum(along * np.float32(np.tan(np.radians(OTHER_HUE_DEG))), OTHER_CHROMA)
    return (aside < limit) & (along > np.hypot(*usual[1:]) / 4 - OTHER_CHROMA / 2) & (lab[..., 0] > usual[0] / 3)


def _slopes(lab: Floats) -> tuple[Floats, Floats]:
    smooth = cv2.GaussianBlur(lab, (0, 0), 0.8)
    return tuple(cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))  # type: ignore[return-value]


def _edge(across: NDArray, down: NDArray, cos: NDArray | float, sin: NDArray | float) -> Floats:
    """From 0 to 1: how clearly colour changes in a direction, and not at right angles to it."""
    towards, aside = (
        np.sqrt(np.square(across * c + down * s) @ np.ones(3, np.float32)) for c, s in ((cos, sin), (-sin, cos))
    )
    return (towards - aside).clip(0) / (towards + HALF_EDGE)


@cache
def _templates() -> tuple[list[Outline], NDArray[np.intp]]:
    """Ellipses about the origin, and the direction, row and column of each one's rim points."""
    angles = np.linspace(0, 2 * np.pi, RIM_POINTS, endpoint=False)
    shapes = [
        _ellipse(np.zeros(2), (radius * aspect**0.5, radius / aspect**0.5), turn)
        for radius in RADII * COARSE_PX
        for aspect, turn in SHAPES
    ]
    directions = [np.arctan2(*shape.normals(angles).T[::-1]) * DIRECTIONS / np.pi for shape in shapes]
    places = np.rint([shape.points(1.0, angles)[:, ::-1] for shape in shapes])
    return shapes, np.dstack([np.rint(directions) % DIRECTIONS, places]).astype(np.intp)


def _candidates(lab: Floats) -> list[Outline]:
    """Every template at every other pixel whose surroundings have a rind's colour."""
    shapes, rims = _templates()
    across, down = _slopes(lab)
    turns = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    edges = np.array([_edge(across, down, float(np.cos(turn)), float(np.sin(turn))) for turn in turns])
    padded = np.pad((edges * 255).astype(np.uint8), ((0, 0), (COARSE_PX,) * 2, (COARSE_PX,) * 2))
    shifted = np.lib.stride_tricks.sliding_window_view(padded, lab.shape[:2], (1, 2))[..., ::2, ::2]
    scores = shifted[rims[..., 0], rims[..., 1] + COARSE_PX, rims[..., 2] + COARSE_PX].sum(axis=1, dtype=np.uint16)
    _, a, b = cv2.split(cv2.blur(lab, (7, 7))[::2, ::2])
    hues = np.degrees(np.arctan2(b, a))
    coloured = (hues > RIND_HUES_DEG[0] - 10) & (hues < RIND_HUES_DEG[1] + 10) | (np.hypot(a, b) < MIN_RIND_CHROMA)
    scores = scores * (np.repeat(RADII, len(SHAPES)) ** 0.4).astype(np.float32)[:, None, None] * coloured
    best = scores.max(axis=0)
    found: list[Outline] = []
    while len(found) < CANDIDATES and best.max() > max(0.0, scores.max() * 0.6):
        row, column = np.unravel_index(best.argmax(), best.shape)
        found.append(Outline(np.array([column, row]) * 2.0, shapes[scores[:, row, column].argmax()].axes))
        best[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 0
    return found


def _fitted(outline: Outline, across: Floats, down: Floats) -> tuple[Outline, float]:
    """Moves the ellipse onto the edges near it. Also gives the share of its rim that they support."""
    for reach in (0.22, 0.12, 0.06, 0.03):
        offsets = np.linspace(-reach, reach, 11)
        xy, normals = outline.points(1 + offsets), outline.normals().astype(np.float32)
        edges = _edge(_sample(across, xy), _sample(down, xy), normals[:, :1], normals[:, 1:])
        nearest = (edges * (1 - 0.4 * (offsets / reach) ** 2)[:, None]).argmax(axis=0)
        strengths = edges.max(axis=0)
        # A change of size, a shift and a stretch move the rim by the first terms of a Fourier series.
        terms = np.c_[np.ones(len(RAYS)), np.cos(RAYS), np.sin(RAYS), np.cos(2 * RAYS), np.sin(2 * RAYS)]
        weights, moves = strengths, np.zeros(5)
        for _ in range(3):
            moves = np.linalg.solve(terms.T * weights @ terms + np.eye(5) * 0.1, terms.T * weights @ offsets[nearest])
            weights = strengths / (1 + ((terms @ moves - offsets[nearest]) / (reach / 3)) ** 2) ** 2
        grow, x, y, wide, skew = moves
        stretch = np.array([[1 + grow + wide, skew], [skew, 1 + grow - wide]])
        outline = Outline(outline.centre_xy + outline.axes @ (x, y), outline.axes @ stretch)
    return outline, float(strengths.mean())


def _merit(outline: Outline, support: float, lab: Floats, busy: Floats) -> float:
    """0 for what is no melon."""
    if 2 * outline.radius_px < MIN_WIDTH * FINE_PX:
        return 0.0
    inside = _sample(lab, outline.points(np.sqrt(np.linspace(0.02, 0.8, 8)), RAYS[::2]))
    radii, usual = np.linalg.svd(outline.axes, compute_uv=False), np.median(inside.reshape(-1, 3), axis=0)
    share = float(like_rind(inside, usual).mean())
    if share < MIN_RIND_SHARE or radii[0] > 2 * radii[1] or rind_hue(inside) is None:
        return 0.0
    within, around = (_sample(lab, outline.points(np.linspace(*ring, 4))) for ring in ((0.7, 0.95), (1.05, 1.3)))
    steps = np.linalg.norm((within - around).reshape(4, 8, -1, 3).mean(axis=(0, 2)), axis=1)
    if np.median(steps) < MIN_STEP:
        return 0.0
    aside = np.hypot(*(outline.centre_xy / lab.shape[1::-1] - 0.5))
    clarity = support - CALM_WEIGHT * float(_sample(busy, outline.points(np.sqrt(np.linspace(0.05, 0.7, 8)))).mean())
    if clarity < MIN_CLARITY:
        return 0.0
    return clarity * share**2 * (steps > MIN_STEP).mean() * outline.radius_px**0.8 * (1 - aside)


def shrunk(bgr: NDArray, zoom: float) -> NDArray:
    """Halving is several times as fast as any other step of averaging."""
    size_wh = [max(1, round(side * zoom)) for side in bgr.shape[1::-1]]
    while min(np.divide(bgr.shape[1::-1], size_wh)) >= 4:
        bgr = cv2.resize(bgr, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(bgr, size_wh, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def _best_outline(small: NDArray) -> Outline | None:
    lab, coarse = to_lab(small), to_lab(shrunk(small, COARSE_PX / FINE_PX))
    across, down = _slopes(lab)
    change = np.sqrt((np.square(across) + np.square(down)) @ np.ones(3, np.float32))
    fits = [_fitted(guess.scaled(FINE_PX / COARSE_PX), across, down) for guess in _candidates(coarse)]
    busy = change / (change + HALF_EDGE)
    merits = [_merit(outline, support, lab, busy) for outline, support in fits]
    return fits[int(np.argmax(merits))][0] if any(merits) else None


def find_melon(bgr: NDArray[np.uint8]) -> Outline | None:
    """The fruit must be over a third as wide as the picture's shorter side."""
    side = min(bgr.shape[:2])
    top, left = corner = (np.array(bgr.shape[:2]) - side * MAX_ASPECT).clip(0).astype(int) // 2
    small = shrunk(bgr[top : len(bgr) - top, left : bgr.shape[1] - left], FINE_PX / side)
    # A median wipes out threads and keeps the outline. A coarse net outlasts it, and needs an opening first.
    outline = _best_outline(cv2.medianBlur(small, 5))
    outline = outline or _best_outline(cv2.medianBlur(cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((5, 5))), 5))
    return outline and outline.scaled(side / FINE_PX, corner[::-1])
