"""TensorRT without a GPU: the real bindings' API, with ONNX Runtime doing an engine's arithmetic on its buffers."""

import ast
import importlib.util
import os
import zlib
from unittest.mock import MagicMock, create_autospec

import numpy as np

from edge.inference.cpu_runner import Branch
from edge.inference.model import INPUTS, MAP_CHANNELS, OUTPUTS, Model

BINDINGS = os.environ.get("TENSORRT_BINDINGS")  # .ci/jetson names those of other releases
REAL = (
    importlib.import_module(BINDINGS or "tensorrt_rtx")
    if BINDINGS or importlib.util.find_spec("tensorrt_rtx")
    else None
)


def like(name):
    """Fails on anything that the real class lacks, where the bindings are installed."""
    return create_autospec(getattr(REAL, name), instance=True, spec_set=True) if REAL else MagicMock()


class StandIn:
    """To be used as the module `tensorrt`. A plan is its branch's name and its profile."""

    __version__ = "10.3.0"

    def __init__(self, model, driver):
        self.driver, self.model = driver, model
        self.branches = {name: Branch(model, name, threads=2) for name in model.graphs}
        self.built, self.calls = [], []
        self.error_levels, self.refused_plans = 0, 0
        self.ILogger = REAL.ILogger if REAL else object
        for constants in ("NetworkDefinitionCreationFlag", "MemoryPoolType"):
            setattr(self, constants, getattr(REAL, constants) if REAL else MagicMock())

    def Builder(self, logger):
        self.profile = {}
        shapes = like("IOptimizationProfile")
        shapes.set_shape.side_effect = lambda name, *three: self.profile.update({name: three})
        builder = like("Builder")
        builder.create_optimization_profile.return_value = shapes
        builder.create_builder_config.return_value = like("IBuilderConfig")
        builder.build_serialized_network.side_effect = lambda network, config: repr(
            (self.built[-1], self.profile)
        ).encode()
        return builder

    def OnnxParser(self, network, logger):
        names = {graph: name for name, graph in self.model.graphs.items()}

        def parse(graph):
            self.built.append(names.get(graph) or f"small {zlib.crc32(graph)}")
            if self.built[-1] not in self.branches:
                self.branches[self.built[-1]] = Branch(Model(self.model.folder, {"small": graph}, ""), "small", 2)
            return True

        parser = like("OnnxParser")
        parser.parse.side_effect = parse
        return parser

    def Runtime(self, logger):
        runtime = like("Runtime")
        runtime.deserialize_cuda_engine.side_effect = self.load
        return runtime

    def load(self, plan):
        if self.refused_plans:
            self.refused_plans -= 1
            return None
        run = Run(self, *ast.literal_eval(plan.decode()))
        context = like("IExecutionContext")
        for method in ("set_input_shape", "set_tensor_address", "get_tensor_shape", "execute_async_v3"):
            getattr(context, method).side_effect = getattr(run, method)
        engine = like("ICudaEngine")
        engine.create_execution_context.return_value = context
        return engine


class Run:
    def __init__(self, tensorrt, branch, profile):
        self.tensorrt, self.branch, self.profile = tensorrt, branch.split()[0], profile
        self.compute = tensorrt.branches[branch]
        self.shapes, self.addresses = {}, {}

    def set_input_shape(self, name, shape):
        self.shapes[name] = shape
        smallest, _, largest = self.profile[name]
        return all(low <= side <= high for low, side, high in zip(smallest, shape, largest, strict=True))

    def set_tensor_address(self, name, address):
        self.addresses[name] = address
        return True

    def get_tensor_shape(self, name):
        assert name == OUTPUTS[self.branch]
        count, _, rows, columns = self.shapes[INPUTS[self.branch][0]]
        if self.branch == "detail":
            return count, MAP_CHANNELS, rows // 4, columns // 4
        cells, _, channels = self.compute(np.zeros((32, 32, 3), np.uint8)).shape
        return count, channels, rows * cells // 32, columns * cells // 32

    def execute_async_v3(self, stream_handle):
        driver, inputs = self.tensorrt.driver, []
        driver.Context.synchronize()
        for name in INPUTS[self.branch]:
            inputs.append(np.empty(self.shapes[name], np.float32))
            driver.memcpy_dtoh_async(inputs[-1], self.addresses[name], None)
        self.tensorrt.calls.append((self.branch, len(inputs[0])))
        output = self.compute.as_stored(*inputs)
        output += np.abs(output).max() * self.tensorrt.error_levels / 127
        driver.memcpy_htod_async(self.addresses[OUTPUTS[self.branch]], output, None)
        driver.Context.synchronize()
        return True
