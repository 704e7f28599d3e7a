"""A graph in the form that the CPU runs. It is cached: importing onnx to derive it doubles a command's start."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from edge.errors import UsageError
from edge.inference.cache_files import read_sealed, write_sealed
from edge.inference.model import INPUTS, OUTPUTS, Model

DERIVED_BY = "cpu_form.py", "integer_form.py", "cpu_rewrites.py"  # a change to any makes the cached forms stale


@dataclass(frozen=True)
class CpuForm:
    graph: bytes
    scales: dict[str, float]  # of the inputs and the output; none in a float graph


def cpu_form(model: Model, branch: str, cache: Path | None) -> CpuForm:
    if cache is None:
        return _derive(model, branch)
    code = b"".join((files("edge.inference") / name).read_bytes() for name in DERIVED_BY)
    path = cache / f"{branch}-{hashlib.sha256(code + model.graphs[branch]).hexdigest()[:16]}.cpu"
    if stored := read_sealed(path):
        scales, graph = stored.split(b"\n", 1)
        return CpuForm(graph, json.loads(scales))
    form = _derive(model, branch)
    with suppress(OSError):  # without a cache, the next start is only as slow as this one
        write_sealed(path, json.dumps(form.scales).encode() + b"\n" + form.graph)
    return form


def _derive(model: Model, branch: str) -> CpuForm:
    import onnx
    from google.protobuf.message import DecodeError

    from edge.inference.integer_form import integer_form

    try:
        stored = onnx.load_from_string(model.graphs[branch])
    except DecodeError:
        stored = onnx.ModelProto()
    if {value.name for value in stored.graph.input} != set(INPUTS[branch]):
        raise UsageError(f"{model.folder / branch}.onnx is damaged, or is not the {branch} graph of a generator.")
    constants, scales = {tensor.name: tensor for tensor in stored.graph.initializer}, {}
    for node in stored.graph.node:
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            for end in {node.input[0], node.output[0]} & {*INPUTS[branch], OUTPUTS[branch]}:
                scales[end] = float(onnx.numpy_helper.to_array(constants[node.input[1]]))
    return CpuForm(integer_form(stored).SerializeToString() if scales else model.graphs[branch], scales)
