"""Runs a small model, such as the fruit detector, on either back end.

It is one INT8 graph, `image` [1, 3, H, W] -> `maps` [1, channels, H / stride, W / stride], with H and W free.
Both are bytes b carried as (b - 128) / 128, and colour is BGR.
"""

import hashlib
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.config.runtime import RuntimeSettings
from edge.errors import UsageError
from edge.inference.cache_files import cache_folder
from edge.inference.cpu_runner import MID_BYTE, Branch, to_floats
from edge.inference.engine import FLOAT_BYTES
from edge.inference.engine_build import Profile
from edge.inference.engine_cache import EngineCache, open_gpu
from edge.inference.model import Model
from edge.inference.reference import Agreement, calibration_tile, example
from edge.inference.tiles import steps

Bytes = NDArray[np.uint8]

BRANCH = "small"
STEP_PX = 32  # a graph's sides are multiples of this
MAX_SIDE_PX, HALO_PX = 1536, 160  # a larger picture runs in tiles, which overlap by twice the halo
PROFILE: Profile = {"image": ((1, 3, STEP_PX, STEP_PX), (1, 3, 736, 1280), (1, 3, MAX_SIDE_PX, MAX_SIDE_PX))}


def load_small(file: Path) -> Model:
    if not file.is_file():
        raise UsageError(f"{file.parent} is not a {file.stem} model's folder: it has no {file.name}.")
    graph = file.read_bytes()
    return Model(file.parent.resolve(), {BRANCH: graph}, hashlib.sha256(graph).hexdigest())


def _spans(side_px: int) -> Iterator[tuple[int, int, int, int]]:
    """Each tile's start and end along one side, and those of the core that is kept of it."""
    count = 1 if side_px <= MAX_SIDE_PX else steps(side_px, MAX_SIDE_PX - 2 * HALO_PX)
    core_px = steps(side_px, count * STEP_PX) * STEP_PX
    for start in range(0, side_px, core_px):
        yield max(start - HALO_PX, 0), min(start + core_px + HALO_PX, side_px), start, min(start + core_px, side_px)


class SmallRunner:
    """Any thread may call it. `name` is that of the model's file and of its engine."""

    def __init__(self, config: RuntimeSettings, name: str, model: Model) -> None:
        self.checked: dict[Path, Agreement] = {}
        try:
            on_cpu = Branch(model, BRANCH, config.threads, cache_folder(config.engine_cache))
        except UsageError:
            raise UsageError(f"{model.folder / name}.onnx is damaged, or is not a {name} model.") from None
        self._run: Callable[[Bytes], Bytes] = on_cpu
        self._device = None
        if gpu := open_gpu(config):
            tensorrt, self._device = gpu
            try:
                self._device.call(lambda: self._open_engine(EngineCache(tensorrt, gpu[1], model), name, model, on_cpu))
            except BaseException:
                self._device.close()
                raise
            self._run = lambda bgr: gpu[1].call(self._run_engine, bgr)
        self.backend = "tensorrt" if gpu else "cpu"

    def _open_engine(self, cache: EngineCache, name: str, model: Model, on_cpu: Branch) -> None:
        graph = model.graphs[BRANCH]
        known = example(graph, on_cpu, {"image": to_floats(calibration_tile()[None])})
        self._engine = cache.open_graph(name, graph, PROFILE, "maps", known)
        self._cache, self.checked = cache, cache.checked

    def _run_engine(self, bgr: Bytes) -> Bytes:
        device, (height, width) = self._engine.device, bgr.shape[:2]
        image = device.reserve("image", bgr.size * FLOAT_BYTES)
        device.launch("to_planes", height * width, device.upload("bgr", bgr), height * width, image)
        maps, (_, channels, *hw) = self._engine.enqueue({"image": (image, (1, 3, height, width))})
        cells = device.reserve("cells", channels * math.prod(hw))
        device.launch("from_planes", math.prod(hw), maps, math.prod(hw), channels, cells)
        return device.download(cells, (*hw, channels))

    def __call__(self, bgr: Bytes) -> Bytes:
        """The maps [rows, columns, channels] of a picture of any size, which is padded with grey to whole steps."""
        below, right = (-side % STEP_PX for side in bgr.shape[:2])
        if below or right:
            bgr = np.asarray(cv2.copyMakeBorder(bgr, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(MID_BYTE,) * 3))
        if max(bgr.shape[:2]) <= MAX_SIDE_PX:
            return self._run(bgr)
        bands = [[self._core(bgr, ys, xs) for xs in _spans(bgr.shape[1])] for ys in _spans(bgr.shape[0])]
        return np.vstack([np.hstack(band) for band in bands])

    def _core(self, bgr: Bytes, ys: tuple[int, ...], xs: tuple[int, ...]) -> Bytes:
        maps = self._run(bgr[ys[0] : ys[1], xs[0] : xs[1]])
        stride = (ys[1] - ys[0]) // len(maps)
        rows, columns = (slice((s[2] - s[0]) // stride, (s[3] - s[0]) // stride) for s in (ys, xs))
        return maps[rows, columns]

    def close(self) -> None:
        if self._device:
            self._device.close(self._let_go)

    def _let_go(self) -> None:
        """The engine must go before its runtime, and both before the context."""
        del self._engine
        del self._cache
