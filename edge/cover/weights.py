"""Fresh and dry weight, from a fit to plants that the grower weighed."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.cover.size import AREA, DIAMETER, HEIGHT, SIZES, VOLUME
from edge.errors import UsageError
from edge.measure.lens import Floats
from edge.sources.sheet import Sheet, read_sheet

Sizes = Mapping[str, float]

WEIGHTS = FRESH, DRY = "fresh_weight_g", "dry_weight_g"
# The headings of each quantity, with what turns each into the quantity's own unit. A size needs its unit.
UNITS: dict[str, dict[str, float]] = {
    HEIGHT: {HEIGHT: 1, "height_cm": 10, "height_m": 1e3},
    DIAMETER: {DIAMETER: 1, "diameter_cm": 10, "diameter_m": 1e3},
    AREA: {AREA: 1, "leaf_area_mm2": 0.01, "leaf_area_m2": 1e4},
    VOLUME: {VOLUME: 1, "volume_l": 1e3},
    FRESH: {FRESH: 1, "fresh_weight_kg": 1e3},
    DRY: {DRY: 1},
}
SPELLINGS = {
    "image": ("picture", "photo", "file", "filename", "name"),
    "plant": ("number",),
    AREA: ("area_cm2", "leaf_area_cm²", "area_cm²"),
    VOLUME: ("volume_cm³",),
    FRESH: ("fresh_weight", "fresh_g", "weight_g", "weight", "fw", "fw_g", "fresh_mass", "fresh_mass_g"),
    DRY: ("dry_weight", "dry_g", "dw", "dw_g", "dry_mass", "dry_mass_g"),
}
WITHOUT_UNIT = {name.rpartition("_")[0]: name for name in SIZES}
MIN_PLANTS = 8  # with fewer, the cross-validated error says little
RIDGE = 0.1  # sizes rise together, and a little of this keeps their exponents from running apart
MIN_EXPLAINED = 0.3  # of the weights' variance; a fit that explains less is hardly better than their mean
MAX_BEYOND = 1.5  # times the weighed plants' largest size, or smallest; the fit is not trusted farther


@dataclass(frozen=True)
class Fit:
    """A power law: the weight is a factor times each size to its exponent."""

    sizes: tuple[str, ...]
    terms: Floats  # the factor's logarithm, then the exponents
    log_range: Floats  # [2, sizes], of the weighed plants
    plants: int
    nmse: float  # each plant predicted by a fit to the others: summed squared errors over summed squared weights
    r2: float  # the share of the variance that those predictions explain

    @classmethod
    def of(cls, sizes: tuple[str, ...], rows: Floats, weights_g: Floats) -> "Fit":
        logs = np.log(rows)
        design = np.c_[np.ones(len(logs)), logs]
        solve = np.linalg.pinv(design.T @ design + np.diag([0, *(RIDGE * logs.var(axis=0))]))
        terms = solve @ design.T @ np.log(weights_g)
        leverage = np.minimum(((design @ solve) * design).sum(axis=1), 0.999)
        misses = ((design @ terms - np.log(weights_g)) / (1 - leverage)).clip(-20, 20)
        squared = float(np.mean((weights_g * np.expm1(misses)) ** 2))
        nmse, r2 = squared / np.mean(weights_g**2), 1 - squared / max(weights_g.var(), 1e-9)
        return cls(sizes, terms, np.array([logs.min(axis=0), logs.max(axis=0)]), len(logs), float(nmse), float(r2))

    def weigh(self, sizes: Sizes) -> tuple[float | None, str]:
        """Grams, or why there are none."""
        if self.r2 < MIN_EXPLAINED:
            return None, "size does not predict the weighed plants' weight"
        if not all(sizes.get(name) for name in self.sizes):
            return None, "no weight without " + ", ".join(name for name in self.sizes if not sizes.get(name))
        logs = np.log([sizes[name] for name in self.sizes])
        if np.abs(logs - logs.clip(*self.log_range)).max() > math.log(MAX_BEYOND):
            return None, "no weight, since no weighed plant is near its size"
        return round(math.exp(self.terms[0] + logs @ self.terms[1:]), 2), ""


@dataclass(frozen=True)
class Scales:
    """The fits, by weight; none without a sheet."""

    fits: Mapping[str, Fit]

    def weigh(self, sizes: Sizes, note: str) -> dict[str, float | str | None]:
        """Every size and weight, and the note with the reasons for those that are empty."""
        weighed = {name: fit.weigh(sizes) for name, fit in self.fits.items() if sizes}
        notes = dict.fromkeys(filter(None, (note, *(reason for _, reason in weighed.values()))))
        weights = {name: weighed.get(name, (None,))[0] for name in WEIGHTS}
        return {**{name: sizes.get(name) for name in SIZES}, **weights, "note": "; ".join(notes)}

    def summary(self) -> dict[str, dict[str, object]]:
        return {
            name: {"plants": fit.plants, "sizes": fit.sizes, "nmse": round(fit.nmse, 4), "r2": round(fit.r2, 3)}
            for name, fit in self.fits.items()
        }

    def sentences(self) -> list[str]:
        return [
            f"The fit of {name} to the {', '.join(fit.sizes)} of {fit.plants} weighed plants "
            f"has a cross-validated NMSE of {fit.nmse:.3f}"
            + ("." if fit.r2 >= MIN_EXPLAINED else ", and is not used: it is hardly better than their mean.")
            for name, fit in self.fits.items()
        ]


def _quantity(sheet: Sheet, name: str) -> Floats:
    """NaN where a cell is empty."""
    headings = [heading for heading in UNITS[name] if heading in sheet.columns] or [name]
    if len(headings) > 1:
        raise UsageError(f"{sheet.path} has both {' and '.join(headings)}; remove one")
    values = np.array(sheet.numbers(headings[0]), float)
    for line, value in zip(sheet.lines, values, strict=True):
        if value <= 0:
            raise UsageError(f"{sheet.path}, line {line}: {headings[0]} is {value:g}; leave empty what is not known")
    return values * UNITS[name][headings[0]]


def _pictured(sheet: Sheet, measure: Callable[[str], Sequence[Sizes]]) -> dict[str, Floats]:
    """The sizes of the plants that the rows name by picture and number."""
    rows = []
    for line, image, number in zip(sheet.lines, sheet.columns["image"], sheet.numbers("plant"), strict=True):
        plants = measure(image)
        if number is None and len(whole := [sizes for sizes in plants if sizes]) == 1:
            rows.append(whole[0])
        elif number in range(1, len(plants) + 1):
            rows.append(plants[int(number or 0) - 1])
        else:
            raise UsageError(
                f"{sheet.path}, line {line}: {image} shows {len(plants)} plants; "
                "give the weighed one's number on the overlay in a column `plant`"
            )
    return {name: np.array([row.get(name) or np.nan for row in rows]) for name in SIZES}


def read_scales(path: Path | None, measure: Callable[[str], Sequence[Sizes]]) -> Scales:
    """`measure` gives the sizes of a picture's plants, for a sheet that names pictures in place of sizes."""
    if path is None:
        return Scales({})
    headings = {heading: () for units in UNITS.values() for heading in (*units, *WITHOUT_UNIT)} | SPELLINGS
    size_headings = [heading for name in SIZES for heading in UNITS[name]]
    sheet = read_sheet(path, headings, [(*UNITS[FRESH], DRY), ("image", *size_headings, *WITHOUT_UNIT)])
    if bare := next((heading for heading in WITHOUT_UNIT if heading in sheet.columns), None):
        raise UsageError(f"{path}: give the column {bare} its unit, as in {' or '.join(UNITS[WITHOUT_UNIT[bare]])}")
    typed = sheet.columns.keys() & size_headings
    sizes = {name: _quantity(sheet, name) for name in SIZES} if typed else _pictured(sheet, measure)
    weights = {name: _quantity(sheet, name) for name in WEIGHTS}
    if len(swapped := np.flatnonzero(weights[DRY] >= weights[FRESH])):
        raise UsageError(f"{path}, line {sheet.lines[swapped[0]]}: the dry weight is not below the fresh weight")
    fits = {}
    for name, weights_g in weights.items():
        if not (weighed := np.isfinite(weights_g)).any():
            continue
        known = tuple(size for size in SIZES if np.isfinite(sizes[size][weighed]).mean() > 0.5)
        rows = np.reshape([sizes[size] for size in known], (len(known), len(weights_g))).T
        usable = weighed & np.isfinite(rows).all(axis=1) & bool(known)
        if usable.sum() < MIN_PLANTS:
            raise UsageError(f"{path} has {usable.sum()} plants with {name} and sizes; a fit needs {MIN_PLANTS}")
        fits[name] = Fit.of(known, rows[usable], weights_g[usable])
    if not fits:
        raise UsageError(f"{path} holds no weights; fill in {FRESH} or {DRY} for at least {MIN_PLANTS} plants")
    return Scales(fits)
