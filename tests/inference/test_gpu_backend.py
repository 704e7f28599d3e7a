"""The TensorRT back end, with its real kernels and buffers, around a stand-in for the engines."""

import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock, patch

import numpy as np
import pytest

from edge.backends import open_backend
from edge.config import load_config
from edge.errors import TrusscanError, UsageError
from edge.imaging.canvas import Panels, Placement
from edge.inference.cache_files import read_sealed
from edge.inference.cpu_runner import no_lap
from edge.inference.enlarge import at_known_size
from edge.inference.model import load_model
from edge.sources.frame import Frame
from tests.doubles.pictures import blotches, collage
from tests.doubles.stand_in_tensorrt import StandIn


@pytest.fixture(scope="module")
def cpu():
    return open_backend(load_config(None, {"backend": "cpu"}), load_model())


@pytest.fixture
def cache(tmp_path_factory):
    """Shared, so that nvcc compiles once; but with no engine in it."""
    folder = tmp_path_factory.getbasetemp() / "kernels"
    for engine in folder.glob("*.engine"):
        engine.unlink()
    return folder


@pytest.fixture
def tensorrt(cuda, monkeypatch):
    stand_in = StandIn(load_model(), cuda)
    monkeypatch.setitem(sys.modules, "tensorrt", stand_in)
    return stand_in


@pytest.fixture
def start(tensorrt, cache):
    opened = []

    def open_one(on_progress=None):
        opened.append(open_backend(load_config(None, {"engine_cache": cache}), load_model(), on_progress))
        return opened[-1]

    yield open_one
    for backend in opened:
        backend.close()


def test_every_size_gives_the_same_bytes_as_the_cpu(start, cpu, tensorrt):
    gpu = start()
    assert gpu.name == "tensorrt"
    for hw in [(720, 1280), (3, 5), (477, 851), (301, 6300), (530, 200)]:
        frame = Frame("frame", collage(*hw))
        (maps, mask), (expected, expected_mask) = gpu.process(frame, no_lap), cpu.process(frame, no_lap)
        np.testing.assert_array_equal(maps.depth, expected.depth)
        np.testing.assert_array_equal(maps.organs, expected.organs)
        np.testing.assert_array_equal(mask, expected_mask)
    assert tensorrt.built == ["context", "detail", "context"]  # the panorama's own


def test_an_enlarged_frame_gives_the_same_bytes_as_the_cpu(start, cpu):
    frame = Frame("frame", collage(241, 425))
    (maps, mask), (expected, expected_mask) = (
        b.process(frame, no_lap, at_known_size(frame.bgr)) for b in (start(), cpu)
    )
    assert (maps.depth.shape, mask.shape) == ((121, 213), (241, 425))
    for found, right in ((maps.depth, expected.depth), (maps.organs, expected.organs), (mask, expected_mask)):
        np.testing.assert_array_equal(found, right)


def test_a_frame_takes_one_upload_one_call_a_branch_and_no_allocation(start, cpu, tensorrt, cuda):
    gpu, frame = start(), Frame("frame", collage(520, 640))
    canvases = gpu.new_canvas(520, 900), cpu.new_canvas(520, 900)

    def step():
        maps, mask = gpu.process(frame, no_lap)
        for canvas in canvases:
            canvas.lay(Panels(frame.bgr, maps.depth, mask), Placement(500, 0, np.full(520, 100, np.int32)))

    for _ in range(3):
        step()
    tensorrt.calls.clear()
    with patch.object(cuda, "mem_alloc") as allocate, patch.object(gpu.device, "upload", wraps=gpu.device.upload) as up:
        step()
    assert not allocate.called
    assert [call.args[1].shape for call in up.call_args_list] == [frame.bgr.shape, (520,)]  # and the seam
    assert tensorrt.calls == [("context", 1), ("detail", 4)]
    for laid, expected in zip(*(canvas.read(0, 900) for canvas in canvases), strict=True):
        np.testing.assert_array_equal(laid, expected)


def test_threads_get_their_own_results_with_sensor_depth_too(start, cpu):
    gpu, frames = start(), []
    for width in (200, 230, 260):
        bgr = collage(200, width)
        near = cpu.process(Frame("colour", bgr), no_lap)[1] > 0
        sensor = (np.where(near, 500, 1500) + blotches(width, 200, width)).astype(np.uint16)
        frames.append(Frame("frame", bgr, depth=np.roll(sensor, 2, axis=1)))
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda frame: gpu.process(frame, no_lap), frames))
    for frame, (_, mask) in zip(frames, results, strict=True):
        np.testing.assert_array_equal(mask, cpu.process(frame, no_lap)[1])


def test_engines_are_built_once_and_the_build_reports_progress(start, tensorrt):
    reports = []
    start(reports.append)
    assert [report.split(" (")[0] for report in reports] == [
        "Building the context engine",
        "Building the detail engine",
    ]
    start()
    assert tensorrt.built == ["context", "detail"]


@pytest.mark.parametrize("fault", ["cut off", "empty", "refused", "upgraded"])
def test_a_stale_or_cut_off_engine_is_rebuilt(start, tensorrt, cache, fault):
    start()
    (engine,) = cache.glob("context-*.engine")
    whole = engine.read_bytes()
    engine.write_bytes({"cut off": whole[:-40], "empty": b""}.get(fault, whole))
    tensorrt.refused_plans = int(fault == "refused")
    tensorrt.__version__ = "10.16.0" if fault == "upgraded" else tensorrt.__version__
    start()
    assert tensorrt.built[2:] == (["context", "detail"] if fault == "upgraded" else ["context"])
    assert engine.read_bytes() == whole


def test_an_engine_that_computes_wrongly_is_neither_used_nor_kept(start, tensorrt, cache):
    tensorrt.error_levels = 8
    with pytest.raises(TrusscanError, match="context engine disagrees with the reference"):
        start()
    assert not list(cache.glob("*.engine"))


def test_cut_off_kernels_never_reach_cuda(start, cache):
    start()
    (kernels,) = cache.glob("*.cubin")
    whole = kernels.read_bytes()
    kernels.write_bytes(whole[: len(whole) // 2])
    start()
    assert read_sealed(kernels)


def test_a_gpu_that_is_not_up_yet_is_no_usage_error_so_that_systemd_tries_again(tensorrt, cuda):
    with patch.object(cuda, "init", side_effect=cuda.Error("no device")), pytest.raises(TrusscanError) as raised:
        open_backend(load_config(None, {"backend": "tensorrt"}), load_model())
    assert "finds no GPU" in str(raised.value)
    assert not isinstance(raised.value, UsageError)


def test_a_tensorrt_that_does_not_start_is_named(start, tensorrt):
    tensorrt.Runtime = Mock(side_effect=TypeError("pybind11::init(): factory function returned nullptr"))
    with pytest.raises(TrusscanError, match=r"TensorRT 10\.3\.0 does not start"):
        start()


def test_closing_frees_every_buffer(start):
    gpu = start()
    gpu.process(Frame("frame", collage(64, 64)), no_lap)
    gpu.close()
    assert gpu.device.reserved_bytes == 0
