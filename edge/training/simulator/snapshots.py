"""Renders labelled training frames, each of a different greenhouse, lens and light."""

import logging
import multiprocessing
import os
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path

import cv2
import numpy as np

from edge.training.samples import FRAME_WH, Sample
from edge.training.simulator import hardware, library, plant, scene
from edge.training.simulator.camera import Camera, photograph
from edge.training.simulator.labels import label
from edge.training.simulator.render import Renderer, daylight

log = logging.getLogger(__name__)

REPORT_EVERY_S = 20.0
TRAINING_STREAM = 0x7275  # keeps training seeds apart from every seed that `trusscan simulate` takes
POOL_PLANTS = 16
VIEWS_PER_SCENE = 2
LIBRARY_SHARE, ROOM_SHARE = 0.16, 0.03
LIBRARY_FRAMES_PER_PLANT = 8


def _near_row(
    rng: np.random.Generator, pool: Sequence[plant.Plant], distance_m: float, height_m: float, spacing_m: float
) -> list[scene.Placed]:
    xs = np.cumsum(rng.uniform(0.7, 1.35, 9) * spacing_m)
    xs = xs[rng.random(9) > 0.06] - xs[4]  # a plant is missing now and then
    if rng.random() < 0.08:  # the end of the row
        xs = xs[xs * rng.choice([-1, 1]) > rng.uniform(0, 0.9)]
    tips = [(x, distance_m + rng.normal(0, 0.035), height_m + rng.normal(0, 0.1 * distance_m)) for x in xs]
    return [scene.place(rng, pool[-n % len(pool)], tip, n) for n, tip in enumerate(tips, 1)]


def _greenhouse(rng: np.random.Generator, pool: Sequence[plant.Plant]) -> tuple[scene.Scene, float, float]:
    """A scene, with the focal length and tilt of a camera that suits it."""
    distance_m = rng.uniform(0.36, 0.6) if rng.random() < 0.62 else rng.uniform(0.55, 0.95)
    focal_px = rng.uniform(870, 950) if rng.random() < 0.7 else rng.uniform(600, 1400)
    tilt = rng.normal(-0.13, 0.13) if rng.random() < 0.7 else 0.0
    above_axis_px = rng.uniform(60, 290) if rng.random() < 0.94 else rng.uniform(500, 1000)  # or down among the fruit
    height_m = distance_m * np.tan(tilt + np.arctan(above_axis_px / focal_px))
    near = _near_row(rng, pool, distance_m, height_m, rng.uniform(0.28, 0.6))
    rows_m = scene.double_rows(rng, distance_m)[rng.choice(2, p=[0.8, 0.2]) :][
        : rng.choice([1, 2, 9], p=[0.06, 0.1, 0.84])
    ]
    crop_top_m = height_m + rng.normal(0.03, 0.1)
    behind = scene.rows_behind(rng, pool, rows_m, 0, crop_top_m, rng.uniform(0.22, 0.45))
    return scene.Scene(near + behind, hardware.glasshouse(rng, 0, distance_m, crop_top_m), distance_m), focal_px, tilt


def _library_house(rng: np.random.Generator, pool: Sequence[plant.Plant]) -> scene.Scene:
    distance_m = rng.uniform(0.45, 1.0)
    near = _near_row(
        rng, [pool[n] for n in rng.permutation(len(pool))], distance_m, 0.18 * distance_m, rng.uniform(0.42, 0.65)
    )
    rows_m = distance_m + np.cumsum(rng.uniform(0.7, 1.0, 3))
    behind = scene.rows_behind(rng, pool, rows_m.tolist(), 0, 0.15, 0.5)
    return scene.Scene(near + behind, hardware.bare_frame(rng, [placed.tip for placed in near + behind]), distance_m)


def _render_share(out: Path, numbers: range, seed: int) -> None:
    cv2.setNumThreads(1)
    rng = np.random.default_rng([TRAINING_STREAM, seed, numbers.start])
    renderer = Renderer(FRAME_WH, rng)
    pool = deque((plant.grow(rng) for _ in range(POOL_PLANTS - 2)), POOL_PLANTS)
    library_frames = round(len(numbers) * LIBRARY_SHARE)
    library_pool = [library.grow(rng) for _ in range(-(-library_frames // LIBRARY_FRAMES_PER_PLANT))]
    for n, number in enumerate(numbers):
        if n % VIEWS_PER_SCENE == 0:
            plain, focal_px, tilt = False, rng.uniform(850, 980), 0.0
            if n < library_frames:
                stage, plain = _library_house(rng, library_pool), rng.random() < 0.85
            elif rng.random() < ROOM_SHARE:
                stage = scene.Scene([], hardware.room(rng), 0.5)
            else:
                pool.extend(plant.grow(rng) for _ in range(2))
                stage, focal_px, tilt = _greenhouse(rng, pool)
            renderer.stage(stage, daylight(rng, plain))
        pan, roll = rng.normal(0, [0.1, 0.04]) * (tilt != 0)
        camera = Camera(FRAME_WH, focal_px, np.array([rng.uniform(-0.35, 0.35), 0, 0]), tilt, pan, roll)
        view = renderer.view(camera)
        bgr = photograph(view.bgr, rng, 0 if plain else rng.uniform(0, 1), 0, 1.5)
        Sample(bgr, label(stage, camera, view)).save(out / f"{number:06}")


def render_samples(out: Path, count: int, seed: int) -> None:
    out.mkdir(parents=True, exist_ok=True)
    workers = max(1, min((os.cpu_count() or 1) - 1, count // 16))
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as executor:
        jobs = [executor.submit(_render_share, out, range(n, count, workers), seed) for n in range(workers)]
        while wait(jobs, REPORT_EVERY_S).not_done:
            log.info("Rendered %d of %d frames", len(list(out.glob("*.jpg"))), count)
        for job in jobs:
            job.result()
