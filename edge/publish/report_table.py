"""What a pass found, for the terminal."""

from collections.abc import Sequence

from rich import box
from rich.table import Column, Table
from rich.text import Text

from edge.measure.records import HeadRecord, PassSummary
from edge.tasks import HEADS, task_kind

HEADINGS = ("Plant", "Position\nm", "Stem\nmm", "Flowering\nmm", "Open\nflowers", "Confi-\ndence")


def plants_table(records: Sequence[HeadRecord]) -> Table:
    table = Table(*(Column(h, justify="right", no_wrap=True) for h in HEADINGS), "Note", box=box.SIMPLE_HEAD)
    for number, r in enumerate(records, 1):
        values = number, r.position_m, r.stem_diameter_mm, r.flowering_height_mm, r.open_flowers, r.confidence
        cells = ("" if v is None else f"{v:.{digits}f}" for v, digits in zip(values, (0, 2, 1, 0, 0, 2), strict=True))
        table.add_row(*cells, Text(r.note))
    return table


def totals(summary: PassSummary) -> str:
    """Such as "Plants: 6. Fruit: 41 (30 green, 11 ripe)."."""
    parts = [f"Plants: {summary.heads}."] if HEADS in summary.tasks else []
    for task, found in summary.findings.items():
        counts = ", ".join(f"{count} {word or 'not known'}" for word, count in sorted(found.counts.items()))
        parts.append(f"{task_kind(task).title}: {found.count}{counts and f' ({counts})'}.")
    return " ".join(parts)
