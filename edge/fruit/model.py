"""A detector's folder: its graph, and the kinds of fruit that it knows."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat, ValidationError, model_validator

from edge.errors import UsageError
from edge.inference.model import SHIPPED_MODEL, Model, model_name
from edge.inference.small import load_small

SHIPPED_DETECTOR = SHIPPED_MODEL / "fruit"
GRAPH_FILE, KINDS_FILE = "fruit.onnx", "kinds.json"


class Kind(BaseModel, frozen=True):
    name: str
    redness: tuple[FiniteFloat, FiniteFloat] | None = None  # of a green and a ripe one; None if colour does not tell

    @model_validator(mode="after")
    def _spans_something(self) -> "Kind":
        if self.redness and self.redness[0] == self.redness[1]:
            raise ValueError("the redness of green and ripe fruit must differ")
        return self


class Kinds(BaseModel):
    format: int = Field(1, le=1)
    kinds: list[Kind] = Field(min_length=1)


@dataclass(frozen=True)
class FruitModel:
    graph: Model
    kinds: tuple[Kind, ...]

    @property
    def name(self) -> str:
        digest = hashlib.sha256(f"{self.graph.digest}{self.kinds}".encode()).hexdigest()
        return model_name(self.graph.folder, SHIPPED_DETECTOR, digest)


def load_fruit_model(folder: Path | None) -> FruitModel:
    folder = folder or SHIPPED_DETECTOR
    graph = load_small(folder / GRAPH_FILE)
    try:
        return FruitModel(graph, tuple(Kinds.model_validate_json((folder / KINDS_FILE).read_bytes()).kinds))
    except (OSError, ValidationError) as error:
        cause = error.strerror if isinstance(error, OSError) else error.errors()[0]["msg"]
        raise UsageError(f"{folder / KINDS_FILE} is missing or damaged: {cause}.") from None
