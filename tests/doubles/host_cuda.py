"""The part of pycuda that the product uses, on main memory, with the kernels compiled by g++."""

import ctypes
import functools
import struct
import subprocess
import tempfile
import threading
import time
import weakref
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from edge.kernels import kernel_signatures

GUARD_BYTES, GARBAGE = 256, 0xA5  # round every buffer, and in every new one


@functools.cache
def compile_for_host(source):
    launchers = "".join(
        f'extern "C" size_t run_{name}(int blocks, const char* args) {{ return run_blocks({name}, blocks, args); }}\n'
        for name in kernel_signatures(source)
    )
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "kernels.so")
        header = Path(__file__).with_suffix(".h")
        command = ["g++", "-std=c++17", "-O1", "-shared", "-fPIC", "-include", header, "-xc++", "-", "-o", library]
        subprocess.run(command, input=f"{source}\n{launchers}", text=True, check=True)
        return ctypes.CDLL(str(library))


class Allocation:
    def __init__(self, driver, size):
        self.driver, self.size = driver, size
        self.memory = np.full(size + 2 * GUARD_BYTES, GARBAGE, np.uint8)

    def __int__(self):
        return self.memory.ctypes.data + GUARD_BYTES

    def check_guards(self):
        assert (self.memory[:GUARD_BYTES] == GARBAGE).all(), "a kernel wrote before its buffer"
        assert (self.memory[-GUARD_BYTES:] == GARBAGE).all(), "a kernel wrote past its buffer"

    def free(self):
        self.check_guards()
        self.driver.live.remove(self)


class Function:
    def __init__(self, driver, launcher):
        self.driver, self.launcher = driver, launcher

    def prepare(self, kinds):
        self.kinds = kinds
        return self

    def prepared_async_call(self, grid, block, stream, *args):
        self.driver.check_thread()
        packed = struct.pack(self.kinds, *args)
        assert self.launcher(grid[0], packed) == len(packed)


class Event:
    def record(self, stream):
        self.at_s = time.perf_counter()

    def synchronize(self):
        pass

    def time_since(self, earlier):
        return 1000 * (self.at_s - earlier.at_s)


class HostDriver:
    """Fails when it is used from a thread without a context, or outside a buffer."""

    Event = Event

    class Error(Exception):
        pass

    def __init__(self):
        self.live, self.pushed = [], Counter()
        self.uploading = []
        self.Context = SimpleNamespace(synchronize=self.check_thread)

    def init(self):
        pass

    def Device(self, index):
        context = SimpleNamespace(push=lambda: self.push(1), pop=lambda: self.push(-1), detach=lambda: None)
        return SimpleNamespace(
            name=lambda: "Host CPU", compute_capability=lambda: (8, 7), retain_primary_context=lambda: context
        )

    def push(self, change):
        self.pushed[threading.get_ident()] += change

    def check_thread(self):
        assert self.pushed[threading.get_ident()] == 1

    def Stream(self):
        return SimpleNamespace(handle=1, synchronize=self.synchronize)

    def synchronize(self):
        self.check_thread()
        assert all(array() is not None for array in self.uploading), "an array was freed while it was being uploaded"
        self.uploading.clear()

    def get_driver_version(self):
        return 12060

    def compile(self, source, nvcc, no_extern_c, arch, cache_dir):
        return source.encode()

    def module_from_buffer(self, compiled):
        library = compile_for_host(compiled.decode())
        return SimpleNamespace(get_function=lambda name: Function(self, getattr(library, f"run_{name}")))

    def mem_alloc(self, size):
        self.check_thread()
        self.live.append(Allocation(self, size))
        return self.live[-1]

    def within(self, address, size):
        self.check_thread()
        assert any(int(buffer) <= address <= int(buffer) + buffer.size - size for buffer in self.live)
        return address

    def memset_d8_async(self, address, value, size, stream):
        ctypes.memset(self.within(address, size), value, size)

    def memcpy_htod_async(self, address, array, stream):
        if stream:
            self.uploading.append(weakref.ref(array))
        ctypes.memmove(self.within(address, array.nbytes), array.ctypes.data, array.nbytes)

    def memcpy_dtoh_async(self, array, address, stream):
        ctypes.memmove(array.ctypes.data, self.within(address, array.nbytes), array.nbytes)
