"""The parts that hang on a stem: compound leaves, trusses and clips."""

from dataclasses import dataclass

import numpy as np

from edge.training.simulator import blades
from edge.training.simulator.mesh import UP, Floats, Mesh, Organ, arc, ball, sheets, tube, unit


@dataclass(frozen=True)
class Habit:
    """What the leaves of one plant have in common."""

    leaf_rgb: Floats
    stalk_rgb: Floats
    droop: float
    crinkle: float
    breadth: float
    leaflet: float
    yellowed: bool


def leaf(
    rng: np.random.Generator, habit: Habit, node: Floats, heading: Floats, length_m: float, radius_m: float
) -> list[Mesh]:
    youth = float(np.clip(1.25 - length_m / 0.28, 0, 1))  # young leaves curl and hang; old ones spread
    rachis = arc(node, heading, length_m, habit.droop * rng.uniform(0.3, 1.0) * (0.75 + 0.8 * youth), 11)
    rachis[2:] += np.cumsum(rng.normal(0, length_m * 0.012, (9, 3)), axis=0)
    tangents = unit(np.gradient(rachis, axis=0))
    sideways = unit(np.cross(heading, UP) + UP * rng.normal(0, 0.2))

    # Three pairs of leaflets, small ones between them, and one at the end.
    place = np.array([4, 4, 6, 6, 8, 8, 3, 5, 5, 7, 7, 9, 10])
    side = np.array([-1, 1, -1, 1, -1, 1, rng.choice([-1, 1]), -1, 1, -1, 1, rng.choice([-1, 1]), 0])[:, None]
    size = np.array([0.27, 0.27, 0.34, 0.34, 0.32, 0.32, 0.12, 0.14, 0.14, 0.14, 0.14, 0.12, 0.35])
    count = len(place)
    size = habit.leaflet * size * (0.88 * length_m + 0.035) * rng.uniform(0.75, 1.2, count)
    outward = unit(side * sideways + tangents[place] * np.where(side, 0.4, 1) + rng.normal(0, 0.22, (count, 3)))
    hang = habit.droop * (0.4 + 1.1 * youth) * rng.uniform(0.1, 1.3, (count, 1, 1))
    along = np.linspace(0, 1, 7)
    steps = unit(outward[:, None] - UP * hang * (0.25 + 2.2 * along[:, None] ** 1.3))
    midrib = rachis[place][:, None] + (np.cumsum(steps, axis=1) - steps[:, :1]) * size[:, None, None] / 6
    level = unit(np.cross(outward, UP) + rng.normal(0, 0.35, (count, 3)))[:, None]
    across = unit(level - steps * (level * steps).sum(-1, keepdims=True))
    face = np.cross(across, steps)
    span = np.linspace(-1, 1, 5)
    cup = rng.normal(-0.25, 0.3 + 0.35 * youth, (count, 1, 1)) * span**2 + rng.uniform(0, 0.35, (count, 1, 1)) * np.abs(
        span
    )
    lift = cup + rng.normal(0, habit.crinkle * (1 + youth), (count, 7, 5)) * (0.3 + np.abs(span))
    half = (size * habit.breadth * (1 - 0.25 * youth) * rng.uniform(0.8, 1.15, count))[:, None, None, None]
    points = midrib[:, :, None] + half * (across[:, :, None] * span[:, None] + face[:, :, None] * lift[..., None])

    layers = rng.choice(blades.YELLOWED if habit.yellowed and rng.random() < 0.7 else blades.HEALTHY, count)
    texture = np.stack(np.broadcast_arrays((span + 1) / 2, along[:, None], layers[:, None, None]), -1)
    colour = (
        habit.leaf_rgb
        * (1 + youth * np.array([0.22, 0.12, 0]))
        * rng.uniform(0.88, 1.12)
        * rng.uniform(0.93, 1.07, (count, 1, 1, 1))
    )
    taper = radius_m * np.array([1.3, 0.9, 0.8, 0.75, 0.65, 0.6, 0.5, 0.42, 0.35, 0.28, 0.2])
    return [tube(rachis, taper, habit.stalk_rgb, Organ.STALK), sheets(points, colour, Organ.LEAF, texture)]


