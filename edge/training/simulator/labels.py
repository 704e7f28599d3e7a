"""The exact labels of a rendered view."""

import numpy as np
from numpy.typing import NDArray

from edge.inference import contract
from edge.training import samples
from edge.training.simulator.camera import Camera
from edge.training.simulator.mesh import Floats, Organ, unit
from edge.training.simulator.render import View
from edge.training.simulator.scene import Placed, Scene

TRUSS = (contract.TRUSS_DX, contract.TRUSS_DY)
ROW_HALF_DEPTH_M = 0.3
JOINT_REACH_M = 0.006
VISIBLE_FLOWER_SHARE = 0.08  # of the square that a flower spans


def _at(picture: NDArray[np.uint8], xy: Floats) -> NDArray[np.uint8]:
    x, y = np.rint(xy).astype(int).T
    return np.asarray(picture[y.clip(0, picture.shape[0] - 1), x.clip(0, picture.shape[1] - 1)])


def _mark_stem(planes: NDArray[np.uint8], placed: Placed, camera: Camera, view: View) -> None:
    plant = placed.plant
    spine = placed.world(plant.spine)
    xy, _ = camera.project(spine)
    flank = unit(np.cross(np.gradient(spine, axis=0), spine - camera.eye)) * plant.radii_m[:, None]
    half = camera.project(spine + flank)[0] - xy
    across = unit(np.gradient(xy, axis=0))[:, ::-1] * [1, -1]
    width_px = 2 * np.abs((half * across).sum(axis=1)) + 1e-3
    clear = np.abs(plant.along_m[:, None] - plant.joints_m).min(axis=1) > JOINT_REACH_M
    for reach in (-0.7, 0, 0.7):
        clear &= (_at(view.organs, xy + half * reach) == Organ.STEM) & (
            _at(view.numbers, xy + half * reach) == placed.number
        )
    coarse, fine = np.arange(len(xy)), np.arange(0, len(xy) - 1, 1 / 8)
    x, y, width_px, clearness = (np.interp(fine, coarse, values) for values in (*xy.T, width_px, clear))
    samples.stamp_stem(planes, np.c_[x, y], width_px, clearness > 0.5)


def _mark_flowers(planes: NDArray[np.uint8], placed: Placed, camera: Camera, view: View) -> None:
    plant = placed.plant
    spine_xy, _ = camera.project(placed.world(plant.spine))
    petals = view.organs[:: samples.PLANE_STRIDE, :: samples.PLANE_STRIDE] == Organ.FLOWER
    for xy, depth_m, truss_m in zip(*camera.project(placed.world(plant.flowers)), plant.trusses_m, strict=True):
        cells, _, _ = samples.around(xy, 0.009 * camera.focal_px / depth_m)
        if not petals[cells].size or petals[cells].mean() < VISIBLE_FLOWER_SHARE:
            continue
        samples.stamp(planes[contract.FLOWER], xy, samples.FLOWER_SIGMA_PX)
        if np.isfinite(truss_m):
            joint = np.abs(plant.along_m - truss_m).argmin()
            beside = np.linalg.norm(spine_xy - spine_xy[joint], axis=1) < contract.TRUSS_HOMING_PX
            for spot_xy, reach_px in [(xy, 2 * samples.FLOWER_SIGMA_PX), *((at, 8) for at in spine_xy[beside])]:
                cells, *offsets = samples.around(spot_xy, reach_px)
                for channel, way, offset in zip(TRUSS, spine_xy[joint] - spot_xy, offsets, strict=True):
                    planes[channel][cells] = samples.signed_bytes((way - offset) / contract.TRUSS_REACH_PX)


def label(scene: Scene, camera: Camera, view: View) -> NDArray[np.uint8]:
    planes, near = samples.blank_planes(), view.numbers > 0
    in_row = 0.5 + (view.depth_m - scene.distance_m) / (2 * ROW_HALF_DEPTH_M)
    behind = np.where(view.depth_m > 0, 1 - (scene.distance_m + ROW_HALF_DEPTH_M) / np.maximum(view.depth_m, 0.01), 1)
    planes[samples.DEPTH] = samples.depth_plane(near, np.where(near, in_row, behind))
    shown = np.bincount(view.numbers[::4, ::4].ravel(), minlength=256)
    for placed in scene.near:
        if shown[placed.number]:
            _mark_stem(planes, placed, camera, view)
            _mark_flowers(planes, placed, camera, view)
    return planes
