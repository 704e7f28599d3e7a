"""A small model on both back ends, with the shipped fruit detector as the example."""

import logging
import re
import sys
from contextlib import closing

import numpy as np
import onnxruntime
import pytest

from edge.config import load_config
from edge.errors import TrusscanError
from edge.fruit.model import load_fruit_model
from edge.inference import small
from edge.inference.cpu_form import cpu_form
from edge.inference.small import BRANCH, SmallRunner
from tests.doubles import stand_in_tensorrt
from tests.doubles.pictures import collage

MODEL = load_fruit_model(None).graph


@pytest.fixture(scope="module")
def cpu():
    return SmallRunner(load_config(None, {"backend": "cpu"}), "fruit", MODEL)


@pytest.fixture
def tensorrt(cuda, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", stand_in_tensorrt.StandIn(MODEL, cuda))
    return sys.modules["tensorrt"]


@pytest.fixture
def on_gpu(tensorrt, tmp_path_factory):
    cache = tmp_path_factory.getbasetemp() / "kernels"  # shared, so that the kernels are compiled once
    for engine in cache.glob("fruit*.engine"):
        engine.unlink()
    return lambda: closing(SmallRunner(load_config(None, {"engine_cache": cache}), "fruit", MODEL))


def test_tensorrt_gives_the_same_bytes_as_the_cpu_and_builds_once(on_gpu, cpu, tensorrt):
    for _ in range(2):
        with on_gpu() as gpu:
            assert (gpu.backend, len(gpu.checked)) == ("tensorrt", 1)
            for hw in [(3, 5), (150, 333), (40, 1700)]:
                np.testing.assert_array_equal(gpu(collage(*hw)), cpu(collage(*hw)))
    assert tensorrt.built == [BRANCH]


def test_an_engine_that_disagrees_with_the_reference_is_refused(on_gpu, tensorrt):
    tensorrt.error_levels = 30
    with pytest.raises(TrusscanError, match="fruit engine disagrees"):
        on_gpu()


def test_tiles_are_put_together_in_their_places(cpu, monkeypatch):
    monkeypatch.setattr(small, "HALO_PX", 512)  # beyond the network's reach, so that every byte must be the same
    picture = collage(96, 3300)
    tiled = cpu(picture)
    monkeypatch.setattr(small, "MAX_SIDE_PX", 4096)
    np.testing.assert_array_equal(tiled, cpu(picture))


def test_every_convolution_runs_in_an_integer_kernel(tmp_path):
    import onnx

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "fused.onnx"), 3
    onnxruntime.InferenceSession(cpu_form(MODEL, BRANCH, None).graph, options)
    kinds = {node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node}
    assert "QLinearConv" in kinds and not kinds & {"Conv", "FusedConv", "DequantizeLinear"}


def test_tensorrts_real_builder_takes_the_graph_in_int8(caplog):
    pytest.importorskip("tensorrt_rtx")
    from tests.inference.test_engine_build import build

    with caplog.at_level(logging.DEBUG, "edge.inference.engine_build"):
        assert build(MODEL.graphs[BRANCH], small.PROFILE)
    inputs = re.findall(r"LayerType: correlation, Inputs: .*?Datatype: (\w+)", caplog.text)
    assert inputs.count("Int8") >= 0.9 * len(inputs) > 30
