"""Writes a trained generator as the ONNX graphs that the runners load."""

import copy
import json
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper
from torch import Tensor, nn

from edge.inference.cpu_runner import to_floats
from edge.inference.session import IR_VERSION, OPSET
from edge.training import quantise
from edge.training.equalise import equalised
from edge.training.networks.compact import halved
from edge.training.samples import PLANE_HW
from edge.training.scores.methods import PAINTER_FILE
from edge.training.weights import WEIGHTS_FILE, Generators

log = logging.getLogger(__name__)


def float_graph(
    network: nn.Module, inputs: Mapping[str, Tensor], output: str, free_axes: Sequence[int] = ()
) -> onnx.ModelProto:
    """`network` with its batch normalisation folded away, and nothing of the machine that made it."""
    axes = dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            copy.deepcopy(network).cpu().to(memory_format=torch.contiguous_format).eval(),  # type: ignore[call-overload]
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=[output],
            dynamic_shapes=[axes] * len(inputs),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto.graph

    def described(value: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
        dims = value.type.tensor_type.shape.dim
        shape = [f"{value.name}_{'nchw'[axis]}" if axis in axes else dim.dim_value for axis, dim in enumerate(dims)]
        shape[0] = "batch" if 0 in axes else shape[0]
        return helper.make_tensor_value_info(value.name, onnx.TensorProto.FLOAT, shape)

    for item in (*graph.node, *graph.initializer):
        del item.metadata_props[:]  # stack traces, with paths
    ends = [[described(value) for value in side] for side in (graph.input, graph.output)]
    bare = helper.make_graph(graph.node, output, ends[0], ends[1], graph.initializer)
    return helper.make_model(bare, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def export(pair: Generators, tiles_bgr: Sequence[NDArray[np.uint8]], out: Path) -> None:
    """Writes a model's folder: the INT8 graphs and their ranges, the weights, the painter, and `float/`."""
    log.info("Exporting the model and calibrating it for INT8")
    generator = copy.deepcopy(pair.generator).cpu().eval()
    tiles = torch.from_numpy(to_floats(np.stack(tiles_bgr)))
    halves = halved(tiles)
    with torch.no_grad():
        contexts = generator.context(halves)
    graphs = {
        "context": float_graph(generator.context, {"image": halves[:1]}, "context", (2, 3)),
        "detail": float_graph(generator.detail, {"tile": tiles[:2], "context": contexts[:2]}, "maps", (0, 2, 3)),
    }
    feeds = {
        "context": [{"image": half[None].numpy()} for half in halves],
        "detail": [{"tile": t[None].numpy(), "context": c[None].numpy()} for t, c in zip(tiles, contexts, strict=True)],
    }
    graphs["context"] = equalised(graphs["context"], feeds["context"])
    scales = {name: quantise.calibrate(graph, feeds[name]) for name, graph in graphs.items()}
    scales["context"]["image"] = quantise.BYTE_SCALE
    scales["detail"] |= {"tile": quantise.BYTE_SCALE, "maps": quantise.BYTE_SCALE}
    scales["detail"]["context"] = scales["context"]["context"]
    (out / "float").mkdir(parents=True, exist_ok=True)
    pair.save(out / WEIGHTS_FILE)
    painter = float_graph(pair.painter, {"image": torch.zeros(1, 1, *PLANE_HW)}, "colour")
    for folder in (out, out / "float"):
        onnx.save(painter, folder / PAINTER_FILE)
    for name, graph in graphs.items():
        onnx.save(graph, out / "float" / f"{name}.onnx")
        onnx.save(quantise.with_qdq(graph, scales[name]), out / f"{name}.onnx")
    (out / "ranges.json").write_text(json.dumps(scales, indent=1) + "\n")
