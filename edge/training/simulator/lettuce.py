"""Lettuces and other rosettes, each with its exact size."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import pyhelios
from pyhelios.types import vec3
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from edge.training.simulator.mesh import UNTEXTURED, Floats, Mesh, Organ, sheets, vertex_rows
from edge.training.simulator.plant import GOLDEN_ANGLE, Plant

ALONG, ACROSS = 30, 13  # a leaf's grid
TRUTH_CELLS = 128  # across a plant, for its area and volume
GREENS = ((0.45, 0.62, 0.16), (0.58, 0.66, 0.14), (0.24, 0.45, 0.17), (0.36, 0.55, 0.3), (0.4, 0.56, 0.46))
REDS = ((0.42, 0.13, 0.14), (0.27, 0.1, 0.17), (0.5, 0.27, 0.18), (0.36, 0.16, 0.38), (0.58, 0.22, 0.28))


@dataclass(frozen=True, eq=False)
class Lettuce:
    """It stands on the origin. Its sizes are those of the mesh, seen from straight above."""

    mesh: Mesh

    @cached_property
    def plant(self) -> Plant:
        """As the renderer takes it."""
        none = np.empty(0)
        return Plant(self.mesh, np.empty((0, 3)), none, none, np.empty((0, 3)), none)

    @property
    def height_m(self) -> float:
        return float(self.mesh.vertices[:, 2].max())

    @cached_property
    def outline(self) -> Floats:
        """The corners of its convex hull."""
        xy = self.mesh.vertices[:, :2]
        return xy[ConvexHull(xy).vertices]

    @property
    def diameter_m(self) -> float:
        return float(pdist(self.outline).max())

    def area_and_volume(self) -> tuple[float, float]:
        """The ground that it covers, in m2, and the space between that and its top surface, in m3."""
        cell_m = self.diameter_m / TRUTH_CELLS
        corners = self.mesh.vertices[self.mesh.triangles, :3] / cell_m + np.array([TRUTH_CELLS, TRUTH_CELLS, 0])
        first, sides = corners[:, 0], corners[:, 1:] - corners[:, :1]
        twice_area = sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0] + 1e-12
        low = np.ceil(corners[..., :2].min(axis=1))
        spans = corners[..., :2].max(axis=1) - low
        tops = np.full((2 * TRUTH_CELLS + 1,) * 2, -1.0)
        for step in np.ndindex(*(spans.max(axis=0).astype(int) + 1)):
            at = np.flatnonzero((spans >= step).all(axis=1))
            cell = low[at] + step
            (x, y), (a, b) = (cell - first[at, :2]).T, sides[at].transpose(1, 2, 0)
            u, v = (x * b[1] - y * b[0]) / twice_area[at], (y * a[0] - x * a[1]) / twice_area[at]
            inside = (u >= 0) & (v >= 0) & (u + v <= 1)
            np.maximum.at(tops, tuple(cell[inside].astype(int).T), (first[at, 2] + u * a[2] + v * b[2])[inside])
        return float((tops > -1).sum() * cell_m**2), float(tops.clip(0).sum() * cell_m**3)


def _colours(rng: np.random.Generator, red: bool) -> tuple[Floats, Floats]:
    """Of the heart and of the outer leaves. Red kinds redden where light falls."""
    green = np.array(GREENS[rng.integers(len(GREENS))]) * np.exp(rng.normal(0, 0.08, 3))
    if not red:
        return green * (1.2, 1.15, 0.9), green
    outer = np.array(REDS[rng.integers(len(REDS))]) * np.exp(rng.normal(0, 0.12, 3))
    return outer + (green - outer) * rng.random() ** 2, outer


def grow(rng: np.random.Generator, diameter_m: float, red: bool = False, head: bool = True) -> Lettuce:
    """Butterhead, frilly and oak-leaf kinds. Without `head`, an open plant with stalked or narrow leaves."""
    count = int(rng.integers(18, 42) if head else rng.integers(4, 34))
    youth = np.linspace(0, 1, count)[:, None, None]
    along, across = np.linspace(0, 1, ALONG)[:, None], np.linspace(-1, 1, ACROSS)

    def each(spread: float) -> Floats:
        return rng.normal(0, spread, (count, 1, 1))

    length = (1 - rng.uniform(0.25, 0.55) * youth**1.5) * np.exp(each(0.07 if head else 0.2))
    rise = rng.uniform(0.25, 0.6) + rng.uniform(0.8, 1.1) * youth + each(0.08)
    pitch = rise + along**2 * (rng.uniform(0.3, 1.6) * youth - rng.uniform(0.2, 0.7))
    out, up = (np.cumsum(part(pitch), axis=1) * length / ALONG for part in (np.cos, np.sin))
    blade = ((along - (stalk := 0 if head else rng.uniform(0, 0.7))) / (1 - stalk)).clip(0)
    outline = np.sin(np.pi * blade ** rng.uniform(1.2 if head else 0.8, 2)).clip(0) ** rng.uniform(0.35, 0.7)
    lobes = 1 - rng.uniform(0, 0.55) * (rng.random() < 0.35) * np.sin(along * rng.uniform(10, 20) + each(2)) ** 2
    breadth = rng.uniform(0.28, 0.46) if head else rng.uniform(0.06, 0.4) * (1 - stalk)
    side = (0.012 + breadth * outline * lobes) * length * across
    frill = rng.uniform(0.005, 0.06 if head else 0.015) * (across**2 + along**6) * outline**0.5
    waves = np.sin(along * rng.uniform(14, 42) + across * rng.uniform(2, 9) + each(3))
    pucker = rng.normal(0, rng.uniform(0.001, 0.009 if head else 0.003), waves.shape)
    lift = side**2 * rng.uniform(0.2, 1.6) / length + frill * waves + pucker + side * each(0.15)
    out, up = out - lift * np.sin(pitch), up + lift * np.cos(pitch)
    side = side + frill * np.roll(waves, 1, axis=1) * 0.6
    turn = np.arange(count)[:, None, None] * GOLDEN_ANGLE + each(0.15)
    points = np.stack([out * np.cos(turn) - side * np.sin(turn), out * np.sin(turn) + side * np.cos(turn), up], -1)
    points[..., 2] = points[..., 2].clip(0.01)

    heart, outer = _colours(rng, red)
    sunned = (along * 1.5 - 0.5 * youth + 0.3 * across**2 + each(0.15) + 25 * pucker).clip(0, 1)
    rib = (across == 0) * (1 - along) * rng.uniform(0, 0.5)
    shade = 1 - rng.uniform(0.3, 0.85) * (1 - along) ** 1.2 * (1 if head else 0.4)  # deep between the leaves
    tone = shade * (1 + rib + each(0.08) + waves * frill * 4 + rng.normal(0, rng.uniform(0.01, 0.1), waves.shape))
    colour = (heart + (outer - heart) * sunned[..., None]) * tone[..., None]
    return _sized(sheets(points, colour.clip(0.01, 1), Organ.LEAF), diameter_m)


def _sized(mesh: Mesh, diameter_m: float) -> Lettuce:
    mesh.vertices[:, :3] *= diameter_m / Lettuce(mesh).diameter_m
    return Lettuce(mesh)


def from_library(rng: np.random.Generator, diameter_m: float) -> Lettuce:
    """The Helios library's butter lettuce. No model trains on it, so it is an independent test."""
    with pyhelios.Context() as context, pyhelios.PlantArchitecture(context) as library:
        context.seedRandomGenerator(int(rng.integers(1 << 20, 1 << 30)))
        library.disableMessages()
        library.loadPlantModelFromLibrary("butterlettuce")
        library.buildPlantInstanceFromLibrary(vec3(0, 0, 0), float(rng.uniform(20, 35)))
        leaves = library.getAllLeafUUIDs()
        points = np.reshape(context.getPrimitiveVertices(leaves)[0], (-1, 3, 3))
        uv = np.reshape(context.getPrimitiveTextureUV(leaves)[0], (-1, 3, 2))
        photograph = np.asarray(cv2.imread(context.getPrimitiveTextureFile(leaves[:1])[0], cv2.IMREAD_UNCHANGED))
    # The library cuts a leaf's outline with its photograph. Here triangles are dropped, so that the mesh is exact.
    column, row = np.moveaxis(((uv * [1, -1] + [0, 1]).clip(0, 1) * (np.array(photograph.shape[1::-1]) - 1)), -1, 0)
    bgra = photograph[row.astype(int), column.astype(int)] / 255
    kept = (bgra[..., 3] > 0.5).all(axis=1) & (points[..., 2] > 0).all(axis=1)
    rows = vertex_rows(points[kept], 0, UNTEXTURED, bgra[kept][..., 2::-1], Organ.LEAF)
    return _sized(Mesh(rows, np.arange(len(rows), dtype=np.int32).reshape(-1, 3)), diameter_m)
