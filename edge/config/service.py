"""Settings of the broker, the camera and the service."""

import re
import socket
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from edge.config.runtime import AnyCase
from edge.config.section import Section

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


def _broker_url(url: str) -> str:
    """The messages never quote the URL, which may hold a password."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in DEFAULT_PORTS and parts.hostname and parts.port != 0 and not re.search(r"\s", url)
        (parts.hostname or "").encode("idna")
    except ValueError:
        valid = False
    if not valid or "@" in parts.path + parts.query + parts.fragment:
        raise ValueError("must look like mqtt://host:1883; the schemes are mqtt, mqtts, ws and wss")
    return url


def _robot_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise ValueError("must be 1 to 64 letters, digits, '.', '_' or '-', since it is one level of a topic")
    return name


def _host_name() -> str:
    return re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0])[:64] or "robot"


class MqttSettings(Section):
    """The broker, for `serve`, `scan`, `record` and `dashboard`."""

    broker: Annotated[str, AfterValidator(_broker_url)] | None = Field(
        None, repr=False, description="mqtt://host:port, mqtts://, ws:// or wss://."
    )
    robot: Annotated[str, AfterValidator(_robot_name)] = Field(
        default_factory=_host_name, description="The robot's name in the topics; the host's name if unset."
    )
    username: str | None = Field(None, description="The account on the broker.")
    password_file: Path | None = Field(
        None, description="A file that holds the password; the systemd credential `mqtt-password` if unset."
    )
    ca_file: Path | None = Field(None, description="The authority of the broker's certificate; the system's if unset.")
    cert_file: Path | None = Field(None, description="The client's certificate, in PEM form.")
    key_file: Path | None = Field(None, description="Its private key, without a passphrase, if in a file of its own.")
    keepalive_s: int = Field(15, ge=2, le=600, description="A silent link is given up after twice this time.")
    previews: bool = Field(True, description="Publish a small live picture on `preview`.")
    mosaic: bool = Field(True, description="Publish strips of the mosaic on `mosaic`.")
    home_assistant: bool = Field(False, description="Announce the robot's sensors to Home Assistant.")

    @model_validator(mode="after")
    def _certificates_are_used(self) -> "MqttSettings":
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if (self.ca_file or self.cert_file) and self.broker and urlsplit(self.broker).scheme in ("mqtt", "ws"):
            raise ValueError("ca_file or cert_file is set, but broker is not encrypted; use mqtts:// or wss://")
        return self


class CameraSettings(Section):
    """The RealSense camera."""

    serial: str | None = Field(None, description="Which camera; needed when several are plugged in.")
    width: int = Field(1280, ge=64, le=4096, description="Of the colour picture, in pixels.")
    height: int = Field(720, ge=64, le=4096, description="Of the colour picture, in pixels.")
    fps: int = Field(30, ge=1, le=300, description="Frames a second, for colour and depth.")
    depth: bool = Field(True, description="Use the depth sensor.")
    depth_width: int = Field(848, ge=64, le=4096, description="Of the depth picture; 848x480 suits a D435 best.")
    depth_height: int = Field(480, ge=64, le=4096, description="Of the depth picture.")
    max_exposure_ms: float = Field(
        4.0, ge=0.1, le=100, description="The longest colour exposure; 4 ms smears 2 mm at 0.5 m/s."
    )


class ServiceSettings(Section):
    """`trusscan serve`."""

    state_dir: Path | None = Field(None, description="For the outbox and results; the user's state folder if unset.")
    greenhouse: str = Field("", max_length=64, description="For passes whose command names none.")
    start_at_boot: bool = Field(False, description="Start a pass as soon as frames arrive, without a command.")
    row: str = Field("", max_length=64, description="The row of that pass.")
    side: Annotated[str, AnyCase] = Field("", max_length=64, description="Its side.")
    direction: Annotated[Literal["up", "down"], AnyCase] = Field("up", description="Its direction along the row.")
    odometry_stale_s: float = Field(0.5, gt=0, le=10, description="Odometry older than this is not used.")
    max_disk_mb: float = Field(4000, gt=0, description="The most that the state folder may hold.")
    min_free_mb: float = Field(200, ge=0, description="The least free space to leave on its disk.")
    trust_clock: bool = Field(False, description="The board has a clock battery, so its time is right without NTP.")


class TargetSettings(Section):
    """From the camera's frame (x right, y down, z ahead) to the robot's, for the `target` topic."""

    frame_id: str = Field("camera", min_length=1, max_length=64, description="The name of the resulting frame.")
    x_m: float = Field(0, description="The colour camera's place in that frame.")
    y_m: float = Field(0, description="The colour camera's place in that frame.")
    z_m: float = Field(0, description="The colour camera's place in that frame.")
    roll_deg: float = Field(0, description="The turn about that frame's x axis, applied first, as in a URDF.")
    pitch_deg: float = Field(0, description="The turn about its y axis, applied second.")
    yaw_deg: float = Field(0, description="The turn about its z axis, applied last.")

    @model_validator(mode="after")
    def _moved_frame_is_named(self) -> "TargetSettings":
        moved = any((self.x_m, self.y_m, self.z_m, self.roll_deg, self.pitch_deg, self.yaw_deg))
        if moved and self.frame_id == "camera":
            raise ValueError("a transform needs a frame_id other than camera, such as base_link")
        return self
