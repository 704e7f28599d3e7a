"""The fruit task: one record a fruit."""

from pydantic import Field

from edge.measure.records import ScaleSource
from edge.tasks.records import Measures, TaskKind, TaskRecord


class FruitMeasures(Measures):
    distance_m: float | None = Field(None, description="From the camera's path")
    height_m: float | None = Field(None, description="Above the floor with mount.height_m, else above the camera")
    kind: str = Field(description="Such as tomato or apple")
    ripeness: float | None = Field(None, ge=0, le=1, description="From colour: 0 is green, 1 is fully red")
    stage: str = Field("", description="green, turning or ripe")
    diameter_mm: float | None = None
    scale_source: ScaleSource = "none"
    confidence: float = Field(ge=0, le=1)


class FruitRecord(FruitMeasures, TaskRecord):
    """One fruit of the nearest row."""


KIND = TaskKind(
    name="fruit",
    title="Fruit",
    record=FruitRecord,
    opener="edge.fruit.task:FruitTask",
    needs_mask=True,
    summarised=("diameter_mm", "ripeness"),
    counted_by="stage",
)
