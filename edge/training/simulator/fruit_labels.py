"""Which fruit a rendered view shows, and how much of each."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from edge.training.simulator.camera import Camera
from edge.training.simulator.mesh import Floats, Mesh, Organ
from edge.training.simulator.render import View
from edge.training.simulator.scene import Scene

WELD_M = 1e-5
VISIBLE_SHARE = 0.25  # a fruit is visible in a pass when one frame shows this much of its disc


@dataclass(frozen=True)
class TrueFruit:
    plant: int  # its plant's number; 0 behind the nearest row
    skin: Floats  # [n, 3], the vertices

    @property
    def centre(self) -> Floats:
        return np.asarray((self.skin.min(axis=0) + self.skin.max(axis=0)) / 2)

    @property
    def diameter_mm(self) -> float:
        return float(2000 * np.linalg.norm(self.skin - self.centre, axis=1).max())

    def truth(self, best_share: float) -> dict[str, float]:
        return {
            "plant": self.plant,
            **dict(zip(("position_m", "distance_m", "above_axis_m"), self.centre.round(4).tolist(), strict=True)),
            "diameter_mm": round(self.diameter_mm, 1),
            "best_share": round(float(best_share), 2),
            "visible": bool(best_share >= VISIBLE_SHARE),
        }


@dataclass(frozen=True)
class Shown:
    fruit: int  # its place in `Orchard.fruit`
    box_xyxy: Floats  # of the whole fruit, hidden parts too
    share: float  # of its disc that is neither hidden nor outside the picture


def _skins(mesh: Mesh) -> list[Floats]:
    """Each connected piece of fruit. The plant library's triangles share no vertices, so equal ones are welded."""
    triangles = mesh.triangles[mesh.vertices[mesh.triangles[:, 0], 12] == Organ.FRUIT]
    if not len(triangles):
        return []
    points, at = np.unique(np.rint(mesh.vertices[triangles.ravel(), :3] / WELD_M), axis=0, return_inverse=True)
    corners = at.reshape(-1, 3)
    sides = coo_matrix((np.ones(corners.size), (corners.ravel(), np.roll(corners, 1, 1).ravel())), (len(points),) * 2)
    count, piece = connected_components(sides, directed=False)
    return [points[piece == n] * WELD_M for n in range(count)]


class Orchard:
    """All the fruit of a scene."""

    def __init__(self, scene: Scene) -> None:
        skins = {plant: _skins(plant.mesh) for plant in {placed.plant for placed in scene.plants}}
        self.fruit = [
            TrueFruit(placed.number, placed.world(skin)) for placed in scene.plants for skin in skins[placed.plant]
        ]
        self._owners = np.repeat(np.arange(len(self.fruit)), [len(fruit.skin) for fruit in self.fruit])
        self._vertices = KDTree(np.vstack([np.empty((0, 3)), *(fruit.skin for fruit in self.fruit)]))

    def shown(self, camera: Camera, view: View) -> list[Shown]:
        ys, xs = np.nonzero(view.organs[::2, ::2] == Organ.FRUIT)
        rays = np.c_[(2 * np.c_[xs, ys] - (np.array(camera.size_wh) - 1) / 2) / camera.focal_px, np.ones(len(xs))]
        points = (rays * view.depth_m[::2, ::2][ys, xs, None]) @ camera.axes + camera.eye
        found = []
        for n, cells in zip(*np.unique(self._owners[self._vertices.query(points)[1]], return_counts=True), strict=True):
            xy = camera.project(self.fruit[n].skin)[0] + 0.5
            low, high = xy.min(axis=0), xy.max(axis=0)
            found.append(Shown(int(n), np.r_[low, high], min(1.0, 4 * cells / (np.pi / 4 * np.prod(high - low)))))
        return found
