"""Evens out the ranges of a float graph's channels, without changing what it computes.

INT8 gives a tensor one scale, and a few of the pretrained encoder's channels are twenty times as large as the rest.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from edge.training.quantise import Feed, channel_ranges

SHARED_POWER = 0.5  # a full convolution's weights take on the unevenness, so they get only half of it
LEAST_SHARE = 1 / 64  # of the widest channel's range; a dead channel is not blown up


def _streams(graph: onnx.GraphProto) -> list[set[str]]:
    """The sets of inner tensors that a ReLU, a sum or a doubling ties to the same factor for each channel."""
    stream_of = {value.name: {value.name} for value in graph.input}
    for node in graph.node:
        tied = [] if node.op_type == "Conv" else [stream_of[name] for name in node.input if name in stream_of]
        stream = {node.output[0]}.union(*tied)
        stream_of |= dict.fromkeys(stream, stream)
    ends = {value.name for value in (*graph.input, *graph.output)}
    return [stream for name, stream in stream_of.items() if name == min(stream) and not stream & ends]


def equalised(model: onnx.ModelProto, feeds: Iterable[Feed]) -> onnx.ModelProto:
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph, ranges = result.graph, channel_ranges(model, feeds)
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    factors: dict[str, NDArray[np.float32]] = defaultdict(lambda: np.ones(1, np.float32))
    for stream in _streams(graph):
        reach = np.max([ranges[name] for name in stream if name in ranges], axis=0)
        depthwise = all(constants[node.input[1]].shape[1] == 1 for node in convolutions if node.input[0] in stream)
        shares = (reach / (reach.max() or 1)).clip(LEAST_SHARE)
        factors |= dict.fromkeys(stream, shares ** (1 if depthwise else SHARED_POWER))
    for node in convolutions:
        (source, weights, *bias), made = node.input, factors[node.output[0]]
        taken = factors[source].reshape((-1, 1, 1, 1) if constants[weights].shape[1] == 1 else (-1, 1, 1))
        constants[weights] = constants[weights] * taken / made.reshape(-1, 1, 1, 1)
        constants |= {name: constants[name] / made for name in bias}
    for tensor in graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(constants[tensor.name], tensor.name))
    return result
