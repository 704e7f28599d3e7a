"""Two layers that ONNX Runtime's integer kernels are slow at, rewritten into quick ones that give the same bytes."""

from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

Constants = dict[str, NDArray[Any]]
Nodes = list[onnx.NodeProto]

TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]
FOLD_PX = 4  # the quick convolution takes channels in fours, so three colours go through a slow, general one


class Rewriter:
    """On the nodes and constants of an integer form. What it does not recognise, it leaves as it is."""

    def __init__(self, nodes: Nodes, constants: Constants) -> None:
        self.nodes, self._constants = list(nodes), constants
        self._maker = {node.output[0]: node for node in nodes}
        self._users: dict[str, Nodes] = defaultdict(list)
        for node in nodes:
            for name in node.input:
                self._users[name].append(node)
        for node in nodes:
            if node.op_type == "Resize":
                self._repeat(node)
            elif node.op_type == "Conv":
                self._fold(node)

    def _repeat(self, resize: onnx.NodeProto) -> None:
        """Doubling by the nearest pixel, as two block copies."""
        before, after, settings = self._maker[resize.input[0]], self._users[resize.output[0]][0], _attributes(resize)
        way = [settings.get(name) for name in ("mode", "nearest_mode", "coordinate_transformation_mode")]
        twice = np.array_equal(self._constants.get(resize.input[2], ()), (1, 1, 2, 2))
        same_terms = all(self._constants[before.input[n]] == self._constants[after.input[n]] for n in (1, 2))
        if way != [b"nearest", b"floor", b"asymmetric"] or not twice or not same_terms:
            return
        chain = _Chain(resize.output[0], self._constants)
        pixels = chain.add("Transpose", before.input[0], perm=TO_NHWC)
        rows = chain.add("Reshape", chain.add("Concat", pixels, pixels, axis=3), np.array([0, 0, -1]))
        shape = chain.add("Mul", chain.add("Shape", pixels), np.array([1, 2, 2, 1]))
        chain.add("Transpose", chain.add("Reshape", chain.add("Concat", rows, rows, axis=2), shape), perm=TO_NCHW)
        chain.nodes[-1].output[0] = after.output[0]
        self.nodes.remove(resize)
        if self._users[before.output[0]] == [resize]:  # ONNX Runtime would run it for nothing
            self.nodes.remove(before)
        self._replace(after, chain.nodes)

    def _fold(self, conv: onnx.NodeProto) -> None:
        """A convolution of the picture takes FOLD_PX pixels as one with more channels, and answers for all of them.

        Every picture that a graph is given has a width that FOLD_PX divides.
        """
        source, *parameters = (self._maker[name] for name in conv.input)
        turn, after, settings = self._maker[source.input[0]], self._users[conv.output[0]][0], _attributes(conv)
        weights, (stride_y, stride_x) = self._constants[parameters[0].input[0]], settings.get("strides", (1, 1))
        (filters, colours, rows, columns), (top, left, bottom, right) = weights.shape, settings.get("pads", [0] * 4)
        first = turn.input[0] not in self._maker and len(self._users[source.output[0]]) == 1
        plain = settings.get("group", 1) == 1 and set(settings.get("dilations", [1])) == {1}
        # Each block must have whole answers, which read no farther than the blocks beside it.
        beyond = columns - stride_x - left
        fits = FOLD_PX % stride_x == 0 and max(left, beyond) <= FOLD_PX and beyond <= right < columns - left
        if not (first and plain and fits and colours == 3):
            return
        answers, before, behind = FOLD_PX // stride_x, int(left > 0), int(beyond > 0)
        blocks = before + 1 + behind
        wide = np.zeros((answers, filters, colours, rows, blocks * FOLD_PX), np.int8)
        for answer in range(answers):
            start = before * FOLD_PX + answer * stride_x - left
            wide[answer, ..., start : start + columns] = weights
        for name in (name for node in parameters for name in node.input):  # biases, scales and zero points
            self._constants[name] = np.concatenate([self._constants[name]] * answers)
        folded = wide.reshape(-1, colours, rows, blocks, FOLD_PX).transpose(0, 4, 1, 2, 3)
        self._constants[parameters[0].input[0]] = folded.reshape(-1, FOLD_PX * colours, rows, blocks)
        geometry: dict[str, Any] = {"strides": [stride_y, 1], "pads": [top, before, bottom, behind]}
        self._replace(conv, [helper.make_node("Conv", conv.input, conv.output, **geometry)])

        chain = _Chain(turn.output[0], self._constants)
        turn.input[0] = chain.add("Reshape", turn.input[0], np.array([0, 0, -1, FOLD_PX * colours]))
        self._replace(turn, [*chain.nodes, turn])
        chain, result = _Chain(conv.output[0], self._constants), after.output[0]
        pixels = chain.add("Transpose", chain.add("QuantizeLinear", *after.input), perm=TO_NHWC)
        chain.add("Transpose", chain.add("Reshape", pixels, np.array([0, 0, -1, filters])), perm=TO_NCHW)
        chain.nodes[-1].output[0] = result
        self._replace(after, chain.nodes)

    def _replace(self, old: onnx.NodeProto, new: Nodes) -> None:
        at = self.nodes.index(old)
        self.nodes[at : at + 1] = new


class _Chain:
    """New nodes, with names that begin with `prefix`."""

    def __init__(self, prefix: str, constants: Constants) -> None:
        self.nodes: Nodes = []
        self._prefix, self._constants = prefix, constants

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        output = f"{self._prefix}.{len(self.nodes)}"
        names = [value if isinstance(value, str) else f"{output}.{n}" for n, value in enumerate(inputs)]
        self._constants |= {
            name: value for name, value in zip(names, inputs, strict=True) if not isinstance(value, str)
        }
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
