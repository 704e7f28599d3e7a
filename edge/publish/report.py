"""Writes report.html: one file that opens anywhere, with nothing to fetch."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from edge.measure.records import HeadRecord, PassSummary
from edge.mosaic.preview import Preview
from edge.tasks import task_kind
from edge.tasks.labels import label

if TYPE_CHECKING:
    from edge.tasks.records import TaskRecord

# Each summarised column's name, unit and decimals.
COLUMNS = {
    "stem_diameter_mm": ("Stem diameter", "mm", 1),
    "flowering_height_mm": ("Flowering height", "mm", 0),
    "open_flowers": ("Open flowers", "", 0),
    "leaf_area_cm2": ("Leaf area", "cm²", 0),
    "tip_height_m": ("Tip height", "m", 2),
}
GAP_WORDS = {
    "missing": "Frames are missing",
    "blur": "Blurred",
    "glare": "Glare",
    "dark": "Too dark",
    "lost": "The frames could not be joined",
}
PANEL_NAMES = ("Colour", "Generated depth (darker is nearer)", "Mask of the nearest row")
MOST_CARDS = 120  # of one task; a row has thousands of fruit

Pictured = Sequence[tuple["TaskRecord", str]]


@dataclass(frozen=True)
class Entry:
    record: HeadRecord
    picture: str  # relative to the pass's folder
    mosaic_xy: tuple[int, int] | None  # in the preview


def write_report(
    out: Path,
    summary: PassSummary,
    entries: Sequence[Entry],
    found: Mapping[str, Pictured],
    preview: Preview | None,
    mosaics: Sequence[str],
) -> None:
    def inline(name: str) -> str:
        kind = "png" if name.endswith(".png") else "jpeg"
        return f"data:image/{kind};base64,{base64.b64encode((out / name).read_bytes()).decode()}"

    measured = [[gap.from_m, gap.to_m] for gap in summary.gaps if gap.from_m is not None and gap.to_m is not None]
    shaded = [sorted(preview.columns_at(ends)) for ends in measured] if preview and preview.has_ruler else []
    source = Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).stream(
        summary=summary,
        entries=entries,
        preview=preview,
        panels=list(zip(PANEL_NAMES, mosaics, strict=False)),
        sections=[_section(task, pictured) for task, pictured in found.items()],
        shaded=shaded,
        columns=COLUMNS,
        gap_words=GAP_WORDS,
        inline=inline,
    )
    page.dump(str(out / "report.html"), encoding="utf-8")


def _section(task: str, pictured: Pictured) -> dict[str, Any]:
    kind, step = task_kind(task), -(-len(pictured) // MOST_CARDS) or 1
    return {"kind": kind, "cards": pictured[::step], "columns": {name: label(name) for name in kind.summarised}}