def star(
    rng: np.random.Generator, centre: Floats, facing: Floats, reach_m: float, swept: float, colour: Floats, organ: Organ
) -> Mesh:
    """Six pointed petals or sepals, bent back from `facing` by `swept`."""
    first = unit(np.cross(facing, rng.normal(size=3)))
    angle = (np.arange(6) + rng.normal(0, 0.15, 6))[:, None] * np.pi / 3
    spokes = first * np.cos(angle) + np.cross(facing, first) * np.sin(angle)
    steps = unit(
        spokes[:, None] - facing * (swept + rng.normal(0, 0.4, (6, 1, 1))) * np.linspace(-0.2, 1.6, 4)[:, None]
    )
    ribs = centre + (np.cumsum(steps, axis=1) - steps[:, :1]) * reach_m / 3
    edges = (
        np.cross(spokes, facing)[:, None, None]
        * np.array([0.2, 0.26, 0.19, 0.03])[:, None, None]
        * np.array([[-1], [1]])
    )
    return sheets(ribs[:, :, None] + edges * reach_m, colour, organ)


def truss(
    rng: np.random.Generator, habit: Habit, node: Floats, heading: Floats, stages: list[str], size: float
) -> tuple[list[Mesh], list[Floats]]:
    """A stalk of "bud", "open", "spent" and "fruit" in turn, and the centres of the open flowers."""
    stalk = arc(node, heading, size * rng.uniform(0.04, 0.085), rng.uniform(0, 0.5), len(stages) + 4)
    green = habit.stalk_rgb * 0.9
    meshes, centres = [tube(stalk, size * np.linspace(0.0017, 0.0008, len(stalk)), green, Organ.STALK, 4)], []
    yellow = np.array([rng.uniform(1.25, 1.7), rng.uniform(1.0, 1.25), rng.uniform(0.03, 0.3)])
    flank = unit(np.cross(heading, rng.normal(size=3)))
    for n, stage in enumerate(stages):
        away = unit(heading * 0.6 + flank * (-1) ** n + rng.normal(0, 0.35, 3))
        pedicel = arc(stalk[n + 4], away, size * rng.uniform(0.014, 0.026), rng.uniform(0.2, 1.2), 4)
        end, facing = pedicel[-1], unit(unit(pedicel[-1] - pedicel[-2]) + rng.normal(0, 0.3, 3))
        meshes.append(tube(pedicel, size * 0.0007, green, Organ.STALK, 3))
        if stage == "open":
            meshes.append(
                star(
                    rng,
                    end + facing * 0.002,
                    facing,
                    rng.uniform(0.009, 0.015),
                    rng.uniform(0, 2),
                    yellow,
                    Organ.FLOWER,
                )
            )
            meshes.append(ball(end, facing * 0.011, 0.0024, yellow * [1, 0.92, 0.5], Organ.FLOWER, 4))
            centres.append(end + facing * 0.002)
        elif stage == "fruit":
            radius_m = rng.uniform(0.004, 0.011) * size**2
            ripe = size > 1.4 and rng.random() < 0.02
            meshes.append(
                ball(end, facing * radius_m * 1.8, radius_m, [0.9, 0.25, 0.1] if ripe else green * 1.2, Organ.FRUIT, 7)
            )
        else:
            tone = green * 1.1 if stage == "bud" else np.array([0.6, 0.58, 0.3])
            meshes.append(ball(end, facing * size * rng.uniform(0.006, 0.011), size * 0.0018, tone, Organ.STALK, 4))
        if stage != "bud":
            meshes.append(star(rng, end, facing, 0.007, rng.uniform(-1, 1), green, Organ.STALK))
    return meshes, centres


def clip(rng: np.random.Generator, centre: Floats) -> list[Mesh]:
    """A slotted plastic ring, loose around the stem."""
    angle = np.linspace(0, 2 * np.pi, 15)[:, None]
    ring = np.hstack([np.cos(angle), np.sin(angle), np.cos(angle + rng.uniform(0, 6)) * rng.uniform(0, 0.3)]) * 0.0118
    ring += centre + rng.normal(0, 0.002, 3)
    white = np.full(3, rng.uniform(0.85, 1.3) if rng.random() < 0.92 else 0.1)
    rims = [
        sheets(ring[:, None] + UP * np.array(band)[:, None], white, Organ.CLIP)
        for band in ((-0.0036, -0.0016), (0.0016, 0.0036))
    ]
    posts = np.stack([ring[:-1], ring[:-1] + np.diff(ring, axis=0) * rng.uniform(0.5, 1, (14, 1))], axis=1)
    return [*rims, sheets(posts[:, :, None] + UP * np.array([[-0.002], [0.002]]), white, Organ.CLIP)]
