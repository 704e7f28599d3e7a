"""Reads camera.json: the lens and the depth unit."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edge.errors import UsageError
from edge.sources.frame import Intrinsics
from edge.sources.sheet import plain_heading
from edge.sources.small_files import read_text

MAX_CAMERA_BYTES = 100_000
SAME_SHAPE = 0.01  # 848x480 and 1280x720 differ by 0.6 %
MAX_OFF_CENTRE = 0.1  # of the picture; a lens's centre is within a few per cent of the sensor's
OTHER_SPELLINGS = {
    "width": ("image_width",),
    "height": ("image_height",),
    "fx": (),
    "fy": (),
    "ppx": ("cx",),
    "ppy": ("cy",),
    "depth_scale": ("depth_scale_m", "depth_unit", "depth_units"),
}
KEYS = {plain_heading(spelling): key for key, others in OTHER_SPELLINGS.items() for spelling in (key, *others)}


class CameraFile(BaseModel):
    """camera.json. Every key is optional."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    width: int | None = Field(None, gt=0)
    height: int | None = Field(None, gt=0)
    fx: float | None = Field(None, gt=50)  # less is a length in millimetres, or a share of the width
    fy: float | None = Field(None, gt=50)
    ppx: float | None = None
    ppy: float | None = None
    depth_scale: float = Field(0.001, gt=0, le=0.01)

    def intrinsics(self, upright_wh: tuple[int, int], orientation: int) -> Intrinsics | None:
        """For the upright picture, which may be a turned or resized copy of the one that the file describes."""
        if self.fx is None:
            return None
        stored_wh = upright_wh[::-1] if orientation >= 5 else upright_wh
        width, height = self.width or stored_wh[0], self.height or stored_wh[1]
        fx, fy = self.fx, self.fy or self.fx
        ppx = (width - 1) / 2 if self.ppx is None else self.ppx
        ppy = (height - 1) / 2 if self.ppy is None else self.ppy
        if not (self.width and self.height) and max(abs(ppx / width - 0.5), abs(ppy / height - 0.5)) > MAX_OFF_CENTRE:
            raise UsageError(
                f"camera.json puts the centre of the {width}x{height} pictures at {ppx:g}, {ppy:g}; "
                "add the width and height that it was measured at"
            )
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
        typed = json.loads(read_text(path, MAX_CAMERA_BYTES))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} cannot be read as JSON: {error}") from error
    if not isinstance(typed, dict):
        raise UsageError(f"{path} must hold one JSON object")
    values: dict[str, object] = {}
    for name, value in typed.items():
        if (key := KEYS.get(plain_heading(name))) and value is not None and values.setdefault(key, value) != value:
            raise UsageError(f"{path} gives {key} twice, with different values")
    unit = next((name for name in typed if "scale" in name.lower() or "unit" in name.lower()), None)
    if unit and "depth_scale" not in values and typed[unit] is not None:
        raise UsageError(f"{path} has {unit!r}; give the depth's unit as depth_scale, in metres (0.001 for mm)")
    # Other tools keep the lens in a matrix or a table, and passing over that would quietly cost every millimetre.
    nested = any(isinstance(value, list | dict) for value in typed.values())
    if "fx" not in values and (nested or values.keys() & {"fy", "ppx", "ppy"} or (typed and not values)):
        raise UsageError(f"{path} has no fx; it takes these keys, each with one number: {', '.join(OTHER_SPELLINGS)}")
    try:
        return CameraFile.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(f"{fault['loc'][0]} is {fault['input']!r}: {fault['msg']}" for fault in error.errors())
        raise UsageError(f"{path}: {faults}") from error
