"""Everything in view that is not a plant."""

import numpy as np

from edge.training.simulator.mesh import UP, Floats, Mesh, Organ, joined, panel, tube

TRAP_YELLOW = (1.5, 1.25, 0.1)  # sticky traps are a flower's colour


def _bar(a: Floats, b: Floats, width_m: float, colour: Floats) -> Mesh:
    return tube([a, b], width_m / 2, colour, Organ.HARDWARE, 4)


def _grey(rng: np.random.Generator, low: float, high: float) -> Floats:
    return rng.uniform(low, high) * np.exp(rng.normal(0, 0.03, 3))


def _cable(rng: np.random.Generator, top: Floats, width_m: float, colour: Floats) -> Mesh:
    bend = np.cumsum(np.cumsum(rng.normal(0, rng.choice([0.0005, 0.008]), (16, 3)), axis=0), axis=0) * [1, 0.2, 1]
    return tube(
        top - UP * np.linspace(0, rng.uniform(1.2, 2.2), 16)[:, None] + bend, width_m / 2, colour, Organ.HARDWARE
    )


def glasshouse(rng: np.random.Generator, length_m: float, distance_m: float, crop_top_m: float) -> Mesh:
    """Frame, wires, floor and gutters, the far crop as a dark wall, and what hangs among the plants."""
    left, span = -9.0, np.array([length_m + 18, 0, 0])
    wall_y, floor_z = rng.uniform(4.5, 7), crop_top_m - rng.uniform(1.5, 2.6)
    floor = _grey(rng, 0.3, 1.0) if rng.random() < 0.5 else np.array([0.1, 0.16, 0.08])
    parts = [panel((left, 0, floor_z), span, (0, 9, 0), floor)]
    if rng.random() < 0.85:
        parts.append(panel((left, 4.3, floor_z), span, (0, 0, crop_top_m - floor_z - 0.35), (0.09, 0.18, 0.08)))
    steel, bay_m, slant = _grey(rng, 0.45, 1.1), rng.uniform(0.25, 1.5), rng.normal(0, 0.15)
    for x in np.arange(left, length_m - left, bay_m):
        parts.append(
            _bar(
                np.array([x, wall_y, -3]), np.array([x + 7 * slant, wall_y, 4]), rng.choice([0.008, 0.02, 0.08]), steel
            )
        )
    for _ in range(rng.integers(3, 14)):
        start = np.array([left, rng.uniform(2, wall_y), rng.uniform(0.2, 2.5) + crop_top_m])
        parts.append(
            _bar(
                start,
                start + span + rng.normal(0, 0.5, 3) * [0, 0, 1],
                rng.choice([0.004, 0.012, 0.05, 0.15], p=[0.4, 0.3, 0.2, 0.1]),
                _grey(rng, 0.25, 1.2),
            )
        )
    for y in np.arange(distance_m + 0.3, 4, 0.8):
        parts.append(
            _bar(
                np.array([left, y, floor_z + 0.3]), np.array([left, y, floor_z + 0.3]) + span, 0.2, _grey(rng, 0.6, 1.2)
            )
        )
    for _ in range(rng.poisson(2.0 * (length_m + 2))):
        at = np.array(
            [rng.uniform(-1, length_m + 1), distance_m + rng.uniform(0.12, 2), crop_top_m + rng.uniform(-0.1, 0.4)]
        )
        kind = rng.random()
        if kind < 0.55:
            parts.append(
                _cable(
                    rng,
                    at + UP,
                    rng.choice([0.002, 0.005, 0.012]),
                    _grey(rng, 0.02, 0.12) if rng.random() < 0.5 else _grey(rng, 0.5, 1.2),
                )
            )
        elif kind < 0.85:
            parts.append(
                panel(
                    at + np.array([0, 0.4, 0]),
                    (rng.uniform(0.02, 0.08), 0.02, 0),
                    (rng.normal(0, 0.01), 0, rng.uniform(0.06, 0.2)),
                    TRAP_YELLOW,
                )
            )
        else:
            parts.append(
                panel(
                    at + np.array([0, 0.25, -0.2]),
                    (rng.uniform(0.1, 0.5), rng.uniform(0, 0.2), 0),
                    (0, 0, rng.uniform(0.1, 0.6)),
                    _grey(rng, 0.4, 1.1),
                )
            )
    return joined(parts)


def bare_frame(rng: np.random.Generator, near_tips: list[Floats]) -> Mesh:
    """A few beams, a dark wall and a twine for each plant: the least that looks like a glasshouse."""
    steel, wall_y = _grey(rng, 0.4, 0.55), rng.uniform(5, 7)
    parts = [panel((-9, 5, -2.4), (20, 0, 0), (0, 0, rng.uniform(2.2, 2.5)), (0.06, 0.14, 0.05))]
    parts += [_bar(np.array([-9, wall_y, z]), np.array([11, wall_y, z]), 0.07, steel) for z in rng.uniform(0.8, 2, 2)]
    parts += [
        _bar(np.array([x, wall_y, -3]), np.array([x, wall_y, 3]), 0.09, steel)
        for x in np.arange(-8, 10, 2.5) + rng.uniform(0, 2)
    ]
    for tip in near_tips:
        foot = tip + np.array([rng.uniform(-0.015, 0.015), 0.01, rng.uniform(-0.15, -0.05)])
        parts.append(_bar(foot, foot + np.array([rng.normal(0, 0.05), 0, 1.2]), 0.003, np.array([0.85, 0.85, 0.8])))
    return joined(parts)


def room(rng: np.random.Generator) -> Mesh:
    """Boards, poles and cables of every colour, green too: a scene with no plant in it."""
    parts = [panel((-9, rng.uniform(1, 5), -5), (20, 0, 0), (0, 0, 10), _grey(rng, 0.05, 1))]
    for _ in range(rng.integers(0, 60)):
        y = rng.uniform(0.5, 4)
        at = np.array([rng.uniform(-0.8, 0.8) * y, y, rng.uniform(-0.6, 0.5) * y])
        colour = [_grey(rng, 0.03, 1), rng.uniform(0, 1, 3), np.array([0.4, 0.6, 0.25]) * _grey(rng, 0.5, 1.2)][
            rng.choice(3, p=[0.5, 0.3, 0.2])
        ]
        size = rng.uniform(0.02, 0.35, 2) * y
        board = panel(at, (size[0], rng.normal(0, 0.2), rng.normal(0, 0.03)), (rng.normal(0, 0.03), 0, size[1]), colour)
        parts.append(board if rng.random() < 0.6 else _cable(rng, at, rng.uniform(0.004, 0.04), colour))
    return joined(parts)
