"""Pictures of rendered plants of many colours, pasted on soil, rafts and clutter, with exact masks."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.training.cover.grounds import Grounds, Paint, Picture
from edge.training.simulator import lettuce, plant
from edge.training.simulator.blades import clouds
from edge.training.simulator.camera import Camera
from edge.training.simulator.mesh import Organ, panel
from edge.training.simulator.render import Renderer, daylight
from edge.training.simulator.scene import Placed, Scene

CUTOUT_PX, CUTOUT_VIEW_M, CUTOUT_DISTANCE_M = 384, 0.42, 1.0


def cutouts(rng: np.random.Generator, count: int) -> list[Picture]:
    """Lettuces, open rosettes and tomato plants from above, with their colour multiplied by their mask."""
    renderer, pictures = Renderer((CUTOUT_PX, CUTOUT_PX), rng), []
    floor = panel((-2, -2, -2), (4, 0, 0), (0, 4, 0), (0, 0, 0))
    focal_px = CUTOUT_PX * CUTOUT_DISTANCE_M / CUTOUT_VIEW_M
    for number in range(count):
        tomato, head = number % 10 == 9, number % 10 < 5
        red = rng.random() < (0.5 if head else 0.15)
        grown = plant.grow(rng) if tomato else lettuce.grow(rng, 0.33, red, head).plant
        renderer.stage(Scene([Placed(grown, np.zeros(3), 0, np.ones(3), 1)], floor, 0), daylight(rng))
        lean = rng.uniform(0, 0.5)
        eye = np.array([0, -np.sin(lean), np.cos(lean) + 0.04]) * CUTOUT_DISTANCE_M
        view = renderer.view(Camera((CUTOUT_PX, CUTOUT_PX), focal_px / (1.9 if tomato else 1), eye, lean - np.pi / 2))
        mask = (view.numbers > 0) & (view.organs != Organ.CLIP)
        # Real leaves shade each other more deeply than the renderer's, and are often duller.
        grey = view.bgr.mean(axis=2, keepdims=True, dtype=np.float32) + 1
        contrast = (grey / np.percentile(grey[mask], 90)) ** rng.uniform(0, 1.6)
        crinkles = clouds(rng, int(rng.integers(24, 70)), (CUTOUT_PX, CUTOUT_PX))[..., None]
        depth = max(0, rng.uniform(-0.15, 0.35 if head else 0.05)) * rng.uniform(0.6, 1.3, 3)
        bgr = (
            ((grey + (view.bgr - grey) * rng.uniform(0.65, 1.1)) * contrast * np.exp(crinkles * depth))
            .clip(0, 255)
            .astype(np.uint8)
        )
        pictures.append(np.dstack([bgr, np.full(mask.shape, 255, np.uint8)]) * mask[..., None])
    return pictures


def smooth_cutout(rng: np.random.Generator) -> Picture:
    """One head, or a few broad leaves, with next to no texture: a plant must be known by its colour, too."""
    picture, size_wh = np.zeros((CUTOUT_PX, CUTOUT_PX, 4), np.float32), (CUTOUT_PX, CUTOUT_PX)
    red, leaves = rng.random() < 0.25, int(rng.choice((1, 1, 2, 4, 6, 9)))
    hue, saturation = (
        (rng.uniform(148, 180), rng.uniform(110, 220)) if red else (rng.uniform(35, 78), rng.uniform(60, 220))
    )
    hsv = np.array([[(hue, saturation, rng.uniform(70, 170 if red else 240))]], np.uint8)
    colour = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, 0]
    y, x = np.indices(size_wh, np.float32) / (CUTOUT_PX / 2) - 1
    for turn in np.arange(leaves) * plant.GOLDEN_ANGLE:
        length = 0.95 if leaves == 1 else rng.uniform(0.25, 0.45)
        along = (x * np.cos(turn) + y * np.sin(turn) - (leaves > 1) * (length + 0.05)) / length
        across = (y * np.cos(turn) - x * np.sin(turn)) / length / rng.uniform(0.85 if leaves == 1 else 0.4, 1)
        squared = along**2 + across**2
        rib = np.exp(-((across / 0.025) ** 2)) * rng.uniform(0, 0.25) * (leaves > 1)
        tone = 1 - squared * rng.random() ** 2 * 0.5 + across * rng.normal(0, 0.06) + rib + rng.normal(0, 0.06)
        tone += clouds(rng, 12, size_wh) * rng.random() ** 2 * 0.05
        picture[squared < 1] = np.c_[np.outer(tone[squared < 1], colour), np.full((squared < 1).sum(), 255)]
    return picture.clip(0, 255).astype(np.uint8)


def _paste(scene: Paint, cutout: Picture, placing: NDArray[np.float64], shadow_xy: NDArray[np.float64]) -> None:
    size_wh = scene.shape[1::-1]
    layer = cv2.warpAffine(cutout, placing, size_wh).astype(np.float32)
    cover = layer[..., 3] / 255
    shadow = cv2.blur(cv2.warpAffine(cover, np.c_[np.eye(2), shadow_xy[:2]], size_wh), (5, 5))
    scene[..., :3] *= (1 - shadow * np.float32(shadow_xy[2]))[..., None]
    scene *= (1 - cover)[..., None]
    scene += layer


def collages(rng: np.random.Generator, fields: Sequence[Picture], count: int, side_px: int) -> list[Picture]:
    """`fields` are labelled photos, whose soil serves as a background."""
    plants = cutouts(rng, max(3, count // 10)) + [smooth_cutout(rng) for _ in range(count // 20)]
    grounds, pictures = Grounds(fields), []
    for _ in range(count):
        scene, earthy = grounds.draw(rng, side_px)
        size_px = np.exp(rng.uniform(np.log(26), np.log(700)))
        shadow = np.r_[rng.normal(0, 0.05 * size_px, 2), rng.uniform(0, 0.7) * (rng.random() < 0.7)]
        crowd = (
            rng.uniform(0.2, 1.2)
            * (side_px / size_px + 0.5) ** 2
            * rng.choice((0.0, 0.4, 1, 3), p=(0.12, 0.3, 0.4, 0.18))
        )
        for number in range(min(int(crowd + 0.8), 24)):
            if number % 4 == 0:
                cutout, small_px = plants[rng.integers(len(plants))], min(round(size_px), CUTOUT_PX)
                small = cv2.resize(cutout, (small_px, small_px), interpolation=cv2.INTER_AREA)
                tint = np.r_[np.exp(rng.normal(0, 0.07, 3) + rng.normal(-0.05, 0.25)), 1]
                small = cv2.transform(small, np.diag(tint))
            zoom = size_px / small_px * rng.uniform(0.85, 1.2)
            placing = cv2.getRotationMatrix2D((small_px / 2, small_px / 2), rng.uniform(0, 360), zoom)
            placing[:, 2] += rng.uniform(0, side_px, 2) - small_px / 2
            _paste(scene, np.asarray(small, np.uint8), np.asarray(placing, float), shadow)
        glare = (clouds(rng, 3, (side_px, side_px)).clip(0, 1) * 0.45 * (not earthy and rng.random() < 0.4))[..., None]
        bgr = cv2.GaussianBlur(scene[..., :3] * (1 - glare) + 240 * glare, (0, 0), rng.uniform(0.3, 0.9))
        bgr = cv2.addWeighted(bgr, 1 + (crisp := rng.uniform(0, 1)), cv2.GaussianBlur(bgr, (0, 0), 1.5), -crisp, 0)
        jpeg = cv2.imencode(
            ".jpg", bgr.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 96))]
        )
        mask = scene[..., 3].clip(0, 255).astype(np.uint8)
        pictures.append(np.dstack([np.asarray(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR), np.uint8), mask]))
    return pictures
