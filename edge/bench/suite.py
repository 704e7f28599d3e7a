"""Runs every measurement once, and gathers the results."""

import logging
import platform
import resource
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import onnxruntime

from edge.backends import GpuBackend
from edge.bench import paper
from edge.bench.drive import copy_drive
from edge.bench.kernels import CUPY, OURS, time_kernels
from edge.bench.stages import time_stages
from edge.bench.timing import Timing, now_ms, time_on_host
from edge.config import Config
from edge.config.service import MqttSettings
from edge.demo.broker import embedded_broker
from edge.inference.cache_files import cache_folder
from edge.inference.cpu_runner import CpuRunner, pad_to_canvas, shrink_canvas
from edge.inference.device import Device, NoGpuError
from edge.inference.model import load_model
from edge.inference.session import core_count
from edge.measure.records import PassInfo
from edge.scan.run import scan_recording
from edge.segmenter import Segmenter
from edge.service.board import BoardWatch
from edge.sources.frame import Frame
from edge.sources.recording import open_recording

log = logging.getLogger(__name__)

SCAN_RUNS, PAPER_RUNS, PANORAMA_RUNS, KERNEL_RUNS = 3, 3, 5, 200
PANORAMA_FRAMES = 5
STITCHED_FRAMES = 40  # the stitcher matches every pair, so its time a frame grows with their number
PAPER, STITCHER = "paper's pipeline, a tile", "SCANS stitcher, a frame"
WHOLE_SCAN = "whole scan, a frame"
MODES = COLOUR, DEPTH = "colour only", "with depth"


