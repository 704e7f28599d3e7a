"""Our CUDA kernels without the engines between them, beside CuPy. It needs a GPU and pycuda, but no TensorRT."""

import importlib.util
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.bench.timing import Timing, time_on_gpu
from edge.config.runtime import MaskSettings
from edge.errors import TrusscanError
from edge.imaging.canvas import Panels, Placement
from edge.imaging.cpu_mask import CpuMask, enlarge_depth
from edge.imaging.cut import Cut, sweep_radii
from edge.imaging.gpu_canvas import GpuCanvas
from edge.imaging.gpu_mask import GpuMask
from edge.imaging.resident import ResidentFrames
from edge.inference.cpu_runner import no_lap
from edge.inference.device import Device
from edge.inference.engine import FLOAT_BYTES
from edge.inference.engine_build import Profile, Shape
from edge.inference.gpu_runner import GpuRunner
from edge.inference.model import INPUTS, MAP_CHANNELS
from edge.mosaic.mosaic import FEATHER_PX

OURS, CUPY = "kernels: morphology", "CuPy: morphology"
ENGINE_SHRINK = 4  # each branch's output is this many times as coarse as its first input


class _SkippedEngine:
    """Hands the kernels an output buffer of the right shape, and computes nothing."""

    def __init__(self, device: Device, branch: str, channels: int) -> None:
        self._device, self._branch, self._channels = device, branch, channels

    def enqueue(self, inputs: Mapping[str, tuple[int, Shape]]) -> tuple[int, Shape]:
        count, _, rows, columns = inputs[INPUTS[self._branch][0]][1]
        shape = count, self._channels, rows // ENGINE_SHRINK, columns // ENGINE_SHRINK
        return self._device.reserve(f"skipped {self._branch}", math.prod(shape) * FLOAT_BYTES), shape


def time_kernels(
    device: Device, bgr: NDArray[np.uint8], depth: NDArray[np.uint8], channels: int, settings: MaskSettings, runs: int
) -> dict[str, Timing]:
    """For one frame and its generated depth; `channels` are the context's. Runs inside `Device.call`."""
    height, width = hw = bgr.shape[:2]
    cut, frames = Cut(settings.level), ResidentFrames(device)
    slot = frames.admit(bgr)
    device.upload(slot.depth_buffer, depth)
    steps = GpuMask(device, slot, sensor=0)
    mask = steps.make(cut, settings)
    if not np.array_equal(mask, CpuMask(depth, (height, width), None).make(cut, settings)):
        raise TrusscanError("The kernels' mask differs from OpenCV's.")
    frames.remember(slot, mask)

    def open_engine(branch: str, profile: Profile) -> _SkippedEngine:
        return _SkippedEngine(device, branch, channels if branch == "context" else MAP_CHANNELS)

    runner, unused_depth = GpuRunner(device, open_engine, channels), device.reserve("unused depth", depth.size)
    canvas = GpuCanvas(device, frames, height, 2 * width)
    place = Placement(0, 0, np.full(height, width // 2, np.int32), feather_px=FEATHER_PX, gain=1.1)
    work: dict[str, Callable[[], object]] = {
        "kernels: shrink, gather, scatter": lambda: runner.enqueue(slot.bgr, slot.hw, unused_depth, no_lap),
        OURS: lambda: steps.enqueue(cut, settings),
        "kernels: blending": lambda: canvas.enqueue(Panels(bgr, depth, mask), place),
    }
    ours = list(work.values())
    work["kernels: all"] = lambda: [launch() for launch in ours]
    if importlib.util.find_spec("cupy"):
        work[CUPY] = chain = _cupy_chain(enlarge_depth(depth, 0, hw[1])[:height], settings)
        if not np.array_equal(chain().get(), mask > 0):
            raise TrusscanError("CuPy's mask differs from OpenCV's, so its time would mean nothing.")
    return {name: time_on_gpu(device, launch, runs) for name, launch in work.items()}


def _cupy_chain(large_depth: NDArray[np.uint8], settings: MaskSettings) -> Callable[[], Any]:
    """The same mask by CuPy, which is spared the enlarging. Its default stream keeps in step with ours."""
    import cupy
    from cupyx.scipy import ndimage

    depth, neighbours = cupy.asarray(large_depth), np.ones((3, 3), bool)
    sweeps = ndimage.minimum_filter, ndimage.maximum_filter, ndimage.minimum_filter

    def chain() -> Any:
        mask = (depth < settings.level).view(cupy.uint8)
        for sweep, radius in zip(sweeps, sweep_radii(settings), strict=True):
            if radius:
                mask = sweep(mask, size=2 * radius + 1, mode="nearest")
        labels, _ = ndimage.label(mask, neighbours)
        return (cupy.bincount(labels.ravel()) >= settings.speck_px)[labels] & (labels > 0)

    return chain
