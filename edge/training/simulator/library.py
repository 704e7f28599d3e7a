"""Tomato plants from the Helios plant library: a second, independent idea of what one looks like."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyhelios
from numpy.typing import NDArray
from pyhelios.types import vec3

from edge.training.simulator import blades
from edge.training.simulator.mesh import UNTEXTURED, Mesh, Organ, joined, vertex_rows
from edge.training.simulator.plant import SPINE_STEP_M, Plant


def blade_photograph() -> NDArray[np.uint8]:
    path = next(Path(pyhelios.__file__).parent.rglob("TomatoLeaf_blade.png"))
    rgba = cv2.cvtColor(np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED)), cv2.COLOR_BGRA2RGBA)
    return np.asarray(cv2.resize(rgba, (blades.SIZE_PX, blades.SIZE_PX), interpolation=cv2.INTER_AREA), np.uint8)


def _fixed(value: float) -> dict[str, Any]:
    return {"distribution": "constant", "parameters": [float(value)]}


def _train_to_one_stem(library: Any, rng: np.random.Generator) -> None:
    shoot = library.getCurrentShootParameters("mainstem")
    shoot["vegetative_bud_break_probability_max"] = shoot["vegetative_bud_break_probability_min"] = _fixed(0)
    shoot["internode_length_max"] = _fixed(rng.uniform(0.055, 0.09))
    shoot["tortuosity"] = _fixed(rng.uniform(8, 16))
    shoot["flower_bud_break_probability"] = _fixed(0.4)
    parts = shoot["phytomer_parameters"]
    parts["internode"]["radius_initial"] = _fixed(rng.uniform(0.003, 0.0075))
    parts["petiole"]["length"] = _fixed(rng.uniform(0.18, 0.3))
    parts["peduncle"]["length"] = _fixed(0.1)
    parts["inflorescence"]["flower_prototype_scale"] = _fixed(0.03)
    library.defineShootType("mainstem", shoot)


def _mesh(context: Any, primitives: list[int], organ: Organ, tip: NDArray[np.float64]) -> Mesh:
    xyz, starts = context.getPrimitiveVertices(primitives)
    starts = np.asarray(starts, np.int32) // 3
    corners = np.diff(starts)
    colour = np.repeat(np.asarray(context.getPrimitiveColor(primitives)) ** 0.7, corners, axis=0)
    texture = np.tile(UNTEXTURED, (len(colour), 1))
    if organ == Organ.LEAF:
        uv, uv_starts = context.getPrimitiveTextureUV(primitives)
        has_uv = np.repeat(np.diff(uv_starts) > 0, corners)
        textured = np.repeat([bool(name) for name in context.getPrimitiveTextureFile(primitives)], corners)
        texture[has_uv, :2] = np.reshape(uv, (-1, 2)) * [1, -1] + [0, 1]
        texture[textured, 2], colour[textured] = 0, 0.5
    triangles = np.vstack([starts[:-1, None] + [0, 1, 2], starts[:-1][corners == 4, None] + [0, 2, 3]])
    # A zero normal asks the shader for flat faces.
    return Mesh(vertex_rows(np.reshape(xyz, (-1, 3)) - tip, 0, texture, colour, organ), triangles.astype(np.int32))


def grow(rng: np.random.Generator) -> Plant:
    with pyhelios.Context() as context, pyhelios.PlantArchitecture(context) as library:
        context.seedRandomGenerator(int(rng.integers(1 << 20, 1 << 30)))
        library.disableMessages()
        library.loadPlantModelFromLibrary("cherrytomato")
        _train_to_one_stem(library, rng)
        plant = library.buildPlantInstanceFromLibrary(vec3(0, 0, 0), 0)
        library.setPlantPhenologicalThresholds(plant, 0, 20, 5, 18, 45, 1000)
        library.advanceTime(float(rng.uniform(74, 90)))
        line = np.array(library.getShootInternodeVertices(plant, 0))[::-1]
        radii_m = np.array(library.getShootInternodeRadii(plant, 0))[::-1]
        parts = {
            Organ.LEAF: library.getAllLeafUUIDs(),
            Organ.STEM: library.getAllInternodeUUIDs(),
            Organ.STALK: library.getAllPetioleUUIDs() + library.getAllPeduncleUUIDs(),
            Organ.FLOWER: library.getAllFlowerUUIDs(),
            Organ.FRUIT: library.getAllFruitUUIDs(),
        }
        mesh = joined([_mesh(context, ids, organ, line[0]) for organ, ids in parts.items() if ids])
        blooms = [context.getObjectPrimitiveUUIDs(flower) for flower in library.getPlantFlowerObjectIDs(plant)]
        petals = [_mesh(context, ids, Organ.FLOWER, line[0]).vertices for ids in blooms if ids]
    knots_m = np.r_[0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))]
    along_m = np.arange(0, knots_m[-1], SPINE_STEP_M)
    spine = np.stack([np.interp(along_m, knots_m, axis) for axis in (line - line[0]).T], axis=1)
    flowers = np.reshape([rows[:, :3].mean(axis=0) for rows in petals if rows[:, 9].max() > 0.7], (-1, 3))  # yellow
    # The library does not say which truss bears a flower.
    return Plant(
        mesh, spine, np.interp(along_m, knots_m, radii_m), np.array([-1.0]), flowers, np.full(len(flowers), np.nan)
    )
