"""The benchmark runs and reports everything. No test judges a time."""

import json
import math
import sys

import onnx
import pytest

from edge.bench import paper
from edge.bench.__main__ import app
from edge.bench.kernels import OURS, time_kernels
from edge.bench.stages import Stopwatch
from edge.cli import run
from edge.config import load_config
from edge.config.runtime import MaskSettings
from edge.inference.model import load_model
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from tests.doubles.pictures import blotches, collage
from tests.doubles.stand_in_tensorrt import StandIn

STAGES = {"decode", "preprocess", "inference", "morphology", "measuring", "mosaic", "encode", "publish"}


def bench(*args):
    with pytest.raises(SystemExit) as stop:
        run(app, [str(arg) for arg in args])
    return stop.value.code


def test_it_reports_each_stage_the_whole_and_the_baselines(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(paper, "WIDTH", 4)  # the same layers, in a few milliseconds
    assert bench("--json", tmp_path / "bench.json", "--frames", 4, "--size", "424x240", "--backend", "cpu") == 0
    results = json.loads((tmp_path / "bench.json").read_text())
    assert (results["about"]["back end"], results["about"]["frames"]) == ("cpu", "4 of 424x240")
    assert set(results["timings"]["stages, colour only"]) >= STAGES | {"frame to subscriber"}
    assert set(results["timings"]["stages, with depth"]) >= STAGES | {"align"}
    assert len(results["timings"]["baselines"]) == 2
    assert results["times_as_fast"]["fruit against the paper's pipeline"] > 0
    for rows in results["timings"].values():
        assert all(0 < row["p50_ms"] <= row["p95_ms"] <= row["p99_ms"] for row in rows.values())
    assert "times as fast" in capsys.readouterr().out


@pytest.mark.parametrize("args", [("--size", "720p"), ("--size", "9x9"), ("--json", "absent/bench.json")])
def test_a_wrong_option_is_refused_before_the_work(args, capsys):
    assert bench(*args) == 2
    assert args[0] in capsys.readouterr().err


def test_the_baseline_has_the_papers_179_gmac():
    graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(paper.paper_graph())).graph
    area = {
        value.name: math.prod(dim.dim_value for dim in value.type.tensor_type.shape.dim[2:])
        for value in graph.value_info
    }
    size = {weights.name: math.prod(weights.dims) for weights in graph.initializer}
    applied_to = {"Conv": lambda node: node.output[0], "ConvTranspose": lambda node: node.input[0]}
    macs = [
        size[node.input[1]] * area[applied_to[node.op_type](node)] for node in graph.node if node.op_type in applied_to
    ]
    assert round(sum(macs) / 1e9) == 179


def test_the_kernels_are_timed_by_events(device):
    timings = device.call(time_kernels, device, collage(120, 200), blotches(0, 60, 100), 8, MaskSettings(), 2)
    assert timings[OURS].runs == 2
    assert timings["kernels: all"].p50_ms > 0


def test_on_a_gpu_the_stages_come_from_events_in_their_order(cuda, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "tensorrt", StandIn(load_model(), cuda))
    with Segmenter(load_config(None, {"engine_cache": tmp_path})) as segmenter:
        watch = Stopwatch(segmenter)
        watch.start_frame()
        watch.lap("decode")
        watch.start_on_gpu()
        segmenter.segment(Frame("frame", collage(720, 100)), watch.lap)
        watch.end_frame()
    on_gpu = ["upload", "preprocess", "inference", "scatter", "morphology", "download"]
    assert list(watch.timings()) == ["decode", *on_gpu, "heads", "frame to subscriber"]
