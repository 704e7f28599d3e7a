"""NVIDIA's compiler takes the kernels' source for each GPU that the product is meant for."""

import ctypes
import importlib.metadata

import pytest

from edge.kernels import kernel_signatures, kernel_source


@pytest.fixture(scope="module")
def nvrtc():
    try:
        files = importlib.metadata.files("nvidia-cuda-nvrtc")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("needs the package nvidia-cuda-nvrtc, which is built for Linux only")
    for prefix in ("libnvrtc-builtins.so", "libnvrtc.so"):
        library = ctypes.CDLL(str(next(file for file in files if file.name.startswith(prefix)).locate()))
    return library


def fetch(nvrtc, program, what):
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    content = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, content)
    return content.raw


@pytest.mark.parametrize("architecture", ["sm_87", "sm_90", "sm_110"], ids=["Orin", "H100", "Thor"])
def test_the_kernels_compile_without_a_warning(nvrtc, architecture):
    source, program = kernel_source(), ctypes.c_void_p()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernels.cu", 0, None, None) == 0
    status = nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(f"-arch={architecture}".encode()))
    assert (status, fetch(nvrtc, program, "ProgramLog").strip(b"\0")) == (0, b"")
    machine_code = fetch(nvrtc, program, "CUBIN")
    assert len(kernel_signatures(source)) == source.count("\nKERNEL ")
    assert all(f".text.{name}".encode() in machine_code for name in kernel_signatures(source))
