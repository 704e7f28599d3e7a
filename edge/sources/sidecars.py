"""Reads the two files beside a recording's pictures: odometry.csv and camera.json."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from edge.errors import UsageError
from edge.sources.frame import Intrinsics
from edge.sources.layout import frame_key
from edge.sources.sheet import read_sheet

ODOMETRY_HEADINGS = {"frame": ("name", "image", "file"), "time_s": ("time",), "position_m": ("position",)}
MAX_CAMERA_BYTES = 100_000
SAME_SHAPE = 0.01  # 848x480 and 1280x720 differ by 0.6 %


@dataclass(frozen=True)
class Reading:
    """One row of odometry.csv."""

    name: str
    time_s: float | None
    position_m: float | None


def read_odometry(path: Path) -> dict[str, Reading]:
    """The rows by `frame_key`."""
    sheet = read_sheet(path, ODOMETRY_HEADINGS, required=[("frame",), ("position_m",)])
    readings: dict[str, Reading] = {}
    rows = map(Reading, sheet.columns["frame"], sheet.numbers("time_s"), sheet.numbers("position_m"))
    for line, reading in zip(sheet.lines, rows, strict=True):
        if reading.name and readings.setdefault(frame_key(reading.name), reading) != reading:
            raise UsageError(f"{path}, line {line}: frame {reading.name} is listed twice, with different values")
    return readings


class CameraFile(BaseModel):
    """camera.json. Every key is optional."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    width: int | None = Field(None, gt=0)
    height: int | None = Field(None, gt=0)
    fx: float | None = Field(None, gt=50)  # less is a length in millimetres, or a share of the width
    fy: float | None = Field(None, gt=50)
    ppx: float | None = Field(None, validation_alias=AliasChoices("ppx", "cx"))
    ppy: float | None = Field(None, validation_alias=AliasChoices("ppy", "cy"))
    depth_scale: float = Field(0.001, gt=0, le=0.01, validation_alias=AliasChoices("depth_scale", "depth_scale_m"))

    def intrinsics(self, upright_wh: tuple[int, int], orientation: int) -> Intrinsics | None:
        """For the upright picture, which may be a turned or resized copy of the one that the file describes."""
        if self.fx is None:
            return None
        stored_wh = upright_wh[::-1] if orientation >= 5 else upright_wh
        width, height = self.width or stored_wh[0], self.height or stored_wh[1]
        fx, fy = self.fx, self.fy or self.fx
        ppx = (width - 1) / 2 if self.ppx is None else self.ppx
        ppy = (height - 1) / 2 if self.ppy is None else self.ppy
        if (width > height) == (stored_wh[0] > stored_wh[1]):  # else it already describes the upright picture
            if orientation >= 5:
                width, height, fx, fy, ppx, ppy = height, width, fy, fx, ppy, ppx
            ppx = width - 1 - ppx if orientation in (2, 3, 6, 7) else ppx
            ppy = height - 1 - ppy if orientation in (3, 4, 7, 8) else ppy
        across, down = upright_wh[0] / width, upright_wh[1] / height
        if abs(across / down - 1) > SAME_SHAPE:
            raise UsageError(
                f"camera.json describes {width}x{height} pictures, but they are {upright_wh[0]}x{upright_wh[1]}"
            )
        return Intrinsics(fx, fy, ppx, ppy).scaled(across, down)


def read_camera(path: Path) -> CameraFile:
    """The file, or a UsageError that names the key at fault."""
    try:
        if path.stat().st_size > MAX_CAMERA_BYTES:
            raise UsageError(f"{path} is larger than {MAX_CAMERA_BYTES // 1000} kB")
        keys = json.loads(path.read_bytes())
        if not isinstance(keys, dict):
            raise UsageError(f"{path} must hold one JSON object")
        return CameraFile.model_validate({re.sub(r"[ -]", "_", key.strip().casefold()): v for key, v in keys.items()})
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]} is {fault['input']!r}: {fault['msg']}" for fault in error.errors())
        raise UsageError(f"{path}: {faults}") from error
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be read as JSON: {error}") from error
