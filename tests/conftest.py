"""Fixtures for every test."""

import os
import shutil
import sys
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

import edge  # noqa: F401  (turns ONNX Runtime's telemetry off before any test loads it)


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CACHE_DIRECTORY", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for variable in [name for name in os.environ if name.startswith("TRUSSCAN_")]:
        monkeypatch.delenv(variable)


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def trusscan(capsys):
    """Runs the command in this process: `trusscan("segment", path, "--out", out).status`."""
    from edge.cli import main

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(params=["host", "gpu"])
def cuda(request, monkeypatch):
    """pycuda's driver: a double that runs the kernels' source under g++, and the real one where there is a GPU."""
    if request.param == "gpu":
        driver = pytest.importorskip("pycuda.driver", reason="needs pycuda and a GPU", exc_type=ImportError)
        try:
            driver.init()
        except driver.Error as error:
            pytest.skip(f"needs a GPU: {error}")
        return driver
    if not shutil.which("g++"):
        pytest.skip("needs g++ to run the kernels on the CPU")
    from tests.doubles.host_cuda import HostDriver

    driver = HostDriver()
    for module in ("pycuda.driver", "pycuda.compiler"):
        monkeypatch.setitem(sys.modules, module, driver)
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=driver, compiler=driver))
    monkeypatch.setattr("edge.inference.device.find_nvcc", lambda: "g++")
    return driver


@pytest.fixture
def device(cuda, tmp_path_factory):
    from edge.inference.device import Device

    opened = Device(tmp_path_factory.getbasetemp() / "kernels")
    yield opened
    opened.close()
