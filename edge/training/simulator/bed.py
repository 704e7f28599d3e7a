"""Renders a drive above a bed of lettuce, with each plant's exact size."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.training.simulator import lettuce
from edge.training.simulator.camera import Camera, photograph
from edge.training.simulator.drive import DUSK_GAIN, Drive
from edge.training.simulator.lettuce import Lettuce
from edge.training.simulator.mesh import UP, Floats, Mesh, Organ, joined, panel, sheets, tube
from edge.training.simulator.recording import Shot, write_frames, write_sidecars
from edge.training.simulator.render import Renderer, daylight
from edge.training.simulator.scene import Placed, Scene

RUN_IN_M = 0.5
DIAMETERS_M = (0.14, 0.28)
LIBRARY_EVERY = 4  # the others are grown here, and half of those are red
BOARD_M, SOIL_CELL_M = 0.6, 0.012
POT_HEIGHT_M, POT_RADIUS_M = 0.12, 0.11


def _raft(length_m: float, rng: np.random.Generator) -> list[Mesh]:
    """White boards, with dark water in the gaps and the empty planting holes."""
    boards = [
        panel((x, -1, 0), (BOARD_M - 0.006, 0, 0), (0, 2, 0), np.full(3, rng.uniform(0.82, 0.9)))
        for x in np.arange(-2, length_m + 2, BOARD_M)
    ]
    holes = [
        tube([(x, y, 0.0005), (x, y, 0.001)], [0.014, 0], (0.08, 0.08, 0.07), Organ.HARDWARE, 12)
        for x in np.arange(-1.9, length_m + 2, 0.2)
        for y in (-0.3, 0, 0.3)
    ]
    return [*boards, *holes, panel((-3, -3, -0.03), (length_m + 6, 0, 0), (0, 6, 0), (0.12, 0.13, 0.1))]


def _soil(length_m: float, rng: np.random.Generator) -> list[Mesh]:
    x, y = np.meshgrid(np.arange(-0.8, length_m + 0.8, SOIL_CELL_M), np.arange(-0.55, 0.55, SOIL_CELL_M))
    colour = np.array([0.42, 0.33, 0.25])
    clods = sheets(
        np.dstack([x, y, rng.normal(0, 0.002, x.shape)]),
        colour * np.exp(rng.normal(0, 0.18, (*x.shape, 1))),
        Organ.HARDWARE,
    )
    return [clods, panel((-3, -3, -0.01), (length_m + 6, 0, 0), (0, 6, 0), colour)]


def _pot(top: Floats) -> list[Mesh]:
    wall = tube(top + np.outer([-POT_HEIGHT_M, 0], UP), [0.08, POT_RADIUS_M], (0.6, 0.32, 0.2), Organ.HARDWARE, 24)
    soil = tube(top + np.outer([-0.001, 0], UP), [POT_RADIUS_M, 0], (0.2, 0.15, 0.11), Organ.HARDWARE, 24)
    return [wall, soil]


def _truth(placed: Placed, plant: Lettuce, kind: str) -> dict[str, float | str]:
    area_m2, volume_m3 = plant.area_and_volume()
    return {
        "id": placed.number,
        "kind": kind,
        "position_m": float(placed.tip[0]),
        "across_m": -float(placed.tip[1]),
        "height_mm": plant.height_m * 1e3,
        "diameter_mm": plant.diameter_m * 1e3,
        "leaf_area_cm2": area_m2 * 1e4,
        "volume_cm3": volume_m3 * 1e6,
    }


def render_bed(drive: Drive, ground: str, spacing_m: float, tilt_deg: float, out: Path) -> int:
    """Two rows on a `raft`, on `soil` or in `pots`, `drive.distance_m` below the camera. Returns the frames' count."""
    rng = np.random.default_rng(drive.seed)
    length_m = 2 * RUN_IN_M + (drive.plants - 1) // 2 * spacing_m
    hardware = _soil(length_m, rng) if ground == "soil" else _raft(length_m, rng)
    stand_m = POT_HEIGHT_M if ground == "pots" else 0.0
    plants, truths = [], []
    for n in range(drive.plants):
        kind = "library" if n % LIBRARY_EVERY == LIBRARY_EVERY - 1 else str(rng.choice(["green", "red"]))
        size_m = rng.uniform(*DIAMETERS_M)
        plant = lettuce.from_library(rng, size_m) if kind == "library" else lettuce.grow(rng, size_m, kind == "red")
        spot = np.array([RUN_IN_M + n // 2 * spacing_m, (n % 2 - 0.5) * spacing_m]) + rng.normal(0, 0.006, 2)
        plants.append(Placed(plant.plant, np.r_[spot, stand_m], rng.uniform(0, 2 * np.pi), np.ones(3), n + 1))
        truths.append(_truth(plants[-1], plant, kind))
        hardware += _pot(plants[-1].tip) if stand_m else []
    light = daylight(rng)
    light = replace(light, sunshine=light.sunshine / 8)  # a camera exposes for the bed, whatever the sun does
    light.gain[:] *= (DUSK_GAIN if drive.dusk else 0.88) / light.gain.mean()
    renderer = Renderer(drive.size_wh, rng)
    renderer.stage(Scene(plants, joined(hardware), drive.distance_m), light)
    tilt, above_m = np.radians(tilt_deg), drive.distance_m + stand_m

    def shoot(x: float) -> Shot:
        eye = np.array([x, -drive.distance_m * np.tan(tilt), above_m])
        view = renderer.view(Camera(drive.size_wh, drive.focal_px, eye, tilt - np.pi / 2))
        bgr = photograph(view.bgr, rng, 0, drive.blur_px, 4 if drive.dusk else 1.5)
        return bgr, view.depth_m, {"truth": view.numbers}

    positions_m = write_frames(shoot, length_m, drive.step_m, drive.depth, rng, out)
    write_sidecars(drive.size_wh, drive.focal_px, {"camera_position_m": positions_m, "plants": truths}, out)
    return len(positions_m)
