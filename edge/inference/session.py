"""ONNX Runtime, set up to be quiet and a good neighbour."""

import os

import onnxruntime

MAX_THREADS = 8  # the layers are too small to share out any further
OPSET, IR_VERSION = 18, 9  # what the oldest supported ONNX Runtime and TensorRT both read


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(graph: bytes, threads: int | None = None, fuse: bool = True) -> onnxruntime.InferenceSession:
    """Without `fuse`, each node runs as the ONNX standard defines it."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or min(core_count(), MAX_THREADS)
    options.log_severity_level = 3
    # A thread that spins while it waits takes a core from decoding and measuring.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not fuse:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def open_literally(graph: bytes) -> onnxruntime.InferenceSession:
    return open_session(graph, fuse=False)
