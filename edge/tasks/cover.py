"""The cover task: one record for each stretch of the bed, and one for each plant."""

from typing import Literal

from pydantic import Field

from edge.tasks.records import Measures, TaskKind, TaskRecord


class CoverMeasures(Measures):
    subject: Literal["plant", "stretch"] = Field(description="A stretch has cover; a plant has sizes")
    length_m: float | None = Field(None, description="Of a stretch, whose middle is position_m")
    cover_percent: float | None = Field(None, description="The share of a stretch that plants cover")
    across_m: float | None = Field(None, description="From the camera's path to the plant, down the picture")
    height_mm: float | None = None
    diameter_mm: float | None = None
    leaf_area_cm2: float | None = Field(None, description="Projected, as seen from above")
    volume_cm3: float | None = None
    fresh_weight_g: float | None = Field(None, description="Only with a fit to the grower's weighed plants")
    dry_weight_g: float | None = None


class CoverRecord(CoverMeasures, TaskRecord):
    """One plant or one stretch of a bed, seen from above."""


KIND = TaskKind(
    name="cover",
    title="Cover and plant size",
    record=CoverRecord,
    opener="edge.cover.task:CoverTask",
    needs_mask=False,
    summarised=("cover_percent", "height_mm", "diameter_mm", "leaf_area_cm2", "volume_cm3", "fresh_weight_g"),
    counted_by="subject",
    tolerates=("glare", "blur"),  # from above, a white raft looks like the one, and a smooth raft like the other
)
