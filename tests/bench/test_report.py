"""`trusscan doctor --report`, with the real kernels around a stand-in for the engines."""

import json
import sys

import pytest

from edge.bench import hardware, suite
from edge.config import load_config
from edge.imaging import gpu_mask
from edge.inference.gpu_runner import GpuRunner
from edge.inference.model import load_model
from edge.service import doctor
from tests.doubles.stand_in_tensorrt import StandIn


@pytest.fixture(autouse=True)
def _small_robot(cuda, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorrt", StandIn(load_model(), cuda))
    for name, value in {"CAMERA_WIDTH": 320, "CAMERA_HEIGHT": 240, "CAMERA_SERIAL": 999}.items():
        monkeypatch.setenv(f"TRUSSCAN_{name}", str(value))
    monkeypatch.setenv("TRUSSCAN_ENGINE_CACHE", str(tmp_path))
    monkeypatch.setattr(hardware, "EVERY_NTH_FRAME", 25)
    monkeypatch.setattr(hardware, "BENCHMARK_FRAMES", 2)
    monkeypatch.setattr(suite, "SCAN_RUNS", 1)
    monkeypatch.setattr(suite, "KERNEL_RUNS", 1)


def test_the_report_holds_every_check_and_the_benchmark_and_replaces_nothing(trusscan, tmp_path):
    path = tmp_path / "report.json"
    assert trusscan("doctor", "--report", path, "--state-dir", tmp_path).status == 1  # there is no such camera
    report = json.loads(saved := path.read_text())
    verdicts = {check["name"]: check["verdict"] for check in report["checks"]}
    assert (len(verdicts), verdicts["camera"], report["not_done"]) == (10, "fail", [])
    assert verdicts["engines against the CPU"] == verdicts["kernels against OpenCV"] == "ok"
    assert report["benchmark"]["about"]["back end"] == "tensorrt"
    assert report["benchmark"]["timings"]["GPU"]["kernels: all"]["p50_ms"] > 0
    assert (trusscan("doctor", "--report", path).status, path.read_text()) == (2, saved)


def verdict(name):
    (check,) = doctor.examine(load_config(), {name: hardware.HardwareTrials().trials[name]})
    return check.verdict, "The limits are" in check.text


def test_a_fault_that_one_tile_does_not_show_fails_the_whole_frames(monkeypatch):
    fetch = GpuRunner.fetch

    def mirrored(*args):
        maps = fetch(*args)
        maps.depth[:] = maps.depth[:, ::-1]
        return maps

    monkeypatch.setattr(GpuRunner, "fetch", mirrored)
    assert verdict("engines against the CPU") == ("fail", True)


def test_a_kernel_that_differs_from_opencv_fails(monkeypatch):
    monkeypatch.setattr(gpu_mask, "sweep_radii", lambda _: (1, 1, 1))
    assert verdict("kernels against OpenCV") == ("fail", True)
