"""Engines on disk, keyed by model, TensorRT version and GPU. Each is checked against reference outputs before use."""

import hashlib
import importlib
import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType

import cv2
import numpy as np
import platformdirs
from numpy.typing import NDArray

from edge.errors import TrusscanError
from edge.inference.contract import TILE_PX
from edge.inference.cpu_runner import Branch, shrink_canvas
from edge.inference.device import Device, NoGpuError
from edge.inference.engine import Agreement, Engine
from edge.inference.engine_build import Profile, build_plan, new_logger
from edge.inference.model import CALIBRATION_TILES, OUTPUTS, Model

log = logging.getLogger(__name__)

PROGRESS_EVERY_S = 5.0
CHECKSUM_BYTES = hashlib.sha256().digest_size  # a file is its plan followed by the plan's SHA-256

Example = tuple[dict[str, NDArray[np.uint8]], NDArray[np.uint8]]  # a branch's inputs, and the output that is right


def import_tensorrt() -> ModuleType:
    try:
        return importlib.import_module("tensorrt")
    except ImportError as error:
        hint = "On a Jetson, make the virtual environment with --system-site-packages."
        raise NoGpuError(f"TensorRT does not load ({error}). {hint}") from None


def cache_folder(configured: Path | None) -> Path:
    """systemd names a service's own cache folder in CACHE_DIRECTORY."""
    return configured or Path(os.environ.get("CACHE_DIRECTORY") or platformdirs.user_cache_dir("trusscan"))


class EngineCache:
    def __init__(
        self, tensorrt: ModuleType, device: Device, model: Model, on_progress: Callable[[str], None] | None = None
    ) -> None:
        self._tensorrt, self._device, self._model, self._on_progress = tensorrt, device, model, on_progress
        self._logger = new_logger(tensorrt)
        self._runtime = tensorrt.Runtime(self._logger)
        self.checked: dict[Path, Agreement] = {}

    @cached_property
    def examples(self) -> dict[str, Example]:
        """A calibration tile through the CPU's integer kernels, which give the same bytes on every machine."""
        picture = cv2.imdecode(np.fromfile(min(CALIBRATION_TILES.glob("*.jpg")), np.uint8), cv2.IMREAD_COLOR)
        tile = np.asarray(cv2.resize(picture, (TILE_PX, TILE_PX)), np.uint8)  # type: ignore[arg-type]
        image = shrink_canvas(tile)
        context = Branch(self._model, "context", threads=1)(image)
        maps = Branch(self._model, "detail", threads=1)(tile, context)
        return {"context": ({"image": image}, context), "detail": ({"tile": tile, "context": context}, maps)}

    def path(self, branch: str, profile: Profile) -> Path:
        graph = hashlib.sha256(self._model.graphs[branch] + repr(profile).encode()).hexdigest()[:16]
        key = f"{branch}-{graph}-trt{self._tensorrt.__version__}-{self._device.name}-{self._device.architecture}"
        return self._device.cache / (re.sub(r"[^\w.-]+", "_", key) + ".engine")

    def open(self, branch: str, profile: Profile) -> Engine:
        """The cached engine if it is whole, loads and agrees with the reference; otherwise a new one."""
        path = self.path(branch, profile)
        if path.exists():
            stored = path.read_bytes()
            plan, checksum = stored[:-CHECKSUM_BYTES], stored[-CHECKSUM_BYTES:]
            try:
                if hashlib.sha256(plan).digest() != checksum:
                    raise TrusscanError("It is cut off or damaged.")
                return self._load(branch, plan, path)
            except TrusscanError as error:
                log.warning("Building %s again. %s", path.name, error)
        with self._reporting(f"Building the {branch} engine"):
            plan = build_plan(self._tensorrt, self._logger, self._model.graphs[branch], profile)
        engine = self._load(branch, plan, path)
        unfinished = path.with_suffix(f".{os.getpid()}.part")
        unfinished.write_bytes(plan + hashlib.sha256(plan).digest())
        unfinished.replace(path)
        return engine

    def _load(self, branch: str, plan: bytes, path: Path) -> Engine:
        loaded = self._runtime.deserialize_cuda_engine(plan)
        if loaded is None:
            raise TrusscanError(f"TensorRT {self._tensorrt.__version__} cannot load the {branch} engine.")
        engine = Engine(self._device, loaded, branch, OUTPUTS[branch])
        agreement = engine.compare(*self.examples[branch])
        if not agreement.sound:
            raise TrusscanError(f"The {branch} engine disagrees with the reference outputs: {agreement}.")
        self.checked[path] = agreement
        return engine

    @contextmanager
    def _reporting(self, task: str) -> Iterator[None]:
        """One step of a build can take minutes, so the reports come from a clock and not from the builder."""
        log.info("%s for %s. This is done once, and can take minutes.", task, self._device.name)
        done, start_s = threading.Event(), time.monotonic()

        def report() -> None:
            while self._on_progress:
                self._on_progress(f"{task} ({time.monotonic() - start_s:.0f} s)")
                if done.wait(PROGRESS_EVERY_S):
                    return

        reporter = threading.Thread(target=report, name="engine-progress", daemon=True)
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join()
