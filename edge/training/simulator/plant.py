"""Grows one high-wire tomato plant, with its true measurements."""

from dataclasses import dataclass

import numpy as np

from edge.training.simulator import organs
from edge.training.simulator.mesh import UP, Floats, Mesh, Organ, joined, tube, unit

SPINE_STEP_M = 0.004
MEASURING_POINT_M = 0.15
GOLDEN_ANGLE = 2.4


@dataclass(frozen=True, eq=False)
class Plant:
    """Its tip is at the origin; places on the stem are metres along it from the tip."""

    mesh: Mesh
    spine: Floats  # a point every SPINE_STEP_M
    radii_m: Floats
    joints_m: Floats
    flowers: Floats  # [n, 3], the open ones
    trusses_m: Floats  # [n], where each flower's truss joins the stem

    @property
    def along_m(self) -> Floats:
        return np.arange(len(self.spine)) * SPINE_STEP_M

    @property
    def stem_diameter_mm(self) -> float:
        return float(2000 * np.interp(MEASURING_POINT_M, self.along_m, self.radii_m))

    @property
    def flowering_height_mm(self) -> float | None:
        return float(1000 * self.trusses_m.min()) if len(self.trusses_m) else None


def _stem(rng: np.random.Generator, along_m: Floats, joints_m: Floats, azimuths: Floats) -> tuple[Floats, Floats]:
    """A leaning, tapering stem that kinks away from each leaf."""
    kinks = np.c_[np.cos(azimuths), np.sin(azimuths)] * rng.uniform(0.03, 0.25) + rng.normal(
        0, 0.05, (len(azimuths), 2)
    )
    lean = (
        rng.normal(0, 0.2, 2) * np.exp(-along_m / 0.4)[:, None]
        + rng.normal(0, 0.2, 2) * np.exp(-along_m / 0.08)[:, None]
    )
    slope = kinks[np.searchsorted(joints_m, along_m).clip(max=len(joints_m) - 1)] + lean * [1, 0.7]
    slope = np.stack([np.convolve(np.pad(s, 2, "edge"), np.ones(5) / 5, "valid") for s in slope.T], axis=1)
    steps = unit(np.c_[slope, -np.ones(len(slope))]) * SPINE_STEP_M
    taper = 1 - rng.uniform(0.55, 0.75) * np.exp(-along_m / rng.uniform(0.06, 0.14))
    swell = 1 + 0.1 * np.exp(-(((along_m[:, None] - joints_m) / 0.005) ** 2)).sum(axis=1)
    radii_m = taper / np.interp(MEASURING_POINT_M, along_m, taper) * swell * rng.uniform(0.003, 0.0065)
    return np.cumsum(steps, axis=0) - steps[0], radii_m


def draw_habit(rng: np.random.Generator) -> organs.Habit:
    leaf_rgb = np.array([0.325, 0.49, 0.275]) * np.exp(rng.normal(0, [0.04, 0.02, 0.05]))
    stalk_rgb = np.array([0.51, 0.66, 0.29]) * np.exp(rng.normal(0, [0.05, 0.03, 0.18])) * rng.uniform(0.8, 1.15)
    return organs.Habit(
        leaf_rgb,
        stalk_rgb,
        rng.uniform(0.5, 1.45),
        rng.uniform(0.05, 0.16),
        rng.uniform(0.27, 0.38),
        rng.uniform(0.95, 1.3),
        rng.random() < 0.12,
    )


