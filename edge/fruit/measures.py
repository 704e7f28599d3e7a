"""From a fruit's track to its record."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

import numpy as np

from edge.config import Config
from edge.fruit.colour import ripeness
from edge.fruit.model import Kind
from edge.fruit.overlay import PORTRAIT_PX, portrait
from edge.fruit.size import diameter_per_m, tightened
from edge.fruit.tracker import Glimpse, Track
from edge.imaging.grey import is_grey
from edge.measure.lens import Lens
from edge.measure.records import ScaleSource
from edge.measure.stem_depth import MAX_MISTIMED_SHARE, MIN_BASELINE_M, NEAREST_SENSED_M, SOURCES_AGREE
from edge.measure.travel import Travel
from edge.tasks.fruit import FruitMeasures
from edge.tasks.interface import Finding
from edge.tasks.passing import thumbnail

BEST_GLIMPSES = 5  # size and colour are read where the detector is surest, which is where least is hidden


def _by_motion(glimpses: Sequence[Glimpse], mistimed_m: float) -> float | None:
    """The median distance of pairs of views with a wide stretch of odometry between them."""
    timed = [
        (g.pose.x_m, g.across, g.pose.epoch) for g in glimpses if g.pose.epoch is not None and g.pose.x_m is not None
    ]
    views = np.reshape(timed, (-1, 3))
    driven_m, moved, epochs = (views[:, None] - views).reshape(-1, 3).T
    longest_m = driven_m[epochs == 0].max(initial=0)
    wide = (epochs == 0) & (driven_m >= max(MIN_BASELINE_M, longest_m / 3)) & (moved != 0)
    if not wide.any() or mistimed_m > MAX_MISTIMED_SHARE * longest_m:
        return None
    return float(np.median(np.abs(driven_m[wide] / moved[wide])))


def _distance(
    track: Track, best: Sequence[Glimpse], lens: Lens, travel: Travel, config: Config
) -> tuple[float | None, ScaleSource, str]:
    """Level z of the fruit's centre and its source, or why there is none."""
    if travel.depth_agrees is False:
        return None, "none", "depth and odometry disagree"
    returns = [glimpse.sensed_m for glimpse in best if glimpse.sensed_m >= NEAREST_SENSED_M]
    sensed_m, moved_m = (
        median(returns) if returns and lens.known else None,
        _by_motion(track.glimpses, travel.mistimed_m),
    )
    if sensed_m and (moved_m is None or abs(sensed_m / moved_m - 1) < SOURCES_AGREE / 2):  # else it saw a leaf
        return sensed_m, "depth", ""
    if moved_m:
        return moved_m, "motion", ""
    if config.mount.distance_m and lens.known:
        return config.mount.distance_m, "configured", ""
    return None, "none", "no usable depth or odometry, and no mount.distance_m with a known lens"


def _diameter_per_m(seen: Glimpse, lens: Lens) -> float:
    """For each metre of level z."""
    corner = np.tile(seen.corner_xy, 2)
    box = tightened(seen.bgr, seen.box_xyxy - corner) + corner
    return diameter_per_m(box, lens) / float(lens.level((box[None, :2] + box[None, 2:]) / 2)[1][0])


def measure(track: Track, kinds: Sequence[Kind], lens: Lens, travel: Travel, config: Config) -> Finding:
    best = sorted(track.glimpses, key=lambda glimpse: (glimpse.cut, -glimpse.confidence))[:BEST_GLIMPSES]
    kind = kinds[Counter(glimpse.kind for glimpse in track.glimpses).most_common(1)[0][0]]
    share, stage = ripeness(kind, median(glimpse.redness for glimpse in best), is_grey(best[0].bgr))
    z_m, source, note = _distance(track, best, lens, travel, config)
    ahead = min(track.glimpses, key=lambda glimpse: abs(glimpse.across))  # there an error in z matters least
    sizes: dict[str, float] = {}
    if z_m:
        sizes = {"distance_m": round(z_m, 3), "height_m": round((config.mount.height_m or 0) - best[0].down * z_m, 3)}
        if whole := [_diameter_per_m(glimpse, lens) for glimpse in best if not glimpse.cut]:
            sizes["diameter_mm"] = round(1000 * z_m * median(whole), 1)
        else:
            note = "cut by the picture's edge"
        if (
            ahead.pose.x_m is not None
            and (position_m := travel.position_m(ahead.pose.x_m + ahead.across * z_m)) is not None
        ):
            sizes["position_m"] = round(position_m, 3)
        else:
            note = "the camera's place was not known"
    confidence = round(median(glimpse.confidence for glimpse in best), 2)
    words = {"kind": kind.name, "stage": stage, "scale_source": source, "note": note}
    measures = FruitMeasures.model_validate({"ripeness": share, "confidence": confidence, **words, **sizes})
    picture = portrait(best[0].bgr, best[0].box_xyxy - np.tile(best[0].corner_xy, 2))
    return Finding(measures, best[0].elapsed_s, thumbnail(picture, PORTRAIT_PX))
