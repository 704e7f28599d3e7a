"""Derives, from a graph with TensorRT's Q/DQ pairs, the form that ONNX Runtime runs wholly in integer kernels."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge.inference.cpu_rewrites import TO_NCHW, TO_NHWC, Rewriter

SIGNED_ZERO = 128


def integer_form(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same weights and scales with unsigned activations and INT32 biases; inputs and outputs are NHWC bytes.

    A ReLU's output gets zero point 0, which makes the ReLU itself part of the rounding.
    """
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    graph = copy.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    maker = {node.output[0]: node for node in graph.node}
    outputs = {value.name for value in graph.output}
    nodes = []
    for node in graph.node:
        source = maker.get(node.input[0])
        if node.op_type == "QuantizeLinear":
            constants[node.input[2]] = np.array(SIGNED_ZERO, np.uint8)
            if source is None:
                nodes.append(helper.make_node("Transpose", node.input[:1], node.output, perm=TO_NCHW))
                continue
            if source.op_type == "Relu":
                constants[node.input[2]] = np.array(0, np.uint8)
                node.input[0] = source.input[0]
        elif node.op_type == "Relu":
            continue
        elif node.output[0] in outputs:
            nodes.append(helper.make_node("Transpose", node.input[:1], node.output, perm=TO_NHWC))
            continue
        elif node.op_type == "Conv" and len(node.input) > 2:
            bias = node.input[2]
            scale = constants[maker[node.input[0]].input[1]] * constants[maker[node.input[1]].input[1]]
            constants[bias], constants[f"{bias}.scale"] = np.rint(constants[bias] / scale).astype(np.int32), scale
            node.input[2] = f"{bias}.rounded"
            nodes.append(helper.make_node("DequantizeLinear", [bias, f"{bias}.scale"], [node.input[2]], axis=0))
        nodes.append(node)
    nodes = Rewriter(nodes, constants).nodes

    def as_bytes(value: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
        n, c, h, w = (dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim)
        return helper.make_tensor_value_info(value.name, onnx.TensorProto.UINT8, [n, h, w, c])

    used = {name for node in nodes for name in node.input}
    derived = helper.make_graph(
        nodes,
        graph.name,
        [as_bytes(value) for value in graph.input],
        [as_bytes(value) for value in graph.output],
        [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used],
    )
    return helper.make_model(derived, opset_imports=model.opset_import, ir_version=model.ir_version)
