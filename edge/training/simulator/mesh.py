"""Triangle meshes, and the few shapes that plants and greenhouses are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating]
UP = np.array([0.0, 0.0, 1.0])
UNTEXTURED = (0.0, 0.0, -1.0)


class Organ(IntEnum):
    LEAF = 1
    STEM = 2
    FLOWER = 3
    FRUIT = 4
    STALK = 5
    HARDWARE = 6
    CLIP = 7


@dataclass(frozen=True)
class Mesh:
    vertices: NDArray[np.float32]  # rows of position, normal, texture (u, v, layer), colour, organ
    triangles: NDArray[np.int32]


def unit(vectors: ArrayLike) -> Floats:
    array = np.asarray(vectors, float)
    return array / (np.linalg.norm(array, axis=-1, keepdims=True) + 1e-12)


def vertex_rows(
    points: Floats, normals: ArrayLike, texture: ArrayLike, colour: ArrayLike, organ: ArrayLike
) -> NDArray[np.float32]:
    rows = np.empty((*points.shape[:-1], 13), np.float32)
    rows[..., :3], rows[..., 3:6], rows[..., 6:9], rows[..., 9:12], rows[..., 12] = (
        points,
        normals,
        texture,
        colour,
        organ,
    )
    return rows.reshape(-1, 13)


def sheets(points: Floats, colour: ArrayLike, organ: Organ, texture: ArrayLike = UNTEXTURED) -> Mesh:
    """Smooth surfaces through grids of points, [..., rows, columns, 3]."""
    normals = unit(np.cross(np.gradient(points, axis=-3), np.gradient(points, axis=-2)))
    at = np.arange(points.size // 3, dtype=np.int32).reshape(points.shape[:-1])
    a, b, c, d = at[..., :-1, :-1], at[..., 1:, :-1], at[..., 1:, 1:], at[..., :-1, 1:]
    return Mesh(vertex_rows(points, normals, texture, colour, organ), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))


def tube(path: ArrayLike, radius_m: ArrayLike, colour: ArrayLike, organ: Organ, sides: int = 5) -> Mesh:
    line = np.asarray(path, float)
    tangent = unit(np.gradient(line, axis=0))
    across = unit(np.cross(tangent, np.eye(3)[np.abs(tangent).max(axis=0).argmin()]))
    angle = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    ring = across[:, None] * np.cos(angle) + np.cross(tangent, across)[:, None] * np.sin(angle)
    # A polygon's mean width is its perimeter over pi; this makes that the stated diameter.
    widen = np.pi / sides / np.sin(np.pi / sides)
    return sheets(line[:, None] + ring * np.reshape(radius_m, (-1, 1, 1)) * widen, colour, organ)


def ball(base: Floats, axis: Floats, radius_m: float, colour: ArrayLike, organ: Organ, rings: int = 5) -> Mesh:
    """An ellipsoid from `base` to `base + axis`."""
    angle = np.linspace(0.1, np.pi - 0.1, rings)
    return tube(base + axis * (1 - np.cos(angle))[:, None] / 2, radius_m * np.sin(angle), colour, organ, rings + 1)


def panel(corner: ArrayLike, along: ArrayLike, across: ArrayLike, colour: ArrayLike) -> Mesh:
    steps = np.arange(2)
    points = np.asarray(corner, float) + steps[:, None, None] * np.asarray(along) + steps[:, None] * np.asarray(across)
    return sheets(points, colour, Organ.HARDWARE)


def arc(start: Floats, heading: Floats, length_m: float, sag: float, points: int) -> Floats:
    """A stalk that leaves along `heading` and bends under its weight; `sag` 1 about halves its climb."""
    directions = unit(heading - UP * sag * np.linspace(0, 1, points - 1)[:, None] ** 1.6 * 2)
    return start + np.vstack([np.zeros(3), np.cumsum(directions, axis=0)]) * length_m / (points - 1)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])]).tolist()
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]),
    )
