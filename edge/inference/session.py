"""ONNX Runtime, set up to be exact, quiet and a good neighbour."""

import os
from functools import cache

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

MAX_THREADS = 8  # the layers are too small to share out any further
OPSET, IR_VERSION = 18, 9  # what the oldest supported ONNX Runtime and TensorRT both read


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(graph: bytes, threads: int | None = None) -> onnxruntime.InferenceSession:
    return _open(graph, threads or min(core_count(), MAX_THREADS), careful=products_saturate())


def _open(graph: bytes, threads: int, careful: bool) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # A thread that spins while it waits takes a core from decoding and measuring.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.x64quantprecision", str(int(careful)))
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@cache
def products_saturate() -> bool:
    """x86 without VNNI adds 8-bit products in 16 bits. The careful kernels take twice as long, so try before asking."""
    side, largest = 32, 127
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["bytes", "weights"], ["sums"])],
        "saturation",
        [helper.make_tensor_value_info("bytes", TensorProto.UINT8, [side, side])],
        [helper.make_tensor_value_info("sums", TensorProto.INT32, [side, side])],
        [numpy_helper.from_array(np.full((side, side), largest, np.int8), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    session = _open(model.SerializeToString(), threads=1, careful=False)
    (sums,) = session.run(None, {"bytes": np.full((side, side), 255, np.uint8)})
    return bool((sums != side * largest * 255).any())
