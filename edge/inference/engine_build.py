"""Builds a TensorRT engine from a graph with explicit Q/DQ pairs: the one route that works from TensorRT 10.3 to 11."""

import logging
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType
from typing import Any

from edge.errors import TrusscanError

log = logging.getLogger(__name__)

WORKSPACE_BYTES = 1 << 30  # an Orin Nano shares as little as 4 GB with everything else

Shape = tuple[int, ...]
Profile = Mapping[str, tuple[Shape, Shape, Shape]]  # each input's smallest, usual and largest shape


@cache
def shared_logger(tensorrt: ModuleType) -> Any:
    """Passes TensorRT's messages to ours; all but warnings and errors show only with --verbose.

    There is one, and it never ends: TensorRT goes on calling the first that it was given, whichever it is given later.
    """

    class Logger(tensorrt.ILogger):  # type: ignore[name-defined]
        def log(self, severity: Any, message: str) -> None:
            serious = int(severity) <= int(tensorrt.ILogger.WARNING)
            log.log(logging.WARNING if serious else logging.DEBUG, "TensorRT: %s", message)

    return Logger()


def build_plan(
    tensorrt: ModuleType, logger: Any, graph: bytes, profile: Profile, adjust: Callable[[Any], None] | None = None
) -> bytes:
    """The serialised engine. `adjust` may change the builder's configuration, as a build without a GPU must."""
    builder = tensorrt.Builder(logger)
    network = builder.create_network(1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = tensorrt.OnnxParser(network, logger)
    if not parser.parse(graph):
        reasons = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise TrusscanError(f"TensorRT {tensorrt.__version__} cannot read the model: {reasons}")
    shapes = builder.create_optimization_profile()
    for name, (smallest, usual, largest) in profile.items():
        shapes.set_shape(name, smallest, usual, largest)
    config = builder.create_builder_config()
    config.add_optimization_profile(shapes)
    config.set_memory_pool_limit(tensorrt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    config.max_aux_streams = 0  # one stream, and the least memory
    if adjust:
        adjust(config)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise TrusscanError(f"TensorRT {tensorrt.__version__} could not build the engine; its messages above say why.")
    return bytes(plan)
