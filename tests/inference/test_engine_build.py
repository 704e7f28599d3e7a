"""The shipped graphs through TensorRT's real builder, which needs no GPU."""

import logging
import re

import numpy as np
import onnx
import pytest

from edge.bench import paper
from edge.errors import TrusscanError
from edge.inference.engine_build import build_plan, shared_logger
from edge.inference.gpu_runner import USUAL_HW, context_profile, detail_profile, size_class
from edge.inference.model import load_model

tensorrt = pytest.importorskip("tensorrt_rtx", reason="needs tensorrt-rtx-cu13, which is built for x86 only")


def without_a_gpu(config):
    config.num_compute_capabilities = 1
    config.set_compute_capability(tensorrt.ComputeCapability.SM86, 0)  # the nearest to Orin's that this build has
    config.profiling_verbosity = tensorrt.ProfilingVerbosity.DETAILED


def build(graph, profile):
    return build_plan(tensorrt, shared_logger(tensorrt), graph, profile, without_a_gpu)


@pytest.mark.parametrize("branch", ["context", "detail"])
def test_the_builders_log_shows_the_convolutions_in_int8(branch, caplog, capsys):
    stored = load_model().graphs[branch]
    graph = onnx.load_from_string(stored).graph
    profile = context_profile(size_class(USUAL_HW))
    if branch == "detail":
        profile = detail_profile(graph.input[1].type.tensor_type.shape.dim[1].dim_value)
    with caplog.at_level(logging.DEBUG, "edge.inference.engine_build"):
        assert build(stored, profile)
    layers = re.findall(
        r"LayerType: correlation, Inputs: .*?Datatype: (\w+).*?Constants: .*?Datatype: (\w+)", caplog.text
    )
    in_int8, convolutions = layers.count(("Int8", "Int8")), sum(node.op_type == "Conv" for node in graph.node)
    with capsys.disabled():
        print(f"\nTensorRT {tensorrt.__version__}, {branch}: {in_int8} of {convolutions} convolutions in INT8")
    assert in_int8 >= 0.9 * convolutions > 0


def test_a_panoramas_engine_builds():
    assert build(load_model().graphs["context"], context_profile(size_class((720, 6400))))


def test_a_graph_that_tensorrt_cannot_read_is_an_error_with_its_reason():
    with pytest.raises(TrusscanError, match=r"cannot read the model: .*MODEL_DESERIALIZE_FAILED"):
        build(b"not a graph", {})


def test_the_benchmarks_baseline_builds_in_half_precision():
    assert build(paper.paper_graph(np.float16), {"image": (paper.SHAPE,) * 3})
