"""The net task: one record a melon."""

from pydantic import Field

from edge.tasks.records import Measures, TaskKind, TaskRecord


class NetMeasures(Measures):
    grade: str = Field(description="netted or smooth")
    net_density_px: float | None = Field(None, description="The mean area of the skin's islands; smaller is denser")
    net_uniformity_px: float | None = Field(None, description="Those areas' standard deviation; smaller is evener")
    net_density_mm2: float | None = Field(None, description="The same mean on the rind itself; it needs depth")
    net_uniformity_mm2: float | None = None
    islands: int | None = Field(None, description="How many were measured")
    diameter_mm: float | None = Field(None, description="Of a round fruit that looks as large")
    net_percent: float | None = Field(None, description="The net's share of the rind that was measured")


class NetRecord(NetMeasures, TaskRecord):
    """One melon's net."""


KIND = TaskKind(
    name="net",
    title="Melon net",
    record=NetRecord,
    opener="edge.net.task:NetTask",
    needs_mask=False,
    summarised=("net_density_px", "net_uniformity_px", "net_density_mm2", "net_uniformity_mm2", "net_percent"),
    counted_by="grade",
)
