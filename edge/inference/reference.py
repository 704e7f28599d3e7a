"""What a sound engine must answer: the stored graph, run literally on the CPU, on a stored calibration tile."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import TrusscanError
from edge.inference.contract import TILE_PX
from edge.inference.cpu_runner import Branch, CpuRunner, shrink_canvas, to_floats
from edge.inference.engine import Engine
from edge.inference.model import CALIBRATION_TILES, Model
from edge.inference.session import open_literally

# Sound INT8 runtimes round differently, which adds up over fifty layers by an amount that depends on the weights.
# So an engine may stray this many times as far as the CPU's integer kernels do, and this many levels more.
SLACK_FACTOR, SLACK_LEVELS = 2, 1.0
WORST_PERCENTILE, LEVELS = 99.9, 127


@dataclass(frozen=True)
class Agreement:
    """How far an output is from the reference, in levels: 127 of them span the largest reference value."""

    mean: float
    worst: float

    @classmethod
    def of(cls, output: NDArray[np.float32], reference: NDArray[np.float32]) -> "Agreement":
        error = np.abs(output - reference) * LEVELS / np.abs(reference).max()
        return cls(float(error.mean()), float(np.percentile(error, WORST_PERCENTILE)))

    def __str__(self) -> str:
        return f"{self.mean:.2f} levels off on average, {self.worst:.0f} at the {WORST_PERCENTILE}th percentile"


@dataclass(frozen=True)
class Example:
    inputs: dict[str, NDArray[np.float32]]
    reference: NDArray[np.float32]
    allowed: Agreement

    def check(self, engine: Engine) -> Agreement:
        device = engine.device
        bound = {name: (device.upload(f"check {name}", array), array.shape) for name, array in self.inputs.items()}
        found = Agreement.of(device.download(*engine.enqueue(bound), np.float32), self.reference)
        if not (found.mean <= self.allowed.mean and found.worst <= self.allowed.worst):  # so NaN fails too
            raise TrusscanError(
                f"The {engine.name} engine disagrees with the reference: {found}; allowed are {self.allowed}."
            )
        return found


def calibration_tile() -> NDArray[Any]:
    picture: NDArray[Any] | None = cv2.imdecode(
        np.fromfile(min(CALIBRATION_TILES.glob("*.jpg")), np.uint8), cv2.IMREAD_COLOR
    )
    assert picture is not None
    return cv2.resize(picture, (TILE_PX, TILE_PX))


def reference_examples(model: Model) -> dict[str, Example]:
    tile, runner = calibration_tile(), CpuRunner(model, threads=1)
    context = example(model.graphs["context"], runner.context, {"image": to_floats(shrink_canvas(tile)[None])})
    inputs = {"tile": to_floats(tile[None]), "context": context.reference}
    return {"context": context, "detail": example(model.graphs["detail"], runner.detail, inputs)}


def example(graph: bytes, on_cpu: Branch, inputs: dict[str, NDArray[np.float32]]) -> Example:
    (reference,) = open_literally(graph).run(None, inputs)
    usual = Agreement.of(on_cpu.as_stored(*inputs.values()), reference)
    return Example(
        inputs, reference, Agreement(*(SLACK_FACTOR * error + SLACK_LEVELS for error in (usual.mean, usual.worst)))
    )
