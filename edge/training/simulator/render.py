"""Draws a scene with OpenGL, on a GPU or in software."""

from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

import cv2
import moderngl
import numpy as np
from numpy.typing import NDArray

from edge.errors import TrusscanError
from edge.training.simulator import blades, library
from edge.training.simulator.camera import Camera
from edge.training.simulator.mesh import Floats, Mesh, Organ, unit
from edge.training.simulator.scene import Scene

CANOPY_CELL_M = 0.02
PLANT_RADIUS_M = 0.5


@dataclass(frozen=True)
class Light:
    """The fields are the fragment shader's uniforms."""

    sun: Floats
    gain: Floats
    sky: Floats
    sunshine: float = 0.0
    shade: float = 0.0
    aisle: float = 0.0
    sheen: float = 0.0
    haze: float = 0.0
    plain: bool = False  # no shadows, gloss or haze


def daylight(rng: np.random.Generator, plain: bool = False) -> Light:
    sun = unit(rng.normal(size=3) + np.array([0, 0, 1.5]))
    if plain:
        return Light(
            sun, np.full(3, rng.uniform(0.9, 1.15)), np.array([0.89, 0.93, 0.96]) * rng.uniform(0.95, 1.05), plain=True
        )
    gain = rng.uniform(0.85, 1.35) * np.exp(rng.normal(0, [0.05, 0.02, 0.07]))
    sky = (
        np.array([0.97, 1, 0.96]) * np.exp(rng.normal(0, 0.03, 3))
        if rng.random() < 0.92
        else np.array([0.7, 0.8, 0.95])
    )
    sunshine = rng.uniform(0.5, 6) * (rng.random() < 0.25)
    return Light(
        sun,
        gain,
        sky,
        sunshine,
        rng.uniform(0.75, 1),
        rng.uniform(0, 0.35),
        rng.uniform(0.02, 0.16),
        rng.uniform(0, 0.08),
    )


@dataclass(frozen=True)
class View:
    bgr: NDArray[np.uint8]
    depth_m: NDArray[np.float32]  # 0 where there is only sky
    numbers: NDArray[np.uint8]  # the near plants' numbers, 1 to 255 over and over; 0 elsewhere
    organs: NDArray[np.uint8]


