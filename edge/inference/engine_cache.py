"""Engines on disk, keyed by model, TensorRT version and GPU. Each is checked against reference outputs before use."""

import hashlib
import importlib
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType

from edge.config.runtime import RuntimeSettings
from edge.errors import TrusscanError
from edge.inference.cache_files import cache_folder, read_sealed, write_sealed
from edge.inference.device import Device, NoGpuError, NoGpuLibraryError
from edge.inference.engine import Engine
from edge.inference.engine_build import Profile, build_plan, shared_logger
from edge.inference.model import OUTPUTS, Model
from edge.inference.reference import Agreement, Example, reference_examples
from edge.machine import on_jetson

log = logging.getLogger(__name__)

PROGRESS_EVERY_S = 5.0


def import_tensorrt() -> ModuleType:
    try:
        return importlib.import_module("tensorrt")
    except ImportError as error:
        hint = "On a Jetson, make the virtual environment with --system-site-packages."
        if "libnvdla_compiler" in str(error):  # JetPack 6.1 and 6.2 leave it out
            hint = "Install the system package nvidia-l4t-dla-compiler."
        raise NoGpuLibraryError(f"TensorRT does not load ({error}). {hint}") from None


def open_gpu(config: RuntimeSettings) -> tuple[ModuleType, Device] | None:
    """Only a missing GPU or library leads `auto` to the CPU. An engine that fails to build or verify is an error."""
    if config.backend == "cpu":
        return None
    try:
        return import_tensorrt(), Device(cache_folder(config.engine_cache))
    except NoGpuError as error:
        if config.backend == "tensorrt":
            raise type(error)(f"The tensorrt back end cannot run here: {error}") from None
        # A Jetson that runs on its CPU is a broken installation; anywhere else that is only to be expected.
        log.log(logging.WARNING if on_jetson() else logging.DEBUG, "No TensorRT: %s", error)
        return None


class EngineCache:
    def __init__(
        self, tensorrt: ModuleType, device: Device, model: Model, on_progress: Callable[[str], None] | None = None
    ) -> None:
        self._tensorrt, self.device, self._model, self._on_progress = tensorrt, device, model, on_progress
        self._logger = shared_logger(tensorrt)
        try:
            self._runtime = tensorrt.Runtime(self._logger)
        except TypeError:  # how its bindings say that it could not be made
            cause = "Its messages above say why; it may be built for another CUDA than the driver's."
            raise TrusscanError(f"TensorRT {tensorrt.__version__} does not start. {cause}") from None
        self.checked: dict[Path, Agreement] = {}

    @cached_property
    def examples(self) -> dict[str, Example]:
        return reference_examples(self._model)

    @property
    def context_channels(self) -> int:
        return self.examples["context"].reference.shape[1]

    def open(self, branch: str, profile: Profile) -> Engine:
        return self.open_graph(branch, self._model.graphs[branch], profile, OUTPUTS[branch], self.examples[branch])

    def open_graph(
        self, name: str, graph: bytes, profile: Profile, output: str, example: Example | None = None
    ) -> Engine:
        """The cached engine if it is whole, loads and agrees with the example; otherwise a new one."""
        digest = hashlib.sha256(graph + repr(profile).encode()).hexdigest()[:16]
        key = f"{name}-{digest}-trt{self._tensorrt.__version__}-{self.device.name}-{self.device.architecture}"
        path = self.device.cache / (re.sub(r"[^\w.-]+", "_", key) + ".engine")

        def load(plan: bytes) -> Engine:
            loaded = self._runtime.deserialize_cuda_engine(plan)
            if loaded is None:
                raise TrusscanError(f"TensorRT {self._tensorrt.__version__} cannot load the {name} engine.")
            engine = Engine(self.device, loaded, name, output)
            if example:
                self.checked[path] = example.check(engine)
            return engine

        if plan := read_sealed(path):
            try:
                return load(plan)
            except TrusscanError as error:
                log.warning("Building %s again. %s", path.name, error)
        elif path.exists():
            log.warning("Building %s again. It is cut off or damaged.", path.name)
        with self._reporting(f"Building the {name} engine"):
            plan = build_plan(self._tensorrt, self._logger, graph, profile)
        engine = load(plan)
        write_sealed(path, plan)
        return engine

    @contextmanager
    def _reporting(self, task: str) -> Iterator[None]:
        """One step of a build can take minutes, so the reports come from a clock and not from the builder."""
        log.info("%s for %s. This is done once, and can take minutes.", task, self.device.name)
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
