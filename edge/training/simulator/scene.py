"""Stands plants in rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.training.simulator.mesh import Floats, Mesh
from edge.training.simulator.plant import Plant


@dataclass(frozen=True)
class Placed:
    plant: Plant
    tip: Floats
    yaw: float
    tint: Floats
    number: int  # from 1 in the nearest row; 0 behind it

    def world(self, points: Floats) -> Floats:
        cos, sin = np.cos(self.yaw), np.sin(self.yaw)
        return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + self.tip


@dataclass(frozen=True)
class Scene:
    """The camera travels along the x axis."""

    plants: list[Placed]
    hardware: Mesh
    distance_m: float  # to the nearest row

    @property
    def near(self) -> list[Placed]:
        return [placed for placed in self.plants if placed.number]


def place(rng: np.random.Generator, plant: Plant, tip: Sequence[float], number: int = 0) -> Placed:
    tint = np.exp(rng.normal(0, 0.025, 3) + rng.normal(0.02, 0.08))
    return Placed(plant, np.array(tip), rng.uniform(0, 2 * np.pi), tint, number)


def rows_behind(
    rng: np.random.Generator,
    pool: Sequence[Plant],
    distances_m: Sequence[float],
    length_m: float,
    height_m: float,
    spacing_m: float,
) -> list[Placed]:
    """Rows that fill the view of a camera anywhere from 0 to `length_m`, nearest first."""
    placed = []
    for y in distances_m:
        level, margin = height_m + rng.normal(0, 0.05), 0.9 * y + 0.4
        for x in np.arange(-margin, length_m + margin, spacing_m):
            tip = (x + rng.uniform(-0.3, 0.3) * spacing_m, y + rng.uniform(-0.06, 0.06), level + rng.normal(0, 0.09))
            placed.append(place(rng, pool[int(rng.integers(len(pool)))], tip))
    return placed


def double_rows(rng: np.random.Generator, distance_m: float, reach_m: float = 4.0) -> list[float]:
    """Distances of the rows behind: two to a gutter, then an aisle."""
    pair_m = max(rng.uniform(0.3, 0.75), 0.6 * distance_m)
    rows = distance_m + np.cumsum(np.tile([pair_m, rng.uniform(0.45, 1.0)], 5))
    return [float(y) for y in rows if y < reach_m]
