"""Reads what a pass is scored against: a rendered drive's truth, or a grower's calliper sheet."""

import re
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from edge.errors import UsageError
from edge.measure.records import PassSummary
from edge.sources.sheet import Sheet, read_sheet

HEADINGS = {
    "position_m": ("position",),
    "plant": ("plant_number", "plant_no", "number", "no", "nr"),
    "greenhouse": (),
    "row": (),
    "side": (),
    "stem_diameter_mm": ("stem_diameter", "diameter", "diameter_mm", "stem_mm"),
    "flowering_height_mm": ("flowering_height",),
    "flowering_height_cm": (),
    "open_flowers": ("flowers",),
}
MEASURED = ("stem_diameter_mm", "flowering_height_mm", "flowering_height_cm", "open_flowers")
# Outside these, a value is in another unit than its heading says.
PLAUSIBLE = {"stem_diameter_mm": (2, 40), "flowering_height_mm": (0, 1000), "open_flowers": (0, 100)}
LEAST_USUAL_HEIGHT_MM = 35


class TruePlant(BaseModel):
    plant: int | None = None  # its number in the report, for a sheet without positions
    position_m: float | None = None
    distance_m: float | None = None
    stem_diameter_mm: float | None = None
    flowering_height_mm: float | None = None
    open_flowers: float | None = None


class Truth(BaseModel):
    plants: list[TruePlant] = Field(min_length=1)
    every_plant: bool = True  # a grower measures only some, so a record without a partner is not invented


def read_truth(path: Path, summary: PassSummary) -> Truth:
    """`path` is a drive's folder, its truth.json, or a sheet, of which only this pass's row and side are read."""
    path = path / "truth.json" if path.is_dir() else path
    if path.suffix.lower() != ".json":
        return _read_callipers(path, summary)
    try:
        return Truth.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise UsageError(f"{path} is not a drive's truth: {error}") from error


def _read_callipers(path: Path, summary: PassSummary) -> Truth:
    sheet = read_sheet(path, HEADINGS, required=[("position_m", "plant"), MEASURED])
    columns = {name: sheet.numbers(name) for name in ("position_m", *MEASURED)}
    if "flowering_height_cm" in sheet.columns:
        columns["flowering_height_mm"] = [cm and 10 * cm for cm in columns["flowering_height_cm"]]
    place = "position_m" if any(at is not None for at in columns["position_m"]) else "plant"
    if place == "plant":
        columns["plant"] = sheet.numbers("plant")
    plants = []
    for row in _rows_of_pass(sheet, summary):
        values, where = {name: column[row] for name, column in columns.items()}, f"{path}, line {sheet.lines[row]}"
        if values[place] is None:
            if any(values[name] is not None for name in MEASURED):
                raise UsageError(f"{where} has measurements but no {place}; fill that in, or remove the line")
            continue
        if (values.get("plant") or 0) % 1:
            raise UsageError(f"{where}: plant {values['plant']} is not a whole number")
        for name, (least, most) in PLAUSIBLE.items():
            if (value := values[name]) is not None and not least <= value <= most:
                raise UsageError(f"{where}: {name} is {value:g}; expected {least} to {most}. Is it in another unit?")
        plants.append(TruePlant.model_validate(values))
    if not plants:
        raise UsageError(f"{path} lists no plant of this pass (row {summary.row!r}, side {summary.side!r})")
    heights = [plant.flowering_height_mm for plant in plants if plant.flowering_height_mm]
    if heights and max(heights) < LEAST_USUAL_HEIGHT_MM and "flowering_height_cm" not in sheet.columns:
        raise UsageError(f"{path}: the flowering heights look like centimetres; if so, name them flowering_height_cm")
    return Truth(plants=plants, every_plant=False)


def _rows_of_pass(sheet: Sheet, summary: PassSummary) -> list[int]:
    def key(name: str) -> str:
        return re.sub(r"^0+|[.,]0+$", "", name.casefold().strip(" '"))

    rows = list(range(len(sheet.lines)))
    for name in ("greenhouse", "row", "side"):
        typed, cells = "", []
        for cell in sheet.columns.get(name, ()):
            typed = cell or typed  # people write a row's name once, above its plants
            cells.append(key(typed))
        if cells and getattr(summary, name):
            rows = [row for row in rows if cells[row] in ("", key(getattr(summary, name)))]
        elif cells and len({cells[row] for row in rows}) > 1:
            raise UsageError(f"{sheet.path} covers more than one {name}, and the pass names none; scan with --{name}")
    return rows
