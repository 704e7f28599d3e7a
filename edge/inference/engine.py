"""One loaded TensorRT engine, and its check against reference outputs."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import TrusscanError
from edge.inference.cpu_runner import to_bytes, to_floats
from edge.inference.device import Device
from edge.inference.engine_build import Shape

FLOAT_BYTES = 4
# Two sound INT8 runtimes round differently, and that adds up over fifty layers. A wrong kernel is tens of levels off.
MAX_MEAN_ERROR = 2.0
FAR_OFF_LEVELS, MAX_FAR_OFF_SHARE = 16, 0.01


@dataclass(frozen=True)
class Agreement:
    """Between an engine's output and the reference, in levels of a byte."""

    mean_error: float
    far_off_share: float

    @classmethod
    def of(cls, output: NDArray[np.uint8], reference: NDArray[np.uint8]) -> "Agreement":
        error = np.abs(output.astype(np.int16) - reference)
        return cls(float(error.mean()), float((error > FAR_OFF_LEVELS).mean()))

    @property
    def sound(self) -> bool:
        return self.mean_error <= MAX_MEAN_ERROR and self.far_off_share <= MAX_FAR_OFF_SHARE

    def __str__(self) -> str:
        return f"{self.mean_error:.2f} levels off on average, {self.far_off_share:.2%} over {FAR_OFF_LEVELS}"


class Engine:
    def __init__(self, device: Device, engine: Any, branch: str, output: str) -> None:
        self._device, self._engine, self._branch, self._output = device, engine, branch, output
        self._context = engine.create_execution_context()
        if self._context is None:
            raise TrusscanError(f"The GPU has too little free memory for the {branch} engine.")
        self._bound: dict[str, tuple[int, Shape]] = {}
        self._result: tuple[int, Shape] = 0, ()

    def enqueue(self, inputs: Mapping[str, tuple[int, Shape]]) -> tuple[int, Shape]:
        if inputs != self._bound:
            self._bound = {}
            for name, (address, shape) in inputs.items():
                if not self._context.set_input_shape(name, shape):
                    raise TrusscanError(f"The {self._branch} engine does not take {name} of shape {shape}.")
                self._context.set_tensor_address(name, address)
            shape = tuple(self._context.get_tensor_shape(self._output))
            address = self._device.reserve(f"{self._branch} output", math.prod(shape) * FLOAT_BYTES)
            self._context.set_tensor_address(self._output, address)
            self._bound, self._result = dict(inputs), (address, shape)
        if not self._context.execute_async_v3(self._device.stream.handle):
            raise TrusscanError(f"The {self._branch} engine failed; TensorRT's messages above say why.")
        return self._result

    def compare(self, inputs: Mapping[str, NDArray[np.uint8]], reference: NDArray[np.uint8]) -> Agreement:
        """All arrays are [h, w, c] bytes."""
        floats = {name: to_floats(pixels[None]) for name, pixels in inputs.items()}
        bound = {name: (self._device.upload(f"check {name}", array), array.shape) for name, array in floats.items()}
        return Agreement.of(to_bytes(self._device.download(*self.enqueue(bound), np.float32))[0], reference)
