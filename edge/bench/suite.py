"""Runs every measurement once, and gathers the results."""

import logging
import resource
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from edge.backends import GpuBackend
from edge.bench import paper
from edge.bench.drive import copy_drive
from edge.bench.kernels import CUPY, OURS, time_kernels
from edge.bench.power import watts_during
from edge.bench.results import Results, describe_machine
from edge.bench.stages import time_stages
from edge.bench.timing import Timing, now_ms, time_on_host
from edge.config import Config
from edge.config.service import MqttSettings
from edge.demo.broker import embedded_broker
from edge.errors import TrusscanError
from edge.fruit.detector import Detector
from edge.inference.cache_files import cache_folder
from edge.inference.cpu_runner import CpuRunner, shrink_canvas
from edge.inference.device import Device, NoGpuError
from edge.inference.model import load_model
from edge.measure.records import PassInfo
from edge.scan.run import scan_recording
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from edge.sources.recording import open_recording

log = logging.getLogger(__name__)

SCAN_RUNS, PAPER_RUNS, PANORAMA_RUNS, KERNEL_RUNS = 3, 3, 5, 200
PANORAMA_FRAMES = 5
FRUIT_RUNS, FRUIT_PX = 30, 640
FRUIT = f"detecting, {FRUIT_PX}x{FRUIT_PX}"
STITCHED_FRAMES = 40  # the stitcher matches every pair, so its time a frame grows with their number
PAPER, STITCHER = "paper's pipeline, a tile", "SCANS stitcher, a frame"
WHOLE_SCAN = "whole scan, a frame"
MODES = COLOUR, DEPTH = "colour only", "with depth"
FRAME_RATE, WATTS, JOULES = "frames a second", "board watts", "joules a frame"


def run_suite(source: Path, size_wh: tuple[int, int], count: int, config: Config, baselines: bool) -> Results:
    with TemporaryDirectory(prefix="trusscan-bench-") as folder, Segmenter(config) as segmenter:
        drive = Path(folder, "drive")
        results = Results(describe_machine() | {"back end": segmenter.backend, "model": segmenter.model_name})
        if not copy_drive(source, drive, size_wh, count, segmenter):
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
        with closing(Detector(config)) as detector:
            picture: Any = cv2.resize(frames[COLOUR][len(frames[COLOUR]) // 2].bgr, (FRUIT_PX, FRUIT_PX))
            results.timings["fruit"] = {FRUIT: time_on_host(lambda: detector.detect(picture), FRUIT_RUNS)}
        if baselines:
            try:
                _add_baselines(results, frames[COLOUR], config, segmenter)
            except TrusscanError as error:  # the paper's engine may not fit a small board, which spoils none of ours
                results.notes.append(f"The baselines are not timed: {error}")
    _add_kernels(results, frames[COLOUR][len(frames[COLOUR]) // 2], config)
    return results


def _add_scans(results: Results, drive: Path, config: Config, segmenter: Segmenter) -> None:
    """As `trusscan scan` does it, stages overlapped, from opening the recording to the finished report."""

    def scan(rgb_only: bool) -> None:
        with open_recording(drive, rgb_only) as recording:
            scan_recording(recording, drive.with_name("scan"), config, segmenter, PassInfo())

    scans = results.timings[WHOLE_SCAN] = {}
    for mode in MODES:
        log.info("Timing the scan, %s.", mode)
        work = partial(scan, mode == COLOUR)
        whole = time_on_host(work, SCAN_RUNS, warm_up=1)
        scans[mode] = whole.divided(len(list((drive / "color").iterdir())))
        results.figures[f"{FRAME_RATE}, {mode}"] = 1000 / scans[mode].p50_ms
        if watts := watts_during(work):
            results.figures[f"{WATTS}, {mode}"] = watts
            results.figures[f"{JOULES}, {mode}"] = watts * scans[mode].p50_ms / 1000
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
    ratios["fruit against the paper's pipeline"] = theirs.p50_ms / results.timings["fruit"][FRUIT].p50_ms
    ratios["mosaic against the SCANS stitcher"] = stitching.mean_ms / stages["mosaic"].mean_ms


def _add_kernels(results: Results, frame: Frame, config: Config) -> None:
    """Wherever there is a GPU and pycuda, whichever back end is in use."""
    try:
        device = Device(cache_folder(config.engine_cache))
    except NoGpuError as error:
        results.notes.append(f"The CUDA kernels are not timed: {error}")
        return
    try:
        runner = CpuRunner(load_model(config.model))
        depth, channels = runner.infer(frame.bgr).depth, runner.context(shrink_canvas(frame.bgr)).shape[-1]
        timings = device.call(time_kernels, device, frame.bgr, depth, channels, config.mask, KERNEL_RUNS)
    finally:
        device.close()
    results.about["gpu"], results.timings["GPU"] = device.name, timings
    if CUPY in timings:
        results.times_as_fast["morphology against CuPy"] = timings[CUPY].p50_ms / timings[OURS].p50_ms


def _peak_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
