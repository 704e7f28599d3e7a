"""The two back ends behind one interface, and the choice between them."""

import logging
import platform
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge.config import Config
from edge.imaging.canvas import Canvas
from edge.imaging.cpu_canvas import CpuCanvas
from edge.imaging.cpu_mask import CpuMask
from edge.imaging.cut import make_mask
from edge.imaging.gpu_canvas import GpuCanvas
from edge.imaging.gpu_mask import GpuMask
from edge.imaging.resident import ResidentFrames, Slot
from edge.inference.cache_files import cache_folder
from edge.inference.contract import DEPTH_STRIDE, Maps
from edge.inference.cpu_runner import CpuRunner, Lap
from edge.inference.device import Device
from edge.inference.engine_cache import EngineCache, open_gpu
from edge.inference.enlarge import depth_for
from edge.inference.gpu_runner import GpuRunner
from edge.inference.model import Model
from edge.inference.tiles import steps
from edge.machine import core_count
from edge.sources.frame import Frame

log = logging.getLogger(__name__)

Pixels = NDArray[np.uint8]


class Backend(Protocol):
    name: str
    hardware: str

    def process(self, frame: Frame, lap: Lap, shown: Pixels | None = None) -> tuple[Maps, Pixels]:
        """The generator's maps and the mask. The frame's sensor depth, if it has any, is fused in.

        The generator is `shown` this resized copy in place of the frame; only the organ maps then have its size.
        """

    def new_canvas(self, height: int, width: int) -> Canvas: ...

    def close(self) -> None: ...


class CpuBackend:
    name = "cpu"

    def __init__(self, config: Config, model: Model) -> None:
        self.hardware = f"{core_count()} {platform.machine()} cores"
        self._settings = config.mask
        self._runner = CpuRunner(model, config.threads, cache_folder(config.engine_cache))

    def process(self, frame: Frame, lap: Lap, shown: Pixels | None = None) -> tuple[Maps, Pixels]:
        maps = self._runner.infer(frame.bgr if shown is None else shown, lap)
        maps = replace(maps, depth=depth_for(maps.depth, frame.bgr.shape))
        pixels = CpuMask(maps.depth, frame.bgr.shape[:2], frame.depth)
        mask = make_mask(pixels, self._settings, None if frame.depth is None else frame.depth_scale_m)
        lap("morphology")
        return maps, mask

    def new_canvas(self, height: int, width: int) -> Canvas:
        return CpuCanvas(height, width)

    def close(self) -> None:
        """There is nothing but memory to give back."""


class GpuBackend:
    name = "tensorrt"

    def __init__(self, config: Config, device: Device, cache: EngineCache) -> None:
        self.hardware, self.device, self.engines = device.name, device, cache
        self._runner = GpuRunner(device, cache.open, channels=cache.context_channels)
        self._settings = config.mask
        self._frames = ResidentFrames(device)

    def process(self, frame: Frame, lap: Lap, shown: Pixels | None = None) -> tuple[Maps, Pixels]:
        return self.device.call(self._process, frame, lap, frame.bgr if shown is None else shown)

    def _process(self, frame: Frame, lap: Lap, shown: Pixels) -> tuple[Maps, Pixels]:
        slot = self._frames.admit(frame.bgr)
        sensor = 0 if frame.depth is None else self.device.upload("sensor", frame.depth)
        lap("upload")
        maps = None
        if shown is frame.bgr:
            self._runner.enqueue(slot.bgr, slot.hw, slot.depth, lap)
        else:
            maps = self._infer_resized(shown, slot, lap)
        pixels = GpuMask(self.device, slot, sensor, lap)
        mask = make_mask(pixels, self._settings, None if frame.depth is None else frame.depth_scale_m)
        maps = maps or self._runner.fetch(slot.hw, slot.depth)
        self._frames.remember(slot, mask)
        lap("download")
        return maps, mask

    def _infer_resized(self, shown: Pixels, slot: Slot, lap: Lap) -> Maps:
        """The host has the resized copy anyway, and takes the depth anyway: it resizes both."""
        hw = shown.shape[0], shown.shape[1]
        bgr = self.device.upload("resized", shown)
        depth = self.device.reserve("resized depth", steps(hw[0], DEPTH_STRIDE) * steps(hw[1], DEPTH_STRIDE))
        lap("upload")
        self._runner.enqueue(bgr, hw, depth, lap)
        maps = self._runner.fetch(hw, depth)
        maps = replace(maps, depth=depth_for(maps.depth, slot.hw))
        self.device.upload(slot.depth_buffer, maps.depth)
        lap("download")
        return maps

    def new_canvas(self, height: int, width: int) -> Canvas:
        return GpuCanvas(self.device, self._frames, height, width)

    def close(self) -> None:
        self.device.close(self._let_go)

    def _let_go(self) -> None:
        """TensorRT's objects must go before the context does, and the engines before their runtime."""
        del self._runner
        del self.engines


def open_backend(config: Config, model: Model, on_progress: Callable[[str], None] | None = None) -> Backend:
    if not (gpu := open_gpu(config)):
        return CpuBackend(config, model)
    tensorrt, device = gpu
    try:
        return device.call(lambda: GpuBackend(config, device, EngineCache(tensorrt, device, model, on_progress)))
    except BaseException:
        device.close()
        raise
