import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from edge.errors import UsageError
from edge.inference import integer_form
from edge.inference.cpu_runner import Branch, CpuRunner, shrink_canvas
from edge.inference.model import SHIPPED_MODEL, load_model
from edge.inference.reference import Agreement, reference_examples
from edge.inference.session import open_session
from edge.inference.tiles import canvas_hw
from tests.doubles.pictures import collage


def save_float_graph(path, inputs, output, weights):
    """One 4x4 convolution of the first input."""
    values = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4) for name in (*inputs, output)]
    node = helper.make_node("Conv", [inputs[0], "weights"], [output], strides=[4, 4])
    graph = helper.make_graph([node], "g", values[:-1], values[-1:], [numpy_helper.from_array(weights, "weights")])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9), path)


def test_a_float_model_runs_and_each_channel_lands_where_the_contract_says(tmp_path):
    weights = np.zeros((11, 3, 4, 4), np.float32)
    for quarter in range(4):
        weights[quarter, 0, quarter // 2 * 2, quarter % 2 * 2] = 1  # depth = blue
    weights[10, 2, 0, 0] = 1  # the last organ = red
    save_float_graph(tmp_path / "context.onnx", ["image"], "context", weights)
    save_float_graph(tmp_path / "detail.onnx", ["tile", "context"], "maps", weights)
    bgr = np.random.default_rng(0).integers(0, 256, (601, 1103, 3), np.uint8)
    maps = CpuRunner(load_model(tmp_path)).infer(bgr)
    np.testing.assert_array_equal(maps.depth, bgr[::2, ::2, 0])
    np.testing.assert_array_equal(maps.organs[..., -1], bgr[::4, ::4, 2])


def test_a_float_models_context_keeps_its_range(tmp_path):
    weights = np.zeros((11, 3, 4, 4), np.float32)
    weights[:, 0, 0, 0] = 4
    save_float_graph(tmp_path / "context.onnx", ["image"], "context", weights)
    (tmp_path / "detail.onnx").write_bytes(load_model().graphs["detail"])
    assert Branch(load_model(tmp_path), "context", 1)(np.zeros((8, 8, 3), np.uint8)).min() == -4
    with pytest.raises(UsageError, match="different models"):
        CpuRunner(load_model(tmp_path))


def test_the_integer_kernels_follow_the_stored_graph_so_the_engine_check_is_tight():
    assert all(example.allowed.mean < 5 for example in reference_examples(load_model()).values())


@pytest.mark.parametrize("file", ["context.onnx", "detail.onnx", "fruit/fruit.onnx"])
def test_the_rewritten_layers_give_the_same_bytes(file, monkeypatch):
    stored, random = onnx.load(SHIPPED_MODEL / file), np.random.default_rng(0)
    quick = integer_form.integer_form(stored)
    monkeypatch.setattr(integer_form, "Rewriter", lambda nodes, _: SimpleNamespace(nodes=nodes))
    sessions = [open_session(form.SerializeToString(), 1) for form in (quick, integer_form.integer_form(stored))]
    sides = {"context": (12, 20)}
    feed = {
        value.name: random.integers(0, 256, (1, *sides.get(value.name, (96, 160)), value.shape[3]), np.uint8)
        for value in sessions[0].get_inputs()
    }
    np.testing.assert_array_equal(*(session.run(None, feed)[0] for session in sessions))
    assert "Resize" not in {node.op_type for node in quick.graph.node}
    assert all(weights.dims[1] != 3 for weights in quick.graph.initializer if len(weights.dims) == 4)


def test_the_engine_check_is_strict_enough_to_notice_a_shift_of_one_cell():
    for example in reference_examples(load_model()).values():
        assert Agreement.of(np.roll(example.reference, 1, axis=3), example.reference).worst > example.allowed.worst


@pytest.mark.parametrize("content", [b"", b"not a graph", "cut off", "the other branch"])
def test_a_damaged_model_is_named(tmp_path, content):
    graphs = load_model().graphs
    spoilt = {"cut off": graphs["detail"][:5000], "the other branch": graphs["context"]}
    (tmp_path / "context.onnx").write_bytes(graphs["context"])
    (tmp_path / "detail.onnx").write_bytes(spoilt.get(content, content))
    with pytest.raises(UsageError, match=r"detail\.onnx is damaged"):
        CpuRunner(load_model(tmp_path))


def test_the_cached_form_spares_a_second_start_onnx_and_is_made_again_if_damaged(tmp_path):
    bgr = collage(64, 64)
    expected = CpuRunner(load_model(), cache=tmp_path).infer(bgr).depth
    code = "import sys, edge.scan.run, edge.segment_batch as b, edge.config as c; b.Segmenter(c.load_config())"
    environment = {**os.environ, "TRUSSCAN_ENGINE_CACHE": str(tmp_path), "TRUSSCAN_BACKEND": "cpu"}
    subprocess.run([sys.executable, "-c", f"{code}; assert 'onnx' not in sys.modules"], env=environment, check=True)
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:-100])
    for cache in (tmp_path, tmp_path, file / "cannot be made"):
        np.testing.assert_array_equal(CpuRunner(load_model(), cache=cache).infer(bgr).depth, expected)


def test_onnx_runtime_has_its_telemetry_off_and_stores_nothing(tmp_path):
    code = "from edge.inference import cpu_runner, model; cpu_runner.CpuRunner(model.load_model())"
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    check = f"{code}; import os; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    subprocess.run([sys.executable, "-c", check], env={**environment, "HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("hw", [(1, 1), (3, 600), (512, 512), (720, 1280), (515, 642), (514, 577)])
def test_the_contexts_picture_is_the_whole_canvas_halved(hw):
    bgr = np.random.default_rng(0).integers(0, 256, (*hw, 3), np.uint8)
    rows, columns = canvas_hw(*hw)
    canvas = np.pad(bgr, ((0, rows - hw[0]), (0, columns - hw[1]), (0, 0)), "edge").astype(int)
    sums = canvas.reshape(rows // 2, 2, columns // 2, 2, 3).sum(axis=(1, 3))
    np.testing.assert_array_equal(shrink_canvas(bgr), (sums + 2) // 4)
