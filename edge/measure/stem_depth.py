"""How far away each point of a stem is: by the sensor, by parallax against odometry, or as configured."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.config import Config
from edge.measure.lens import Floats, Lens
from edge.measure.records import ScaleSource
from edge.measure.sighting import Sighting

ROWS = np.arange(0, 0.6, 0.0125)  # second slopes below the tip at which the views are compared
FITTED_M = 0.33  # the top of the stem, where the measurements are
MIN_ROWS = 3
SOURCES_AGREE = 0.1
MAX_PARALLAX_VIEWS = 16
MIN_BASELINE_M = 0.06
MAX_MISTIMED_SHARE = 0.12  # of the baseline, and so of the distance and of every millimetre
WELL_TIMED_M = 0.02  # exact readings seem up to about half as far off, from the pictures' own error
IN_LINE_M, MIN_IN_LINE = 0.005, 4  # three mistimed readings may fall in line by chance
PLAUSIBLE_M = (0.12, 4.0)  # outside it, a unit is wrong
NEAREST_SENSED_M = 0.25  # a D435 has no return from nearer than this, so the depth unit is wrong
MAX_SENSED_ERROR = 0.06  # thrice a D435's noise; depth that scatters more misses the stem, as unaligned depth does
ROW_NOISE = 0.006  # of a row's depth; rows much farther from the curve are leaves in front, or the background
SENSOR_ERROR, CONFIGURED_ERROR, ODOMETRY_NOISE_M, ODOMETRY_ERROR = 0.01, 0.08, 0.003, 0.01


@dataclass(frozen=True)
class StemDepth:
    """Level z of the stem's axis, against its second slope."""

    source: ScaleSource
    rows: Floats
    z_m: Floats
    error: float  # relative

    def at(self, rows: Floats | float) -> Floats:
        return np.asarray(np.interp(rows, self.rows, self.z_m))

    @property
    def middle_m(self) -> float:
        return float(self.z_m[len(self.z_m) // 4])


def choose_depth(
    views: Sequence[Sighting], tip_row: float, lens: Lens, config: Config, depth_agrees: bool | None, mistimed_m: float
) -> tuple[StemDepth | None, str]:
    """The best source, or why there is none. `depth_agrees`: the sensor's and the odometry's metres match elsewhere."""
    sensed, moved = by_sensor(views, tip_row), by_parallax(views, tip_row, mistimed_m)
    if sensed and moved and abs(sensed.middle_m / moved.middle_m - 1) > SOURCES_AGREE + 2 * moved.error:
        # Where the odometry is known to be right, the sensor has missed this thin stem.
        return (moved, "") if depth_agrees else (None, "depth and odometry disagree")
    if depth_agrees is False and not (sensed and moved):  # one of the two has a wrong unit, and nothing says which
        return None, "depth and odometry disagree"
    if sensed or moved:
        return sensed or moved, ""
    if config.mount.distance_m and lens.known:
        return StemDepth("configured", np.zeros(1), np.array([config.mount.distance_m]), CONFIGURED_ERROR), ""
    if any(view.pose.epoch is not None for view in views):
        return None, "the stem's parallax against the odometry could not be measured"
    if any(view.surface_m is not None for view in views):
        return None, "the stem's depth is not plausible (check depth_scale, and alignment to colour), and no odometry"
    if lens.known:
        return None, "no usable depth or odometry, and mount.distance_m is not set"
    return None, "no odometry, and no focal length (camera.json or mount.fov_deg)"


def column_medians(table: Floats) -> Floats:
    """np.nanmedian along the first axis, many times quicker on small tables, and silent on empty columns."""
    ordered, counts, columns = np.sort(table, axis=0), np.isfinite(table).sum(axis=0), np.arange(table.shape[1])
    return (ordered[np.maximum(counts - 1, 0) // 2, columns] + ordered[counts // 2, columns]) / 2


def by_sensor(views: Sequence[Sighting], tip_row: float) -> StemDepth | None:
    """The sensor sees the stem's front, so a radius is added. Only a clear stem is surely not a leaf before it."""
    rows, sensed = tip_row + ROWS, [(view, view.surface_m) for view in views if view.surface_m is not None]
    if not sensed:
        return None
    for only_clear in (True, False):
        table = []
        for view, surface_m in sensed:
            radius = view.thickness / 2 if only_clear else np.nan_to_num(view.thickness / 2)
            table.append(view.at_rows(rows, surface_m * (1 + radius / np.hypot(1, view.stem[:, 0]))))
        if curve := _fit("depth", rows, np.array(table), SENSOR_ERROR):
            return curve if curve.middle_m >= NEAREST_SENSED_M and curve.error <= MAX_SENSED_ERROR else None
    return None


def by_parallax(views: Sequence[Sighting], tip_row: float, mistimed_m: float) -> StemDepth | None:
    """Each pair of views gives each row's depth: the odometry between them over the stem's change of slope."""
    views = [view for view in views if view.pose.epoch is not None and view.pose.x_m is not None]
    views = views[:: -(-len(views) // MAX_PARALLAX_VIEWS) or 1]
    if len(views) < 2:
        return None
    rows, (first, second) = tip_row + ROWS, np.triu_indices(len(views), 1)
    slopes = np.array([view.at_rows(rows, view.stem[:, 0]) for view in views])
    x_m, epochs = np.array([view.pose.x_m for view in views]), np.array([view.pose.epoch for view in views])
    baselines = np.where(epochs[first] == epochs[second], x_m[second] - x_m[first], 0)
    if mistimed_m > WELL_TIMED_M and (in_line := _in_line(slopes, x_m, epochs)) is not None:
        baselines, mistimed_m = baselines * (in_line[first] & in_line[second]), IN_LINE_M
    longest = np.abs(baselines).max()
    wide = np.abs(baselines) >= max(MIN_BASELINE_M, longest / 4)
    if not wide.any() or mistimed_m > MAX_MISTIMED_SHARE * longest:
        return None
    nearness = (slopes[first[wide]] - slopes[second[wide]]) / baselines[wide, None]
    table = 1 / np.where(nearness > 0, nearness, np.nan)
    noise_m = max(ODOMETRY_NOISE_M, mistimed_m / len(views))
    return _fit("motion", rows, table, float(np.hypot(ODOMETRY_ERROR, noise_m / longest)))


def _in_line(slopes: Floats, x_m: Floats, epochs: NDArray) -> NDArray[np.bool_] | None:
    """A stem's slope changes in step with true travel. Gives the views whose readings do so, if most do."""
    offsets = column_medians((slopes - slopes[np.isfinite(slopes).sum(axis=1).argmax()]).T)
    first, second = np.triu_indices(len(x_m), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        per_slope = ((x_m[second] - x_m[first]) / (offsets[second] - offsets[first]))[:, None]
        off_m = np.abs(x_m - x_m[first, None] - per_slope * (offsets - offsets[first, None]))
    fits = (off_m < IN_LINE_M) & (epochs == epochs[first, None])
    best = fits[fits.sum(axis=1).argmax()]
    return best if best.sum() >= max(MIN_IN_LINE, len(x_m) / 2) else None


def _fit(source: ScaleSource, rows: Floats, table: Floats, error: float) -> StemDepth | None:
    """A robust, gently bent curve through the rows' medians. It is fitted in 1/z, in which a leaning stem is a line."""
    z_m, support = column_medians(table), np.isfinite(table).sum(axis=0)
    known = support > 0
    if known.sum() < MIN_ROWS or not PLAUSIBLE_M[0] < (typical := np.median(z_m[known])) < PLAUSIBLE_M[1]:
        return None
    known &= (rows - rows[0] < FITTED_M / typical) | (np.cumsum(known) <= 3 * MIN_ROWS)
    down, nearness, support = rows[known] - rows[known].mean(), typical / z_m[known], support[known]
    first, second = np.triu_indices(len(down), 1)
    lean = np.median((nearness[second] - nearness[first]) / (down[second] - down[first]))
    fitted = np.median(nearness - lean * down) + lean * down
    terms = np.vander(down, 3)
    # A short piece of stem says little of its bend or lean, so both are drawn towards none.
    restraint = np.diag([ROW_NOISE / 0.5, ROW_NOISE / 0.3, 0]) ** 2
    for _ in range(3):
        weights = np.sqrt(support / support.max()) / (1 + ((nearness - fitted) / (2 * ROW_NOISE)) ** 2) ** 2
        curve = np.linalg.solve(terms.T * weights @ terms + restraint, terms.T * weights @ nearness)
        fitted = terms @ curve
    everywhere = rows - rows[known].mean()
    inside = everywhere.clip(down[0], down[-1])  # beyond what was seen, the stem goes straight on
    smooth = np.polyval(curve, inside) + curve[1] * (everywhere - inside)
    scatter = float(np.nanmedian(np.abs(typical / table[:, known] - fitted)))
    return StemDepth(source, rows, typical / smooth.clip(0.6, 1.6), float(np.hypot(error, scatter)))
