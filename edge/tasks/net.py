"""The net task: one record a melon."""

from pydantic import Field

from edge.tasks.records import Measures, TaskKind, TaskRecord


class NetMeasures(Measures):
    grade: str = Field(description="One word, such as netted or smooth")
    net_density: float | None = Field(None, description="The mean area of the skin's islands; smaller is denser")
    net_uniformity: float | None = Field(None, description="The standard deviation of those areas; smaller is evener")
    net_percent: float | None = Field(None, description="The net's share of the rind that was measured")


class NetRecord(NetMeasures, TaskRecord):
    """One melon's net."""


KIND = TaskKind(
    name="net",
    title="Melon net",
    record=NetRecord,
    opener="edge.net.task:NetTask",
    needs_mask=False,
    summarised=("net_density", "net_uniformity", "net_percent"),
    counted_by="grade",
)
