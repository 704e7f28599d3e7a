"""What a robot is told over MQTT, and its answer: commands, acknowledgements and odometry."""

import unicodedata
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from edge.config.runtime import AnyCase
from edge.measure.records import Direction
from edge.publish.messages import SCHEMA, Message
from edge.tasks import Tasks

MAX_ORDER_BYTES = 4096  # a command or an odometry sample is a hundred bytes or so
MAX_POSITION_M = 1e8  # an odometer's whole life; beyond it a float no longer holds millimetres well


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
    tasks: Tasks | None = Field(None, description="What the pass measures; the configured tasks if absent")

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
