"""Scores a pass against the truth: which plants were found, and the bias and error of each measurement."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np
from pydantic import BaseModel, Field, ValidationError
from scipy.optimize import linear_sum_assignment

from edge.errors import UsageError
from edge.measure.records import HeadRecord, PassSummary
from edge.scan.truth import TruePlant, Truth, read_truth

MATCH_WITHIN_M = 0.15  # under half the usual spacing
# Each scored column's name, the unit of its errors, and that unit's size.
SCORED = {
    "position_m": ("Position", "mm", 1000),
    "distance_m": ("Distance", "mm", 1000),
    "stem_diameter_mm": ("Stem diameter", "mm", 1),
    "flowering_height_mm": ("Flowering height", "mm", 1),
    "open_flowers": ("Open flowers", "", 1),
}
PLOTTED = ("stem_diameter_mm", "flowering_height_mm", "open_flowers")

Pair = tuple[TruePlant, HeadRecord]


class SavedPass(BaseModel):
    """heads.json."""

    summary: PassSummary = Field(alias="pass")
    heads: list[HeadRecord]


class Errors(BaseModel):
    """Scanner minus truth, in `unit`."""

    unit: str
    count: int
    unmeasured: int = Field(description="Plants that were found and have a true value, but whose cell is empty")
    bias: float | None = None
    median: float | None = Field(None, description="Of the absolute errors, as are the next two")
    p95: float | None = None
    worst: float | None = None


class PassScore(BaseModel):
    plants: int
    found_once: int
    missed: int
    doubled: int
    invented: int | None = Field(description="None against a sheet, which lists only some plants")
    errors: dict[str, Errors]

    def rows(self) -> list[tuple[str, str]]:
        """For a table of two columns."""
        counts = f"{self.found_once} of {self.plants} found once, {self.missed} missed"
        extras = "" if self.invented is None else f", {self.doubled} doubled, {self.invented} invented"
        rows = [("Plants", counts + extras)]
        for column, e in self.errors.items():
            figures = f"bias {e.bias:+.2f}, median error {e.median:.2f}, 95 % within {e.p95:.2f}, " if e.count else ""
            worst = f"worst {e.worst:.2f} " if e.count else ""
            name = f"{SCORED[column][0]} ({e.unit})" if e.unit else SCORED[column][0]
            rows.append((name, f"{figures}{worst}({e.count} measured, {e.unmeasured} empty)"))
        return rows


def match(truth: Truth, records: Sequence[HeadRecord]) -> list[Pair]:
    """Pairs by position; or by the plant's number in the report, where the truth gives that instead."""
    if truth.plants[0].position_m is None:
        return [
            (true, records[true.plant - 1]) for true in truth.plants if true.plant and 0 < true.plant <= len(records)
        ]
    placed = [record for record in records if record.position_m is not None]
    if records and not placed:
        raise UsageError("This pass has no positions (it had no scale), so its plants cannot be matched by position")
    apart = _apart_m(truth.plants, placed)
    pairs = zip(*linear_sum_assignment(np.minimum(apart, MATCH_WITHIN_M)), strict=True)
    return [(truth.plants[true], placed[found]) for true, found in pairs if apart[true, found] < MATCH_WITHIN_M]


def _apart_m(plants: Sequence[TruePlant], records: Sequence[HeadRecord]) -> np.ndarray:
    true_m, found_m = (np.array([one.position_m for one in group], float) for group in (plants, records))
    return np.abs(true_m[:, None] - found_m)


def score(passes: Sequence[tuple[Truth, Sequence[HeadRecord]]]) -> PassScore:
    """The pooled score of one pass or several."""
    pairs: list[Pair] = []
    doubled = invented = 0
    for truth, records in passes:
        matched = match(truth, records)
        pairs += matched
        if truth.every_plant:
            paired = {record.id for _, record in matched}
            near = _apart_m(truth.plants, [r for r in records if r.id not in paired]) < MATCH_WITHIN_M
            doubled, invented = doubled + int(near.any(axis=1).sum()), invented + int((~near.any(axis=0)).sum())
    errors = {}
    for column, (_, unit, size) in SCORED.items():
        known = sum(getattr(true, column) is not None for true, _ in pairs)
        misses = size * np.array([found - true for true, found, _ in _values(pairs, column)])
        if known:
            errors[column] = Errors(unit=unit, count=len(misses), unmeasured=known - len(misses))
        if len(misses):
            figures = misses.mean(), *np.percentile(np.abs(misses), [50, 95, 100])
            update = dict(zip(("bias", "median", "p95", "worst"), np.round(figures, 3).tolist(), strict=True))
            errors[column] = errors[column].model_copy(update=update)
    plants = sum(len(truth.plants) for truth, _ in passes)
    return PassScore(
        plants=plants,
        found_once=len(pairs) - doubled,
        missed=plants - len(pairs),
        doubled=doubled,
        invented=invented if all(truth.every_plant for truth, _ in passes) else None,
        errors=errors,
    )


def _values(pairs: Sequence[Pair], column: str) -> list[tuple[float, float, float]]:
    """Truth, record and confidence, where both have the value."""
    values = ((getattr(true, column), getattr(record, column), record.confidence) for true, record in pairs)
    return [triple for triple in values if None not in triple]


def read_pass(scan_dir: Path) -> SavedPass:
    path = scan_dir / "heads.json" if scan_dir.is_dir() else scan_dir.with_name("heads.json")
    try:
        return SavedPass.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise UsageError(f"{scan_dir} is not a folder that `trusscan scan` wrote: {error}") from error


def score_pass(scan_dir: Path, truth: Path, plot: Path | None = None) -> PassScore:
    """Scores the output of `scan`. `plot` names an SVG file for each measurement against its truth."""
    saved = read_pass(scan_dir)
    true = read_truth(truth, saved.summary)
    result = score([(true, saved.heads)])
    if plot:
        pairs = match(true, saved.heads)
        charts = [(*SCORED[c][:2], values, result.errors[c]) for c in PLOTTED if (values := _values(pairs, c))]
        source = Path(__file__).with_name("score.svg.j2").read_text(encoding="utf-8")
        plot.parent.mkdir(parents=True, exist_ok=True)
        plot.write_text(jinja2.Template(source, autoescape=True).render(charts=charts), encoding="utf-8")
    return result
