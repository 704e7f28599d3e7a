"""The MQTT contract: every topic under trusscan/ROBOT/, and the type of its payload."""

import unicodedata
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from edge.measure.records import Direction, HeadRecord, PassInfo, PassSummary

SCHEMA = 1  # rises only when a field changes its meaning; new fields keep it
ROOT = "trusscan"
AVAILABLE, ONLINE, OFFLINE = "available", "online", "offline"
MAX_INCOMING_BYTES = 4096  # a command or an odometry sample is a hundred bytes or so
MAX_POSITION_M = 1e8  # an odometer's whole life; beyond it a float no longer holds millimetres well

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
    """One whole pass; it follows the last of its heads."""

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


def _printable(text: str) -> str:
    if any(unicodedata.category(letter) == "Cc" for letter in text):
        raise ValueError("must not hold control characters")
    return text


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


Label = Annotated[str, Field(max_length=64), AfterValidator(_printable)]
Number = Annotated[float, BeforeValidator(_no_boolean)]
Position = Annotated[Number, Field(ge=-MAX_POSITION_M, le=MAX_POSITION_M)]
AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Command(Message):
    """An order to the robot. An unknown key is refused: a misspelt start_position_m would misplace a whole row."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)
    leaf, qos = "cmd", 1

    schema_number: int = Field(SCHEMA, alias="schema", ge=1, le=SCHEMA)
    id: str = Field(min_length=1, max_length=128, description="A repeated id acts once")
    action: Annotated[Literal["start", "stop", "abort"], AnyCase]
    greenhouse: Label | None = Field(None, description="The configured one if absent")
    row: Label = Field("", description="Needed by start")
    side: Annotated[Label, AnyCase] = Field("", description="Needed by start; such as left or right")
    start_position_m: Position = 0
    direction: Annotated[Direction, AnyCase] = "up"

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: Any) -> Any:
        """Senders with fixed structures write null for what they leave out."""
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class Ack(Message):
    """The answer to a command."""

    leaf, qos = "ack", 1

    id: str | int | None = Field(description="As it was sent; null if it could not be read")
    ok: bool
    error: str | None = None
    pass_id: str | None = None
    repeated: bool | None = Field(None, description="True when this id has acted before, and did not act again")

    def encode(self) -> bytes:
        absent = {name for name, value in self if value is None and name != "id"}
        return self.model_dump_json(by_alias=True, exclude=absent).encode()


class Odometry(Message):
    """Where the robot is."""

    leaf = "odometry"

    time: Number | None = Field(None, ge=0, lt=1e11, description="Unix seconds; the time of arrival if absent")
    position_m: Position = Field(description="On any fixed origin")


MESSAGES: dict[str, type[Message]] = {
    kind.leaf: kind
    for kind in (
        *(StateMessage, StatsMessage, MaskMessage, PreviewMessage, HeadMessage, PassMessage),
        *(MosaicMessage, TargetMessage, Command, Ack, Odometry),
    )
}
