"""ONNX Runtime, set up to be quiet and a good neighbour."""

import platform
from types import ModuleType
from typing import Any

from edge.errors import TrusscanError
from edge.machine import core_count, has_cores_switched_off

MAX_THREADS = 8  # the layers are too small to share out any further
OPSET, IR_VERSION = 18, 9  # what the oldest supported ONNX Runtime and TensorRT both read
# Up to this release it writes past its table of an ARM's cores when some are off, and aborts the process as it loads.
LAST_NEEDING_ALL_CORES = 1, 24

Session = Any  # an onnxruntime.InferenceSession


def _import_onnxruntime() -> ModuleType:
    if platform.machine() == "aarch64" and has_cores_switched_off():
        from importlib.metadata import version

        if tuple(map(int, version("onnxruntime").split(".")[:2])) <= LAST_NEEDING_ALL_CORES:
            raise TrusscanError(
                f"Some CPU cores are switched off, which crashes ONNX Runtime {version('onnxruntime')}. "
                "Choose a power mode of /etc/nvpmodel.conf that has all cores on: sudo nvpmodel -m NUMBER"
            )
    import onnxruntime

    return onnxruntime


def open_session(graph: bytes, threads: int | None = None, fuse: bool = True) -> Session:
    """Without `fuse`, each node runs as the ONNX standard defines it."""
    onnxruntime = _import_onnxruntime()
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or min(core_count(), MAX_THREADS)
    options.log_severity_level = 3
    # A thread that spins while it waits takes a core from decoding and measuring.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not fuse:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def open_literally(graph: bytes) -> Session:
    return open_session(graph, fuse=False)