@dataclass
class Results:
    about: dict[str, Any]
    timings: dict[str, dict[str, Timing]] = field(default_factory=dict)  # by table, then by row
    times_as_fast: dict[str, float] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def run_suite(source: Path, size_wh: tuple[int, int], count: int, config: Config, baselines: bool) -> Results:
    with TemporaryDirectory(prefix="trusscan-bench-") as folder, Segmenter(config) as segmenter:
        drive, runner = Path(folder, "drive"), CpuRunner(load_model(config.model))
        results = Results(_describe(segmenter))
        if not copy_drive(source, drive, size_wh, count, runner):
            results.notes.append("The recording has no depth, so depth for timing was made up from the generator's.")
        _add_scans(results, drive, config, segmenter)
        with open_recording(drive) as recording:
            frames = {DEPTH: list(recording)}
        frames = {COLOUR: [replace(frame, depth=None) for frame in frames[DEPTH]], **frames}
        results.about["frames"] = "{} of {}x{}".format(len(frames[COLOUR]), *size_wh)
        log.info("Timing the stages.")
        with embedded_broker() as url:
            for mode, these in frames.items():
                stages = time_stages(drive, these, config, segmenter, MqttSettings(broker=url), Path(folder, mode))
                results.timings[f"stages, {mode}"] = stages
        if segmenter.backend == "cpu":  # on a GPU it would first take minutes to build a panorama's engine
            panorama = Frame("panorama", np.hstack([frame.bgr for frame in frames[COLOUR][:PANORAMA_FRAMES]]))
            timing = time_on_host(lambda: segmenter.segment(panorama), PANORAMA_RUNS, warm_up=1)
            results.timings["panorama"] = {"segment, {1}x{0}".format(*panorama.bgr.shape): timing}
        if baselines:
            _add_baselines(results, frames[COLOUR], config, segmenter)
    _add_kernels(results, frames[COLOUR][len(frames[COLOUR]) // 2], config, runner)
    return results


def _add_scans(results: Results, drive: Path, config: Config, segmenter: Segmenter) -> None:
    """As `trusscan scan` does it, stages overlapped, from opening the recording to the finished report."""

    def scan(rgb_only: bool) -> None:
        with open_recording(drive, rgb_only) as recording:
            scan_recording(recording, drive.with_name("scan"), config, segmenter, PassInfo())

    scans = results.timings[WHOLE_SCAN] = {}
    for mode in MODES:
        log.info("Timing the scan, %s.", mode)
        with _power_samples() as watts:
            whole = time_on_host(partial(scan, mode == COLOUR), SCAN_RUNS, warm_up=1)
        scans[mode] = whole.divided(len(list((drive / "color").iterdir())))
        results.figures[f"frames a second, {mode}"] = 1000 / scans[mode].p50_ms
        if watts:
            results.figures[f"board watts, {mode}"] = mean_w = float(np.mean(watts))
            results.figures[f"joules a frame, {mode}"] = mean_w * scans[mode].p50_ms / 1000
    results.figures["peak memory in MiB, up to the end of the scans"] = _peak_mib()


def _add_baselines(results: Results, frames: list[Frame], config: Config, segmenter: Segmenter) -> None:
    log.info("Timing the baselines.")
    bgr, backend = frames[0].bgr, segmenter.processor

    def time_paper(make: Callable[[], paper.Generator]) -> Timing:
        generator = make()
        return time_on_host(lambda: paper.paper_mask(paper.coloured_depth(generator, bgr)), PAPER_RUNS, warm_up=1)

    if isinstance(backend, GpuBackend):
        theirs = backend.device.call(time_paper, lambda: paper.on_gpu(backend.engines))
    else:
        theirs = time_paper(lambda: paper.on_cpu(paper.paper_graph(), config.threads))
    stitched = [frame.bgr for frame in frames[:STITCHED_FRAMES]]
    stitcher, start_ms, kept = cv2.Stitcher.create(cv2.Stitcher_SCANS), now_ms(), 0
    with suppress(cv2.error):
        kept = len(stitcher.component()) if stitcher.stitch(stitched)[0] == cv2.Stitcher_OK else 0
    stitching = Timing.of([now_ms() - start_ms]).divided(len(stitched))
    results.notes.append(f"The stitcher's picture has {kept} of the {len(stitched)} frames that it was given.")
    results.timings["baselines"] = {PAPER: theirs, STITCHER: stitching}

    stages, ratios = results.timings[f"stages, {COLOUR}"], results.times_as_fast
    for mode, ours in results.timings[WHOLE_SCAN].items():
        ratios[f"scan, {mode}, against the paper's pipeline"] = theirs.p50_ms / ours.p50_ms
    ratios["inference against the paper's pipeline"] = theirs.p50_ms / stages["inference"].p50_ms
    ratios["mosaic against the SCANS stitcher"] = stitching.mean_ms / stages["mosaic"].mean_ms


def _add_kernels(results: Results, frame: Frame, config: Config, runner: CpuRunner) -> None:
    """Wherever there is a GPU and pycuda, whichever back end is in use."""
    try:
        device = Device(cache_folder(config.engine_cache))
    except NoGpuError as error:
        results.notes.append(f"The CUDA kernels are not timed: {error}")
        return
    try:
        depth, channels = (
            runner.infer(frame.bgr).depth,
            runner.context(shrink_canvas(pad_to_canvas(frame.bgr))).shape[-1],
        )
        timings = device.call(time_kernels, device, frame.bgr, depth, channels, config.mask, KERNEL_RUNS)
    finally:
        device.close()
    results.about["gpu"], results.timings["GPU"] = device.name, timings
    if CUPY in timings:
        results.times_as_fast["morphology against CuPy"] = timings[CUPY].p50_ms / timings[OURS].p50_ms


def _describe(segmenter: Segmenter) -> dict[str, Any]:
    return {
        "hardware": f"{_machine_name()}, {core_count()} cores",
        "back end": segmenter.backend,
        "model": segmenter.model_name,
        "software": f"Python {platform.python_version()}, ONNX Runtime {onnxruntime.__version__}, "
        f"OpenCV {cv2.__version__}",
    }


def _machine_name() -> str:
    """A Jetson's device tree names the board; elsewhere Linux names the processor."""
    with suppress(OSError):
        return Path("/proc/device-tree/model").read_text().strip("\0\n")
    with suppress(OSError, IndexError):
        return Path("/proc/cpuinfo").read_text().split("model name\t: ")[1].splitlines()[0]
    return platform.processor() or platform.machine()


def _peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


@contextmanager
def _power_samples() -> Iterator[list[float]]:
    """The board's power in watts while the block runs; none off a Jetson."""
    watts: list[float] = []
    done = threading.Event()

    def sample() -> None:
        for board in BoardWatch().readings():
            if done.is_set():
                return
            if board.power_w is not None:
                watts.append(board.power_w)

    threading.Thread(target=sample, name="power", daemon=True).start()
    try:
        yield watts
    finally:
        done.set()