def grow(rng: np.random.Generator) -> Plant:
    internodes = np.minimum(0.005 * rng.uniform(1.55, 2.0) ** np.arange(17), rng.uniform(0.055, 0.095))
    joints_m = np.cumsum(internodes * rng.uniform(0.75, 1.25, 17)) - 0.003
    azimuths = np.cumsum(rng.normal(GOLDEN_ANGLE, 0.35, 17))
    along_m = np.arange(0, joints_m[-1] + 0.15, SPINE_STEP_M)
    spine, radii_m = _stem(rng, along_m, joints_m, azimuths)
    habit = draw_habit(rng)
    leaf_rgb, stalk_rgb = habit.leaf_rgb, habit.stalk_rgb

    def index(at_m: float) -> int:
        return round(at_m / SPINE_STEP_M)

    def heading(azimuth: float, from_upright: float) -> Floats:
        return np.array([np.cos(azimuth), np.sin(azimuth), 0]) * np.sin(from_upright) + UP * np.cos(from_upright)

    young = np.exp(-along_m / 0.07)[::2, None, None] * rng.uniform(0, 1)  # the top of a stem is as green as a leaf
    meshes = [tube(spine[::2], radii_m[::2], stalk_rgb + (leaf_rgb * 1.15 - stalk_rgb) * young, Organ.STEM, 10)]
    full_leaf_m, growth_m, spread = rng.uniform(0.24, 0.38), rng.uniform(0.1, 0.28), rng.uniform(1.1, 1.6)
    rosette_m = rng.uniform(0.022, 0.075)  # the youngest leaves, which hide the tip
    for at_m, azimuth in zip(joints_m, azimuths, strict=True):
        length_m = (rosette_m + full_leaf_m * (1 - np.exp(-at_m / growth_m))) * rng.uniform(0.8, 1.15)
        way = heading(azimuth, 0.45 + (spread - 0.45) * (1 - np.exp(-at_m / 0.12)) + rng.normal(0, 0.13))
        meshes += organs.leaf(
            rng, habit, spine[index(at_m)], way, length_m, radii_m[index(at_m)] * rng.uniform(0.5, 0.7)
        )

    flowering_m, truss_gap_m = rng.uniform(0.05, 0.25), rng.uniform(0.2, 0.3)
    opened = int(rng.choice(6, p=[0.05, 0.2, 0.35, 0.22, 0.12, 0.06]))
    plan = [
        (flowering_m * rng.uniform(0.05, 0.35), ["bud"] * 5, 0.45),
        (flowering_m, ["open"] * opened + ["bud"] * max(1, 4 - opened), 1.0),
        (
            flowering_m + truss_gap_m,
            ["fruit", "fruit", "spent", "spent"] + ["open"] * int(opened and rng.random() < 0.3),
            1.15,
        ),
        (flowering_m + 2 * truss_gap_m, ["fruit"] * 5, 1.6),
    ]
    flowers, trusses_m, places = [], [], [index(at_m) for at_m, _, _ in plan]
    for place, (_, stages, size) in zip(places, plan, strict=True):
        if place < len(spine):
            parts, centres = organs.truss(
                rng, habit, spine[place], heading(rng.uniform(0, 2 * np.pi), rng.uniform(0.6, 1.3)), stages, size
            )
            meshes += parts
            flowers += centres
            trusses_m += [along_m[place]] * len(centres)

    clips = [
        index(at_m) for at_m in rng.uniform(0.05, 0.3) + np.arange(3) * rng.uniform(0.15, 0.3) if at_m < along_m[-1]
    ]
    for place in clips:
        meshes += organs.clip(rng, spine[place])
    held = spine[clips] + heading(rng.uniform(0, 2 * np.pi), np.pi / 2) * 0.012
    twine = np.vstack([held[0] + [rng.normal(0, 0.07), rng.normal(0, 0.04), 1.3], held])
    twine_rgb = [(1.0, 1.0, 1.0), (0.1, 0.1, 0.1), (0.8, 0.7, 0.45), (0.3, 0.6, 0.4)][
        rng.choice(4, p=[0.8, 0.08, 0.06, 0.06])
    ]
    meshes.append(tube(twine, rng.uniform(0.0006, 0.0014), twine_rgb, Organ.HARDWARE, 4))
    joints_m = np.r_[joints_m, np.array(places) * SPINE_STEP_M]
    return Plant(joined(meshes), spine, radii_m, joints_m, np.reshape(flowers, (-1, 3)), np.array(trusses_m))
