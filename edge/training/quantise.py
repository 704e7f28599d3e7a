"""Puts explicit Q/DQ pairs in a float graph, in the one form that TensorRT 10.3 to 11 all accept.

Scales are symmetric with zero point 0, weights are per channel, and biases stay in float.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edge.inference.session import open_session

BYTE_SCALE = 1 / 128  # pictures and maps are bytes already
# x86 chips without VNNI add pairs of products in 16 bits, which signed inputs with 8-bit weights would overflow.
SIGNED_INPUT_WEIGHT_LIMIT = 63

Feed = Mapping[str, NDArray[np.float32]]


def activations(model: onnx.ModelProto) -> list[str]:
    """The tensors that need a range: all but a ReLU's input, which fuses away, and a Resize's output."""
    fused = {node.input[0] for node in model.graph.node if node.op_type == "Relu"}
    return [node.output[0] for node in model.graph.node if node.op_type != "Resize" and node.output[0] not in fused]


def channel_ranges(model: onnx.ModelProto, feeds: Iterable[Feed]) -> dict[str, NDArray[np.float32]]:
    """For each activation, the largest size of each of its channels."""
    names = activations(model)
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    probe.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    session = open_session(probe.SerializeToString())
    reach = [[np.abs(value).max(axis=(0, 2, 3)) for value in session.run(names, feed)] for feed in feeds]
    return {name: np.max(tops, axis=0) for name, *tops in zip(names, *reach, strict=True)}


def calibrate(model: onnx.ModelProto, feeds: Iterable[Feed]) -> dict[str, float]:
    """The scale of each activation. It clips nothing in the feeds: the rare, large values are tips and flowers."""
    return {name: float(tops.max()) / 127 for name, tops in channel_ranges(model, feeds).items()}


def with_qdq(model: onnx.ModelProto, scales: Mapping[str, float]) -> onnx.ModelProto:
    """A copy of `model` in which every tensor named in `scales`, and every weight, passes through INT8."""
    graph, scale_of = model.graph, dict(scales)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    unsigned: set[str] = set()

    def terms(name: str, scale: NDArray[np.float32]) -> list[str]:
        constants[f"{name}.scale"], constants[f"{name}.zero"] = scale, np.zeros(scale.shape, np.int8)
        return [f"{name}.scale", f"{name}.zero"]

    def pair(source: str, target: str, name: str) -> None:
        shared = terms(name, np.array(scale_of[name], np.float32))
        nodes.append(helper.make_node("QuantizeLinear", [source, *shared], [f"{name}.int8"]))
        nodes.append(helper.make_node("DequantizeLinear", [f"{name}.int8", *shared], [target]))

    renamed = {value.name: f"{value.name}.rounded" for value in graph.input}
    for name, rounded in renamed.items():
        pair(name, rounded, name)
    for original in graph.node:
        node = onnx.NodeProto()
        node.CopyFrom(original)
        node.input[:] = [renamed.get(name, name) for name in node.input]
        source, result = original.input[0], original.output[0]
        if node.op_type == "Conv":
            name = node.input[1]
            weight = constants[name]
            limit = 127 if source in unsigned or weight.shape[1] == 1 else SIGNED_INPUT_WEIGHT_LIMIT
            # The floor keeps a dead channel's bias within the 32 bits that integer kernels give it.
            bias = constants[node.input[2]] if len(node.input) > 2 else 0
            floor = np.maximum(np.abs(bias) / scale_of[source] / 2**30, 1e-6)
            scale = np.maximum(np.abs(weight).max(axis=(1, 2, 3)) / limit, floor).astype(np.float32)
            node.input[1] = f"{name}.rounded"
            constants[name] = np.rint(weight / scale[:, None, None, None]).astype(np.int8)
            nodes.append(helper.make_node("DequantizeLinear", [name, *terms(name, scale)], [node.input[1]], axis=0))
        elif node.op_type == "Resize":
            scale_of[result] = scale_of[source]
        elif node.op_type == "Relu":
            unsigned.add(result)
        nodes.append(node)
        if result in scale_of:
            node.output[0] = f"{result}.exact"
            pair(node.output[0], result, result)
    initializers = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    quantised = helper.make_graph(nodes, graph.name, graph.input, graph.output, initializers)
    return helper.make_model(quantised, opset_imports=model.opset_import, ir_version=model.ir_version)
