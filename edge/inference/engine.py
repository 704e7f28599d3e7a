"""One loaded TensorRT engine."""

import math
from collections.abc import Mapping
from typing import Any

from edge.errors import TrusscanError
from edge.inference.device import Device
from edge.inference.engine_build import Shape

FLOAT_BYTES = 4


class Engine:
    def __init__(self, device: Device, engine: Any, name: str, output: str) -> None:
        self.device, self._engine, self.name, self._output = device, engine, name, output
        self._context = engine.create_execution_context()
        if self._context is None:
            raise TrusscanError(f"The GPU has too little free memory for the {name} engine.")
        self._bound: dict[str, tuple[int, Shape]] = {}
        self._result: tuple[int, Shape] = 0, ()

    def enqueue(self, inputs: Mapping[str, tuple[int, Shape]]) -> tuple[int, Shape]:
        if inputs != self._bound:
            self._bound = {}
            self.device.wait()  # a context must not be changed while a call of it is under way
            for name, (address, shape) in inputs.items():
                if not self._context.set_input_shape(name, shape):
                    raise TrusscanError(f"The {self.name} engine does not take {name} of shape {shape}.")
                self._point(name, address)
            shape = tuple(self._context.get_tensor_shape(self._output))
            address = self.device.reserve(f"{self.name} output", math.prod(shape) * FLOAT_BYTES)
            self._point(self._output, address)
            self._bound, self._result = dict(inputs), (address, shape)
        if not self._context.execute_async_v3(self.device.stream.handle):
            raise TrusscanError(f"The {self.name} engine failed; TensorRT's messages above say why.")
        return self._result

    def _point(self, tensor: str, address: int) -> None:
        if not self._context.set_tensor_address(tensor, address):
            raise TrusscanError(f"The {self.name} engine refuses a buffer for {tensor}; TensorRT's messages say why.")