class Renderer:
    def __init__(self, size_wh: tuple[int, int], rng: np.random.Generator) -> None:
        # torch loads Triton when it first needs it, and Triton's LLVM crashes the process if Mesa's came before it.
        if find_spec("triton"):
            import_module("triton")
        try:
            self._gl = gl = moderngl.create_standalone_context(backend="egl")  # type: ignore[arg-type]
        except Exception as error:  # moderngl raises nothing narrower
            raise TrusscanError(
                f"OpenGL did not start ({error}); on Debian: apt-get install libegl1 libgl1 libgl1-mesa-dri"
            ) from error
        source = files(__package__)
        self._program: Any = gl.program(
            vertex_shader=(source / "scene.vert").read_text(), fragment_shader=(source / "scene.frag").read_text()
        )
        layers = np.stack([library.blade_photograph(), *blades.paint_blades(rng)])
        grain = np.dstack([blades.clouds(rng, 64) for _ in range(4)]) * 40 + 128
        self._textures: dict[str, Any] = {
            "blades": gl.texture_array((blades.SIZE_PX, blades.SIZE_PX, len(layers)), 4, layers.tobytes()),
            "grain": gl.texture((blades.SIZE_PX, blades.SIZE_PX), 4, grain.clip(0, 255).astype(np.uint8).tobytes()),
        }
        for texture in self._textures.values():
            texture.build_mipmaps()
        self._targets = [gl.texture(size_wh, 4), gl.texture(size_wh, 4, dtype="f4")]
        self._frame = gl.framebuffer(self._targets, gl.depth_renderbuffer(size_wh))
        self._uploaded: dict[int, tuple[Mesh, Any]] = {}
        gl.gc_mode = "auto"
        gl.enable(moderngl.DEPTH_TEST)

    def stage(self, scene: Scene, light: Light) -> None:
        """Makes `scene` the one that `view` draws."""
        self._scene, self._light = scene, light
        meshes = {id(mesh): mesh for mesh in (scene.hardware, *(placed.plant.mesh for placed in scene.plants))}
        self._uploaded = {key: self._uploaded.get(key) or (mesh, self._upload(mesh)) for key, mesh in meshes.items()}
        self._textures["canopy"] = self._canopy(scene)
        for slot, (name, texture) in enumerate(self._textures.items()):
            texture.use(slot)
            self._program[name] = slot
        self._set(**{name: value for name, value in vars(light).items() if name != "sky"})

    def view(self, camera: Camera) -> View:
        width, height = camera.size_wh
        red, green, blue = self._light.sky
        self._frame.use()
        self._frame.clear(red, green, blue, 0)
        self._set(eye=camera.eye, axes=camera.axes.ravel(), zoom=2 * camera.focal_px / np.array(camera.size_wh))
        for placed in self._scene.plants:
            right, _, ahead = camera.axes @ (placed.tip - camera.eye)
            if abs(right) < (ahead + PLANT_RADIUS_M) * width / 2 / camera.focal_px + PLANT_RADIUS_M:
                self._set(at=placed.tip, yaw=placed.yaw, tint=placed.tint, number=shown_number(placed.number))
                self._uploaded[id(placed.plant.mesh)][1].render()
        self._set(at=np.zeros(3), yaw=0, tint=np.ones(3), number=0)
        self._uploaded[id(self._scene.hardware)][1].render()
        rgba = np.frombuffer(self._targets[0].read(), np.uint8).reshape(height, width, 4)
        depth_m, numbers, organs, drawn = cv2.split(
            np.frombuffer(self._targets[1].read(), np.float32).reshape(height, width, 4)
        )
        organs = (organs * drawn).astype(np.uint8)
        numbers = (numbers * drawn * (organs != Organ.HARDWARE)).astype(np.uint8)
        return View(
            np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGR), np.uint8),
            np.asarray(depth_m * drawn, np.float32),
            numbers,
            organs,
        )

    def _set(self, **uniforms: Any) -> None:
        for name, value in uniforms.items():
            self._program[name] = tuple(value) if isinstance(value, np.ndarray) else value

    def _upload(self, mesh: Mesh) -> Any:
        layout = (self._gl.buffer(mesh.vertices), "3f 3f 3f 3f 1f", "position", "normal", "texel", "colour", "organ")
        return self._gl.vertex_array(self._program, [layout], self._gl.buffer(mesh.triangles))

    def _canopy(self, scene: Scene) -> Any:
        """The height of the topmost leaf over each spot of the floor."""
        points = [np.array([[-1.0, 0.0, -3.0], [1.0, 1.0, -3.0]])]
        for placed in scene.plants:
            rows = placed.plant.mesh.vertices
            rows = rows[:: max(1, len(rows) // 5000)]
            points.append(placed.world(rows[rows[:, 12] == Organ.LEAF, :3]))
        leaves = np.vstack(points)
        low = leaves[:, :2].min(axis=0)
        extent = leaves[:, :2].max(axis=0) - low + CANOPY_CELL_M
        cells = np.minimum(np.ceil(extent / CANOPY_CELL_M), self._gl.info["GL_MAX_TEXTURE_SIZE"]).astype(int)
        column, row = ((leaves[:, :2] - low) / extent * cells).astype(int).T
        heights = np.full(cells[::-1], np.median(leaves[:, 2]) - 0.3, np.float32)
        np.maximum.at(heights, (row, column), leaves[:, 2].astype(np.float32))
        self._set(canopy_box=np.r_[low, extent])
        return self._gl.texture(tuple(cells), 1, cv2.GaussianBlur(heights, (3, 3), 0).tobytes(), dtype="f4")


def shown_number(number: int) -> int:
    """A plant's number as an 8-bit picture holds it."""
    return (number - 1) % 255 + 1 if number else 0
