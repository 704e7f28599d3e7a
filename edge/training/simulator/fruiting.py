"""The lower part of a high-wire row, where the trusses ripen among the last leaves."""

import numpy as np

from edge.training.simulator import hardware, organs, scene
from edge.training.simulator.mesh import UP, Floats, Mesh, Organ, arc, ball, joined, tube, unit
from edge.training.simulator.plant import GOLDEN_ANGLE, SPINE_STEP_M, Plant, draw_habit

ORIGIN_ABOVE_AXIS_M = 0.25  # the shader darkens a plant below its origin
STEM_ABOVE_M, STEM_BELOW_M = 0.45, 0.95
CROP_TOP_M = 0.55
BACKGROUND_PLANTS, ROWS_BEHIND = 8, 3
# The skin from green through breaker and orange to red, at equal steps of ripeness.
SKIN_RGB = np.array([[0.5, 0.68, 0.26], [0.76, 0.74, 0.28], [0.95, 0.56, 0.16], [0.95, 0.33, 0.12], [0.85, 0.14, 0.1]])


def _heading(azimuth: float, climb: float) -> Floats:
    return unit([np.cos(azimuth), np.sin(azimuth), climb])


def _truss(
    rng: np.random.Generator, green: Floats, node: Floats, radius_m: float, ripeness: float, hung: list[Floats]
) -> list[Mesh]:
    """Fruit on both sides of a hanging stalk, the oldest first. `hung` gains each one's centre and radius."""
    count, heading = int(rng.integers(3, 8)), _heading(rng.uniform(0, 2 * np.pi), 0.3)
    stalk = arc(node, heading, 0.06 + count * radius_m * 1.25, rng.uniform(1.5, 4), count + 2)
    flank, meshes = unit(np.cross(heading, UP)), [tube(stalk, 0.0025, green, Organ.STALK)]
    for n, joint in enumerate(stalk[2:]):
        size_m = radius_m * rng.uniform(0.88, 1.1) * (1 - 0.035 * n)
        facing = unit(flank * (-1) ** n + rng.normal(0, 0.3, 3) - UP * 0.7)
        centre = joint + facing * (0.014 + size_m)
        if any(np.linalg.norm(centre - other[:3]) < 0.92 * (size_m + other[3]) for other in hung):
            continue
        hung.append(np.r_[centre, size_m])
        stage = np.clip(ripeness - 0.1 * n + rng.normal(0, 0.05), 0, 1) * (len(SKIN_RGB) - 1)
        skin = np.array([np.interp(stage, np.arange(len(SKIN_RGB)), channel) for channel in SKIN_RGB.T])
        axis = facing * size_m * rng.uniform(1.75, 2.0)
        top = centre - axis / 2
        meshes += [
            tube([joint, top], 0.0014, green, Organ.STALK, 4),
            ball(top, axis, size_m, skin * np.exp(rng.normal(0, 0.05, 3)), Organ.FRUIT, 13),
            organs.star(
                rng, top - facing * 0.002, facing, 0.6 * size_m, rng.uniform(-0.5, 0.6), green * 0.7, Organ.STALK
            ),
        ]
    return meshes


def grow(rng: np.random.Generator, radius_m: float) -> Plant:
    """A length of stem with no head. Its lower leaves are picked, as growers do, and its lower trusses are riper."""
    habit, heights_m = draw_habit(rng), np.arange(STEM_ABOVE_M, -STEM_BELOW_M, -SPINE_STEP_M)
    sway = 0.015 * np.sin(heights_m[:, None] * rng.uniform(4, 12, 2) + rng.uniform(0, 6, 2))
    spine = np.c_[sway + heights_m[:, None] * rng.normal(0, 0.05, 2), heights_m]
    radii_m = np.full(len(spine), rng.uniform(0.005, 0.0075))
    meshes = [tube(spine[::4], radii_m[::4], habit.stalk_rgb, Organ.STEM, 10)]
    picked_below_m, azimuth = rng.uniform(-0.4, 0.05), rng.uniform(0, 2 * np.pi)
    for node in spine[:: round(0.085 / SPINE_STEP_M)]:
        azimuth += rng.normal(GOLDEN_ANGLE, 0.35)
        if node[2] > picked_below_m or rng.random() < 0.15:
            meshes += organs.leaf(rng, habit, node, _heading(azimuth, 0.3), rng.uniform(0.26, 0.4), 0.0035)
    hung: list[Floats] = []
    for height_m in rng.uniform(0, 0.2) - np.arange(4) * rng.uniform(0.2, 0.28):
        node, ripeness = spine[np.abs(heights_m - height_m).argmin()], rng.normal(0.2 - 2.0 * height_m, 0.2)
        meshes += _truss(rng, habit.stalk_rgb * 0.9, node, radius_m * min(1, 0.92 - height_m / 2), ripeness, hung)
    meshes += organs.clip(rng, spine[rng.integers(len(spine))])
    return Plant(joined(meshes), spine, radii_m, np.empty(0), np.empty((0, 3)), np.empty(0))


def fruiting_row(rng: np.random.Generator, xs_m: Floats, distance_m: float, length_m: float) -> scene.Scene:
    """Plants of one cultivar at `xs_m`, and the rows behind them, for a camera that drives from 0 to `length_m`."""
    radius_m = rng.uniform(0.017, 0.036)  # from cocktail to round tomatoes
    near = [
        scene.place(rng, grow(rng, radius_m), (x, distance_m + rng.uniform(-0.04, 0.04), ORIGIN_ABOVE_AXIS_M), n)
        for n, x in enumerate(xs_m, 1)
    ]
    pool = [grow(rng, radius_m) for _ in range(BACKGROUND_PLANTS)]
    rows_m = scene.double_rows(rng, distance_m)[:ROWS_BEHIND]
    behind = scene.rows_behind(rng, pool, rows_m, length_m, ORIGIN_ABOVE_AXIS_M, 0.45)
    return scene.Scene(near + behind, hardware.glasshouse(rng, length_m, distance_m, CROP_TOP_M), distance_m)
