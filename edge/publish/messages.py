"""The MQTT contract: the topics under trusscan/ROBOT/, and the type of each payload that a robot reports."""

from functools import cache
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from edge.measure.records import HeadRecord, PassInfo, PassSummary
from edge.tasks import HEADS, task_kind

SCHEMA = 1  # rises only when a field changes its meaning; new fields keep it
ROOT = "trusscan"
AVAILABLE, ONLINE, OFFLINE = "available", "online", "offline"
MAX_MESSAGE_BYTES = 4_000_000  # a head with its picture is some 50 kB

SourceKind = Literal["camera", "recording", "simulated"]
Jpeg = Annotated[str, Field(description="A JPEG file in base64")]
UnixTime = Annotated[float, Field(description="Unix seconds")]


def topic(robot: str, leaf: str) -> str:
    """Such as trusscan/r1/heads. A subscriber passes "+" for every robot."""
    return f"{ROOT}/{robot}/{leaf}"


def split_topic(name: str) -> tuple[str, str]:
    """The robot and the leaf."""
    robot, _, leaf = name.removeprefix(f"{ROOT}/").partition("/")
    return robot, leaf


class Part(BaseModel):
    """Unknown keys are ignored, so that a newer robot's messages still open."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, populate_by_name=True)


class Message(Part):
    """A JSON payload."""

    leaf: ClassVar[str]
    qos: ClassVar[int] = 0
    retained: ClassVar[bool] = False

    schema_number: int = Field(SCHEMA, alias="schema")

    def encode(self) -> bytes:
        return self.model_dump_json(by_alias=True).encode()


class Mask(Part):
    """COCO compressed run lengths."""

    size: tuple[int, int] = Field(description="Height and width")
    counts: str


class StateMessage(Message):
    """What the robot is doing."""

    leaf, qos, retained = "state", 1, True

    state: Literal["idle", "scanning", "fault"]
    reason: str = Field("", description="In plain words; for a fault, the cause and how to mend it")
    current_pass: PassInfo | None = Field(None, alias="pass", description="The open pass, which a fault does not end")
    pass_id: str | None = None
    backend: str = ""
    model: str = ""
    source: SourceKind = "camera"
    version: str = ""
    tasks: tuple[str, ...] = Field((HEADS,), description="What a pass measures unless its command says otherwise")


class Latency(Part):
    """From a frame's arrival to the publishing of its results, in milliseconds."""

    p50: float
    p95: float
    p99: float


class Drops(Part):
    """Counts since the service started."""

    frames: int = Field(0, description="Replaced by a newer frame before the pipeline was free")
    messages: int = Field(0, description="Live messages that the link could not take")
    refused: int = Field(0, description="Malformed, oversized or retained messages that came in")


class CameraHealth(Part):
    ok: bool
    name: str = ""
    serial: str = ""
    usb: str = ""
    fps: float = Field(0, description="Delivered by the camera, scanned or not")
    reconnects: int = 0


class Board(Part):
    """From jetson-stats."""

    cpu_percent: float | None = None
    gpu_percent: float | None = None
    temperature_c: float | None = Field(None, description="Of the hottest sensor")
    power_w: float | None = None
    throttled: bool | None = None


class StatsMessage(Message):
    """Health, every second or so."""

    leaf = "stats"

    time: UnixTime
    uptime_s: float = 0
    fps: float = Field(0, description="Frames scanned a second")
    latency_ms: Latency | None = None
    drops: Drops = Drops()
    outbox_depth: int = 0
    disk_free_mb: float | None = None
    odometry_ok: bool = False
    camera: CameraHealth | None = None
    board: Board | None = None
    board_note: str = Field("", description="Why there are no board statistics")


class MaskMessage(Message):
    """One frame's mask of the nearest row, at the frame's size."""

    leaf = "masks"

    pass_id: str
    frame: str = Field(description="Its name in the recording, or the camera's frame number")
    time: UnixTime
    position_m: float | None = None
    mask: Mask


class PreviewMessage(Message):
    """A small current picture with its mask at the same size, a few times a second."""

    leaf = "preview"

    pass_id: str
    frame: str
    time: UnixTime
    position_m: float | None = None
    jpeg: Jpeg
    mask: Mask
    tips_xy: list[tuple[float, float]] = Field([], description="In pixels of this picture")


class Stored(Message):
    """Kept in the outbox until the broker acknowledges it, so it may arrive twice."""

    qos = 1

    source: SourceKind = "camera"
    time_trusted: bool = Field(True, description="False when the robot's clock was not set, or jumped")


class HeadMessage(HeadRecord, Stored):
    """One plant: the fields of heads.csv and its pictures, which are null if a full disk claimed them."""

    leaf = "heads"

    mask: Mask | None = Field(None, description="Of this plant, in its best frame")
    thumbnail: Jpeg | None = None
    mosaic_xy: tuple[float, float] | None = Field(None, description="The tip, in the pixels of the mosaic's x_px")


class PassMessage(PassSummary, Stored):
    """One whole pass; it follows the last of its records."""

    leaf = "passes"


class MosaicMessage(Message):
    """A shrunk strip of the mosaic. A later one with the same pass_id and x_px replaces it."""

    leaf = "mosaic"

    pass_id: str
    x_px: int = Field(description="Its left column in the full-size mosaic; may be negative")
    width_px: int = Field(description="At full size; the JPEG is smaller")
    height_px: int
    left_m: float | None = Field(None, description="The row position at its left edge")
    right_m: float | None = None
    jpeg: Jpeg


class TargetMessage(Message):
    """The nearest tip, for the arm."""

    leaf = "target"

    pass_id: str
    frame_id: str = Field(description="The coordinate frame; `camera` is x right, y down, z ahead")
    x_m: float
    y_m: float
    z_m: float
    time: UnixTime
    age_s: float = Field(description="From the picture's capture to this message's publishing")


class FindingMessage(Stored):
    """What each record of a further task carries beside its columns."""

    thumbnail: Jpeg | None = Field(None, description="A JPEG file in base64; null if a full disk claimed it")


@cache
def finding_type(task: str) -> type[FindingMessage]:
    """The message on a further task's topic."""
    record = task_kind(task).record
    facts = {"leaf": task, "__doc__": record.__doc__, "__module__": __name__}
    return type(f"{task.capitalize()}Message", (record, FindingMessage), facts)
