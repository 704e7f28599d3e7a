"""What `trusscan doctor --report` adds: the GPU's results against the CPU's, and the benchmark."""

from contextlib import closing
from dataclasses import replace
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

from edge.backends import Backend, CpuBackend, open_backend
from edge.bench.drive import made_up_depth
from edge.bench.results import Results
from edge.bench.suite import COLOUR, DEPTH, FRAME_RATE, JOULES, WATTS, run_suite
from edge.config import Config
from edge.config.runtime import MaskSettings
from edge.demo import DRIVE
from edge.imaging.canvas import Panels, Placement
from edge.imaging.cpu_canvas import CpuCanvas
from edge.imaging.cpu_mask import CpuMask
from edge.imaging.cut import make_mask
from edge.inference.contract import ROW_EDGE
from edge.inference.cpu_runner import no_lap
from edge.inference.model import load_model
from edge.machine import on_jetson
from edge.mosaic.mosaic import FEATHER_PX
from edge.service.doctor import Finding, Trial
from edge.sources.frame import Frame
from edge.sources.recording import open_recording

EVERY_NTH_FRAME = 10
BENCHMARK_FRAMES = 60
# About three times what parts two sound runtimes on these frames: 0.6 % of the pixels, and 0.8 levels.
MAX_FLIPPED_SHARE, MAX_ORGAN_LEVELS = 0.02, 2.5
BLEND_LEVELS = 1  # the kernel and OpenCV round a blend differently
GAIN, SENSOR_SHIFT_PX = 1.1, 8
NO_GPU: Finding = "warn", "Not checked, since the model runs on the CPU."


class HardwareTrials:
    """On the bundled drive. `benchmark` is None until it has run."""

    def __init__(self) -> None:
        self.benchmark: Results | None = None
        self.trials: dict[str, Trial] = {
            "engines against the CPU": _engines,
            "kernels against OpenCV": _kernels,
            "benchmark": self._time,
        }

    def _time(self, config: Config) -> Finding:
        camera = config.camera
        self.benchmark = run_suite(DRIVE, (camera.width, camera.height), BENCHMARK_FRAMES, config, baselines=False)
        mode, figures = DEPTH if camera.depth else COLOUR, self.benchmark.figures
        fps, watts, joules = (figures.get(f"{figure}, {mode}", 0) for figure in (FRAME_RATE, WATTS, JOULES))
        text = f"A scan, {mode}, does {fps:.0f} frames a second"
        text += f", at {watts:.1f} W and {joules:.2f} J a frame." if watts else "."
        if fps < camera.fps:
            return "warn", f"{text} That is below camera.fps, so a live pass may drop frames."
        if on_jetson() and not watts:
            return "warn", f"{text} Its power is unknown; see the board's line."
        return "ok", text


def _frames() -> list[Frame]:
    with open_recording(DRIVE) as recording:
        return list(islice(recording, 0, None, EVERY_NTH_FRAME))


def _apart(found: NDArray[np.uint8], right: NDArray[np.uint8]) -> NDArray[np.int16]:
    return np.abs(found.astype(np.int16) - right)


def _engines(config: Config) -> Finding:
    """Loading checks an engine on one tile. This takes whole frames through the batch and the tiling kernels."""
    model, flipped, levels = load_model(config.model), 0.0, 0.0
    with closing(open_backend(config, model)) as gpu:
        if isinstance(gpu, CpuBackend):
            return NO_GPU
        cpu = CpuBackend(config, model)
        for frame in _frames():
            found, right = (backend.process(frame, no_lap)[0] for backend in (gpu, cpu))
            flipped = max(flipped, float(np.mean((found.depth < ROW_EDGE) != (right.depth < ROW_EDGE))))
            levels = max(levels, float(_apart(found.organs, right.organs).mean()))
    text = f"At worst {flipped:.2%} of a frame is near on one alone, and the organ maps differ by {levels:.2f} levels."
    if flipped > MAX_FLIPPED_SHARE or levels > MAX_ORGAN_LEVELS:
        limits = f"{MAX_FLIPPED_SHARE:.0%} and {MAX_ORGAN_LEVELS}"
        return "fail", f'{text} The limits are {limits}. Set backend = "cpu" until this is mended.'
    return "ok", text


def _kernels(config: Config) -> Finding:
    with closing(open_backend(config, load_model(config.model))) as gpu:
        if isinstance(gpu, CpuBackend):
            return NO_GPU
        compared = [_compare(gpu, frame, config.mask) for frame in _frames()]
    wrong_px, levels = np.max(compared, axis=0)
    text = f"At worst {wrong_px} pixels of a mask differ, and the mosaic by {levels} of 255 levels."
    if wrong_px or levels > BLEND_LEVELS:
        return "fail", f'{text} The limits are 0 and {BLEND_LEVELS}. Set backend = "cpu" until this is mended.'
    return "ok", text


def _compare(gpu: Backend, frame: Frame, settings: MaskSettings) -> tuple[int, int]:
    """Pixels of the mask, and levels of the mosaic. OpenCV starts from the GPU's depth, so no engine is to blame."""
    height, width = hw = frame.bgr.shape[0], frame.bgr.shape[1]
    maps, mask = gpu.process(frame, no_lap)
    wrong_px = np.count_nonzero(mask != make_mask(CpuMask(maps.depth, hw, None), settings, None))

    sensor = np.roll(made_up_depth(maps.depth, frame), SENSOR_SHIFT_PX, axis=1)  # so that the sensor has its own say
    maps, mask = gpu.process(replace(frame, depth=sensor), no_lap)
    wrong_px += np.count_nonzero(mask != make_mask(CpuMask(maps.depth, hw, sensor), settings, frame.depth_scale_m))

    canvases = gpu.new_canvas(height, 2 * width), CpuCanvas(height, 2 * width)
    seam_x = np.linspace(width // 4, width // 2, height).astype(np.int32)
    places = Placement(width, 0, 0 * seam_x), Placement(width + width // 3, 0, seam_x, True, FEATHER_PX, GAIN)
    for canvas, place in product(canvases, places):  # the second place wraps round the ring
        canvas.lay(Panels(frame.bgr, maps.depth, mask), place)
    laid = zip(*(canvas.read(width, 2 * width) for canvas in canvases), strict=True)
    return int(wrong_px), max(int(_apart(found, right).max()) for found, right in laid)
