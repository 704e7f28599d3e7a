"""The GPU through pycuda: its primary context, one stream, named buffers and the one thread that may touch them."""

import hashlib
import os
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from edge.errors import TrusscanError, UsageError
from edge.inference.cache_files import read_sealed, write_sealed
from edge.inference.tiles import steps
from edge.kernels import kernel_signatures, kernel_source

BLOCK_THREADS = 256
JETPACK_CUDA_BIN = "/usr/local/cuda/bin"  # not on the PATH of a fresh JetPack, nor on a service's

Result = TypeVar("Result")


class NoGpuError(TrusscanError):
    """There is no GPU to use. Early in a boot that can pass, so a service tries again."""


class NoGpuLibraryError(NoGpuError, UsageError):
    """TensorRT or pycuda is missing, which does not mend itself."""


def find_nvcc() -> str:
    nvcc = shutil.which("nvcc", path=os.pathsep.join([*os.get_exec_path(), JETPACK_CUDA_BIN]))
    if nvcc is None:
        raise TrusscanError(f"nvcc is not on the PATH or in {JETPACK_CUDA_BIN}. Install the CUDA toolkit.")
    return nvcc


class Device:
    """Every method but `call`, `release` and `close` must run inside `call`."""

    def __init__(self, cache: Path) -> None:
        try:
            import pycuda.driver
        except ImportError as error:
            raise NoGpuLibraryError(f"pycuda does not load ({error}). Install trusscan[jetson].") from None
        self.driver, self.cache = pycuda.driver, cache
        try:
            self.driver.init()
            gpu = self.driver.Device(0)
        except self.driver.Error as error:
            hint = "On a Jetson, the user must be in the groups video and render."
            raise NoGpuError(f"CUDA finds no GPU ({error}). {hint}") from None
        self.name: str = gpu.name()
        self.architecture = "sm_{}{}".format(*gpu.compute_capability())
        self._buffers: dict[str, tuple[Any, int]] = {}
        self._kernels: dict[str, Any] = {}
        self._uploading: list[NDArray[Any]] = []
        self.stream: Any = None
        self._closed = False
        self._owner = ThreadPoolExecutor(1, "gpu")
        self._owner_id = self._owner.submit(threading.get_ident).result()
        try:
            self._context = self._owner.submit(gpu.retain_primary_context).result()  # the one that TensorRT uses
        except self.driver.Error as error:
            self._owner.shutdown()
            raise TrusscanError(f"The GPU cannot be opened ({error}). Check how much memory is free.") from None
        try:
            self.call(self._load_kernels)
        except BaseException:
            self.close()
            raise

    @property
    def on_own_thread(self) -> bool:
        return threading.get_ident() == self._owner_id

    def call(self, work: Callable[..., Result], *args: Any) -> Result:
        """Runs `work` on the thread that owns the GPU."""
        if self.on_own_thread:
            return work(*args)
        return self._owner.submit(self._in_context, work, *args).result()

    def _in_context(self, work: Callable[..., Result], *args: Any) -> Result:
        self._context.push()
        try:
            return work(*args)
        except self.driver.Error as error:
            raise TrusscanError(f"The GPU failed: {error}") from None
        finally:
            self._context.pop()  # pycuda aborts the process if a thread ends with a context

    def _load_kernels(self) -> None:
        """Not through pycuda's own cache: CUDA would read past the end of a file there that a power loss cut off."""
        source = kernel_source()
        digest = hashlib.sha256(source.encode()).hexdigest()[:16]
        path = self.cache / f"kernels-{digest}-cuda{self.driver.get_driver_version()}-{self.architecture}.cubin"
        if not (compiled := read_sealed(path)):
            import pycuda.compiler

            options = {"nvcc": find_nvcc(), "no_extern_c": True, "arch": self.architecture, "cache_dir": False}
            compiled = pycuda.compiler.compile(source, **options)
            write_sealed(path, compiled)
        module = self.driver.module_from_buffer(compiled)
        self._kernels = {
            name: module.get_function(name).prepare(kinds) for name, kinds in kernel_signatures(source).items()
        }
        self.stream = self.driver.Stream()

    def reserve(self, name: str, size: int) -> int:
        """The address of this buffer. It is allocated again only when it must grow, which loses its content."""
        if size > self._buffers.get(name, (None, -1))[1]:
            self._free(name)
            self._buffers[name] = self.driver.mem_alloc(max(size, 1)), size
        return int(self._buffers[name][0])

    @property
    def reserved_bytes(self) -> int:
        return sum(size for _, size in self._buffers.values())

    def zeros(self, name: str, size: int) -> int:
        address = self.reserve(name, size)
        self.driver.memset_d8_async(address, 0, size, self.stream)
        return address

    def upload(self, name: str, array: NDArray[Any]) -> int:
        """CUDA may read the array until the next `wait`, so it is kept alive and must not change."""
        address = self.reserve(name, array.nbytes)
        self._uploading.append(np.ascontiguousarray(array))
        self.driver.memcpy_htod_async(address, self._uploading[-1], self.stream)
        return address

    def download(self, address: int, shape: tuple[int, ...], dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """Waits for the stream, and gives an array that no later call overwrites."""
        array = np.empty(shape, dtype)
        self.driver.memcpy_dtoh_async(array, address, self.stream)
        self.wait()
        return array

    def wait(self) -> None:
        """Until all that is queued is done."""
        self.stream.synchronize()
        self._uploading.clear()

    def launch(self, kernel: str, threads: int, *args: float) -> None:
        grid = (steps(threads, BLOCK_THREADS) or 1, 1)
        self._kernels[kernel].prepared_async_call(grid, (BLOCK_THREADS, 1, 1), self.stream, *args)

    def release(self, name: str) -> None:
        """Frees a buffer, without waiting; any thread may call this."""
        if not self._closed:
            self._owner.submit(self._in_context, self._free, name)

    def _free(self, name: str) -> None:
        if name in self._buffers:
            self.wait()
            self._buffers.pop(name)[0].free()

    def close(self, first: Callable[[], None] = lambda: None) -> None:
        """`first` lets go of whatever else must end while the context lives."""

        def let_go() -> None:
            first()
            for name in list(self._buffers):
                self._free(name)
            self._kernels, self.stream = {}, None

        if not self._closed:
            self._closed = True
            try:
                self.call(let_go)
            finally:
                self._owner.submit(self._context.detach)
                self._owner.shutdown()
