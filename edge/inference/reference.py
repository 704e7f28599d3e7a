"""What a sound engine must answer: the stored graph, run literally on the CPU, on a stored calibration tile."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import TrusscanError
from edge.inference.contract import TILE_PX
from edge.inference.cpu_runner import Branch, shrink_canvas, to_bytes, to_floats
from edge.inference.engine import Engine
from edge.inference.model import CALIBRATION_TILES, INPUTS, Model
from edge.inference.session import open_literally

# Sound INT8 runtimes round differently, which adds up over fifty layers by an amount that depends on the weights.
# So an engine may stray this many times as far as the CPU's integer kernels do, and this many levels more.
SLACK_FACTOR, SLACK_LEVELS = 2, 1.0
WORST_PERCENTILE = 99.9


@dataclass(frozen=True)
class Agreement:
    """How far an output is from the reference, in levels of a byte."""

    mean: float
    worst: float

    @classmethod
    def of(cls, output: NDArray[np.uint8], reference: NDArray[np.uint8]) -> "Agreement":
        error = np.abs(output.astype(np.int16) - reference)
        return cls(float(error.mean()), float(np.percentile(error, WORST_PERCENTILE)))

    def __str__(self) -> str:
        return f"{self.mean:.2f} levels off on average, {self.worst:.0f} at the {WORST_PERCENTILE}th percentile"


@dataclass(frozen=True)
class Example:
    inputs: dict[str, NDArray[np.float32]]
    reference: NDArray[np.uint8]  # [h, w, c]
    allowed: Agreement

    def check(self, engine: Engine) -> Agreement:
        device = engine.device
        bound = {name: (device.upload(f"check {name}", array), array.shape) for name, array in self.inputs.items()}
        output = np.nan_to_num(device.download(*engine.enqueue(bound), np.float32), nan=-1)
        found = Agreement.of(to_bytes(output)[0], self.reference)
        if found.mean > self.allowed.mean or found.worst > self.allowed.worst:
            raise TrusscanError(
                f"The {engine.name} engine disagrees with the reference: {found}; allowed are {self.allowed}."
            )
        return found


def reference_examples(model: Model) -> dict[str, Example]:
    picture: NDArray[Any] | None = cv2.imdecode(
        np.fromfile(min(CALIBRATION_TILES.glob("*.jpg")), np.uint8), cv2.IMREAD_COLOR
    )
    assert picture is not None
    tile: NDArray[Any] = cv2.resize(picture, (TILE_PX, TILE_PX))
    context = _example(model, "context", shrink_canvas(tile))
    return {"context": context, "detail": _example(model, "detail", tile, context.reference)}


def _example(model: Model, branch: str, *pixels: NDArray[np.uint8]) -> Example:
    in_integers = Branch(model, branch, threads=1)(*pixels)
    inputs = {name: to_floats(values[None]) for name, values in zip(INPUTS[branch], pixels, strict=True)}
    reference = to_bytes(open_literally(model.graphs[branch]).run(None, inputs)[0])[0]
    usual = Agreement.of(in_integers, reference)
    return Example(
        inputs, reference, Agreement(*(SLACK_FACTOR * error + SLACK_LEVELS for error in (usual.mean, usual.worst)))
    )
