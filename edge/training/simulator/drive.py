"""Renders a drive along a row as a recording folder, with its truth."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge.training.simulator import fruiting, hardware, plant, scene
from edge.training.simulator.camera import Camera, photograph
from edge.training.simulator.fruit_labels import Orchard
from edge.training.simulator.recording import Shot, write_frames, write_sidecars
from edge.training.simulator.render import Renderer, daylight

RUN_IN_M = 0.75  # before the first plant and after the last
BACKGROUND_PLANTS = 12
DUSK_GAIN = np.array([0.42, 0.36, 0.36])


@dataclass(frozen=True)
class Drive:
    seed: int
    plants: int
    step_m: float
    distance_m: float
    size_wh: tuple[int, int]
    focal_px: float
    blur_px: int = 0
    dusk: bool = False
    depth: bool = True
    fruit: bool = False  # the camera is down among the trusses, and sees no head


def _plant_row(drive: Drive, rng: np.random.Generator) -> tuple[scene.Scene, float]:
    xs = RUN_IN_M + np.cumsum(np.r_[0, rng.uniform(0.35, 0.65, drive.plants - 1)])
    length_m, half_view_m = float(xs[-1] + RUN_IN_M), drive.distance_m * drive.size_wh[1] / 2 / drive.focal_px
    if drive.fruit:
        return fruiting.fruiting_row(rng, xs, drive.distance_m, length_m), length_m
    near = [
        scene.place(
            rng,
            plant.grow(rng),
            (x, drive.distance_m + rng.uniform(-0.05, 0.05), rng.uniform(0.3, 0.68) * half_view_m),
            n,
        )
        for n, x in enumerate(xs, 1)
    ]
    pool = [plant.grow(rng) for _ in range(BACKGROUND_PLANTS)]
    behind = scene.rows_behind(rng, pool, scene.double_rows(rng, drive.distance_m), length_m, half_view_m / 2, 0.4)
    return scene.Scene(
        near + behind, hardware.glasshouse(rng, length_m, drive.distance_m, half_view_m / 2), drive.distance_m
    ), length_m


def _truth(placed: scene.Placed) -> dict[str, float | None]:
    return {
        "id": placed.number,
        **dict(zip(("position_m", "distance_m", "tip_above_axis_m"), placed.tip.tolist(), strict=True)),
        "stem_diameter_mm": placed.plant.stem_diameter_mm,
        "flowering_height_mm": placed.plant.flowering_height_mm,
        "open_flowers": len(placed.plant.flowers),
    }


def render_drive(drive: Drive, out: Path) -> int:
    """Returns the number of frames."""
    rng = np.random.default_rng(drive.seed)
    row, length_m = _plant_row(drive, rng)
    light, glare = daylight(rng), rng.uniform(0.1, 0.8)
    if drive.dusk:
        light.gain[:], light.sky[:] = light.gain * DUSK_GAIN, light.sky * DUSK_GAIN * 1.6
    renderer = Renderer(drive.size_wh, rng)
    renderer.stage(row, light)
    orchard, best_shares = Orchard(row) if drive.fruit else None, defaultdict[int, float](float)

    def shoot(x: float) -> Shot:
        camera = Camera(drive.size_wh, drive.focal_px, np.array([x, 0, rng.normal(0, 0.001)]))
        view = renderer.view(camera)
        for shown in orchard.shown(camera, view) if orchard else ():
            best_shares[shown.fruit] = max(shown.share, best_shares[shown.fruit])
        bgr = photograph(view.bgr, rng, glare, drive.blur_px, 4 if drive.dusk else 1.5)
        return bgr, view.depth_m, {"truth": view.numbers, "truth_organs": view.organs}

    positions_m = write_frames(shoot, length_m, drive.step_m, drive.depth, rng, out)
    truth: dict[str, Any] = {"camera_position_m": positions_m, "plants": []}
    if orchard:
        truth["fruit"] = [fruit.truth(best_shares[n]) for n, fruit in enumerate(orchard.fruit) if fruit.plant]
    else:
        truth["plants"] = [_truth(placed) for placed in row.near]
    write_sidecars(drive.size_wh, drive.focal_px, truth, out)
    return len(positions_m)
