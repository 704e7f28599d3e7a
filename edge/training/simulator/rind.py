"""Paints melons whose net encloses known islands of skin, in close-ups and along a drive."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import cKDTree

from edge.training.simulator.blades import clouds
from edge.training.simulator.camera import photograph
from edge.training.simulator.mesh import unit
from edge.training.simulator.recording import Shot, write_frames, write_sidecars

if TYPE_CHECKING:
    from edge.training.simulator.drive import Drive  # it needs OpenGL, and painting does not

Paint = NDArray[np.float32]

SKINS_BGR = (85, 140, 120), (55, 100, 75), (35, 155, 185), (105, 160, 160), (40, 135, 140)  # green to Galia's yellow
CORK_BGR = 165, 205, 215
DRAWN_PX = 520  # a melon is drawn at least this wide, so that its islands' areas are finer than a pixel
MEASURED_RADIUS = 0.7  # an island counts if its centre lies within this share of the outline
CRUMB = 0.1  # of the median island: what is left where threads meet is part of the net
USUAL_NEARNESS = 0.2
RUN_IN_M, SPACING_M, BACKDROP_BEHIND_M = 0.45, 0.4, 0.6


@dataclass(frozen=True)
class Melon:
    """A square picture of one fruit, whose outline is an upright ellipse as wide as the picture."""

    bgr: Paint  # multiplied by `cover`
    cover: Paint
    bulge: Paint  # towards the camera, in radii
    islands_px: NDArray[np.float64]  # their areas in the picture; none on a smooth fruit
    islands_on_rind_px: NDArray[np.float64]  # as each would look if it faced the camera from the fruit's centre


def _net(rng: np.random.Generator, points: NDArray, across: float) -> NDArray[np.bool_]:
    """Threads along the borders of wavy cells on the unit sphere, about `across` cells to its diameter."""
    count = int(np.pi * across**2)
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    even = np.c_[np.sqrt(1 - height**2) * np.cos(turn), height, np.sqrt(1 - height**2) * np.sin(turn)]
    seeds = unit(even + rng.normal(0, rng.uniform(0.35, 1.2) / across, even.shape))
    waves = (rng.normal(0, across * 1.2, (3, 3)).astype(np.float32), rng.normal(0, 5, (3, 3)).astype(np.float32))
    bent = points + np.sin(points @ waves[0]) * (0.12 / across) + np.sin(points @ waves[1]) * 0.015
    distances, nearest = cKDTree(seeds).query(bent, 2)
    to_border = np.diff(distances**2)[:, 0] / 2 / np.linalg.norm(seeds[nearest[:, 0]] - seeds[nearest[:, 1]], axis=1)
    return to_border < rng.uniform(0.16, 0.28) / across * (1 + 0.15 * np.sin(points @ waves[1][0]))


def paint_melon(
    rng: np.random.Generator, width_px: int, across: float | None, contrast: float = 1.0, nearness: float | None = None
) -> Melon:
    """`across` is the number of cells to a diameter; None gives a smooth fruit. `contrast` fades the net.

    With `nearness`, its radius over its distance, it is a true sphere; without, it may be oval.
    """
    side = width_px * -(-DRAWN_PX // width_px)
    line = np.linspace(-1, 1, side, dtype=np.float32) * (1 - 1 / side)
    x, y = np.meshgrid(line, line / (1 if nearness else rng.uniform(0.82, 1)))
    inside = x**2 + y**2 < 1
    near = nearness or USUAL_NEARNESS
    rays = np.dstack([x, y]) * (near / (1 - near**2) ** 0.5)
    squared = 1 + (rays**2).sum(axis=2)
    depth = (1 - np.sqrt((1 - squared * (1 - near**2)).clip(0))) / squared  # where the ray meets the sphere
    points = (np.dstack([rays * depth[..., None], 1 - depth]) / near).astype(np.float32)
    net = np.zeros(inside.shape, bool)
    areas: NDArray = np.empty(0)
    on_rind: NDArray = np.empty(0)
    if across:
        net[inside] = _net(rng, points[inside], across)
        labels, count = ndimage.label(inside & ~net)
        slant = depth**2 / (points[..., 2] - (rays * points[..., :2]).sum(axis=2)).clip(0.05)
        areas, xs, ys, on_rind = (
            np.bincount(labels.ravel(), w, count + 1)[1:] for w in (None, x.ravel(), y.ravel(), np.ravel(slant))
        )
        counted = np.hypot(xs, ys) < MEASURED_RADIUS * areas
        counted &= areas > CRUMB * np.median(areas[counted])
        areas, on_rind = (part[counted] * (width_px / side) ** 2 for part in (areas, on_rind))

    def shrunk(plane: NDArray) -> Paint:
        return np.asarray(
            cv2.resize(plane.astype(np.float32), (width_px,) * 2, interpolation=cv2.INTER_AREA), np.float32
        )

    cover, normal, size_wh = shrunk(inside), shrunk(points), (width_px, width_px)
    skin = np.array(SKINS_BGR[rng.integers(len(SKINS_BGR))]) * np.exp(rng.normal(0, 0.05, 3))
    mottle = 1 + clouds(rng, 8, size_wh) * 0.025 + clouds(rng, 50, size_wh) * rng.uniform(0.003, 0.012)
    albedo = (skin + (CORK_BGR - skin) * contrast * shrunk(net)[..., None]) * mottle[..., None]
    facing = (normal @ unit(np.r_[rng.normal(0, 0.45, 2), 1])).clip(0, 1)
    gloss = facing**40 * rng.uniform(0, 12 if across else 45)
    bgr = (albedo * (0.45 + 0.6 * facing)[..., None] + gloss[..., None]) * cover[..., None]
    return Melon(bgr.astype(np.float32), cover, normal[..., 2], areas, on_rind)


def backdrop(rng: np.random.Generator, size_wh: tuple[int, int]) -> Paint:
    """Overlapping strips and patches in the colours of leaves, wood and plastic."""
    colours = np.array([(40, 85, 50), (30, 55, 35), (60, 80, 110), (150, 150, 150), (40, 40, 40), (150, 100, 60)])
    picture = np.full((*size_wh[::-1], 3), colours[rng.integers(len(colours))], np.uint8)
    for _ in range(int(rng.integers(3, 45) * size_wh[0] / size_wh[1])):
        corners = rng.uniform(0, size_wh) + rng.normal(0, 0.13 * size_wh[1], (4, 2))
        colour = colours[rng.integers(len(colours))] * np.exp(rng.normal(0, 0.2))
        cv2.fillConvexPoly(picture, cv2.convexHull(corners.astype(np.int32)), colour.tolist(), cv2.LINE_AA)
    return np.asarray(picture * (1 + 0.08 * clouds(rng, size_wh[0] // 10, size_wh))[..., None], np.float32)


def close_up(rng: np.random.Generator, melon: Melon, blur_px: float = 0.0, noise: float = 2.0) -> NDArray[np.uint8]:
    """The fruit, turned and off centre before a backdrop, through a lens and a JPEG."""
    width_px = len(melon.cover)
    size_wh = (int(width_px * rng.uniform(1.4, 2.1)), int(width_px * rng.uniform(1.2, 1.8)))
    placing = cv2.getRotationMatrix2D((width_px / 2, width_px / 2), rng.uniform(0, 180), 1)
    placing[:, 2] += (np.array(size_wh) - width_px) * rng.uniform(0.25, 0.75, 2)
    bgr, cover = (cv2.warpAffine(part, placing, size_wh, flags=cv2.INTER_CUBIC) for part in (melon.bgr, melon.cover))
    scene = backdrop(rng, size_wh) * (1 - cover[..., None]) + bgr
    scene = cv2.GaussianBlur(scene, (0, 0), max(blur_px, 0.1)) * rng.uniform(0.7, 1.05) * np.exp(rng.normal(0, 0.04, 3))
    picture = photograph(scene.clip(0, 255).astype(np.uint8), rng, 0, 0, noise)
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88])[1], 1), np.uint8)


def render_melons(drive: "Drive", out: Path) -> int:
    """Melons pass one at a time before a backdrop, as flat pictures with depth. Every fourth is smooth."""
    rng, (width, height) = np.random.default_rng(drive.seed), drive.size_wh
    near_px_per_m, far_m = drive.focal_px / drive.distance_m, drive.distance_m + BACKDROP_BEHIND_M
    length_m = 2 * RUN_IN_M + (drive.plants - 1) * SPACING_M
    behind = backdrop(rng, (width + int(length_m * drive.focal_px / far_m) + 2, height))
    melons, truths = [], []
    for n in range(drive.plants):
        width_px = round(rng.uniform(0.15, 0.19) * near_px_per_m)
        nearness = float(np.sin(np.arctan(width_px / 2 / drive.focal_px)))
        melon = paint_melon(rng, width_px, None if n % 4 == 3 else rng.uniform(12, 20), nearness=nearness)
        melons.append((RUN_IN_M + n * SPACING_M, melon))
        truth = {"id": n + 1, "position_m": melons[-1][0], "grade": "netted" if len(melon.islands_px) else "smooth"}
        truth["diameter_mm"] = 2000 * nearness * drive.distance_m
        if len(melon.islands_px):
            truth |= {"net_density_px": melon.islands_px.mean(), "net_uniformity_px": melon.islands_px.std()}
            areas_mm2 = melon.islands_on_rind_px * (1000 / near_px_per_m) ** 2
            truth |= {"net_density_mm2": areas_mm2.mean(), "net_uniformity_mm2": areas_mm2.std()}
        truths.append(truth)

    def shoot(x: float) -> Shot:
        scene = cv2.warpAffine(behind, np.array([[1, 0, -x * drive.focal_px / far_m], [0, 1, 0]]), drive.size_wh)
        depth_m = np.full((height, width), far_m, np.float32)
        for at_m, melon in melons:
            half_px, right_px = len(melon.cover) / 2, (at_m - x) * near_px_per_m
            if abs(right_px) < width / 2 + half_px:
                move = np.c_[np.eye(2), np.round([width / 2 + right_px - half_px, height / 2 - half_px])]
                bgr, cover, bulge = (
                    cv2.warpAffine(p, move, drive.size_wh) for p in (melon.bgr, melon.cover, melon.bulge)
                )
                scene = scene * (1 - cover[..., None]) + bgr
                depth_m[cover > 0.5] = (
                    drive.distance_m
                    - bulge[cover > 0.5] * half_px / np.hypot(half_px, drive.focal_px) * drive.distance_m
                )
        colour = (scene * (0.4 if drive.dusk else 1)).clip(0, 255).astype(np.uint8)
        return photograph(colour, rng, 0, drive.blur_px, 4 if drive.dusk else 1.5), depth_m, {}

    positions_m = write_frames(shoot, length_m, drive.step_m, drive.depth, rng, out)
    write_sidecars(drive.size_wh, drive.focal_px, {"camera_position_m": positions_m, "melons": truths}, out)
    return len(positions_m)
