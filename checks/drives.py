"""Scores whole passes on rendered drives: plants found once, positions, diameters, flowering heights and drift.

python checks/drives.py ../shared              one short drive of each kind
python checks/drives.py ../shared --full       the figures in docs/measurements.md: 112 plants
... --keep DIR                                 keeps the rendered drives there, and uses them again
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from edge.config import Config, load_config
from edge.measure.records import PassInfo
from edge.scan.pipeline import RowScan
from edge.scan.score import match, score
from edge.scan.truth import Truth
from edge.segmenter import Segmenter
from edge.sources.recording import open_recording

# Kind, seed, plants, step and distance in metres. The model was not trained on these seeds.
FULL = [
    ("row", 601, 14, 0.06, 0.6),
    ("row", 602, 14, 0.07, 0.7),
    ("row", 603, 14, 0.07, 0.8),
    ("row", 604, 14, 0.08, 0.9),
    ("simulate", 701, 14, 0.04, 0.5),
    ("simulate", 702, 14, 0.05, 0.6),
    ("simulate", 703, 14, 0.05, 0.7),
    ("simulate", 704, 14, 0.06, 0.8),
]
# Only the second kind has flowering heights, and a median of a few of those is mostly chance.
SHORT = [("row", 11, 5, 0.07, 0.7), ("simulate", 21, 14, 0.06, 0.6)]
SLOW_STEP_M = 0.25  # 2 frames a second at 0.5 m/s
SLIP_SHARE, SLIP_FROM_M, SLIP_OVER_M = 0.08, 3.0, 3.0
# The most that each may be: position (the worst, in mm), diameter and flowering height (the median, in mm).
LIMITS = {"depth": (20, 0.5, 10), "colour": (30, 0.8, None)}


def render(shared: Path, folder: Path, kind: str, seed: int, plants: int, step_m: float, distance_m: float) -> Path:
    out = folder / f"{kind}_{seed}_{plants}"
    if not (out / "truth.json").exists():
        options = ["--seed", seed, "--plants", plants, "--step-m", step_m, "--distance-m", distance_m]
        command = ["-m", "edge", "simulate", out, *options]
        if kind == "row":
            command = [shared / "tools/render_row.py", out, seed, plants, step_m, distance_m]
        subprocess.run([sys.executable, *map(str, command)], check=True)
    return out


def routes(count: int, step_m: float) -> dict[str, list[int]]:
    """The order in which the rendered frames are played."""
    forward, third = list(range(count)), count // 3
    back = forward[2 * third : max(0, 2 * third - round(1.6 / step_m)) : -1]
    return {
        "steady": forward,
        "stop and reversal": forward[:third] + [third] * 30 + forward[third : 2 * third] + back + forward[back[-1] :],
        "leftwards": forward[::-1],
        "a third dropped": [n for n in forward if n == 0 or np.random.default_rng(n).random() > 1 / 3],
        "2 frames a second": forward[:: round(SLOW_STEP_M / step_m)],
    }


def slipped(position_m: float) -> float:
    return position_m + SLIP_SHARE * float(np.clip(position_m - SLIP_FROM_M, 0, SLIP_OVER_M))


def scan(config: Config, segmenter: Segmenter, seen: list, route: list[int], step_s: float, **changes) -> tuple:
    """The records, and the camera's last position."""
    row, plants = RowScan(config, segmenter, PassInfo()), []
    times_s = step_s * np.cumsum(np.maximum(np.abs(np.diff(route, prepend=route[0])), 1))
    for index, time_s in zip(route, times_s.tolist(), strict=True):
        step = row.feed(replace(seen[index][0], time_s=time_s, **changes), seen[index][1])
        plants += step.plants
    return [plant.record for plant in (*plants, *row.finish().plants)], step.position_m


def run_drives(drives: list[Path], config: Config) -> tuple[dict, list[float]]:
    """The passes by scale and route, and each drive's drift in per cent from depth without odometry."""
    passes, drifts = defaultdict(list), []
    with Segmenter(config) as segmenter:
        for drive in drives:
            truth = Truth.model_validate_json((drive / "truth.json").read_bytes())
            camera_m = json.loads((drive / "truth.json").read_text())["camera_position_m"]
            step_m = camera_m[-1] / len(camera_m)
            for scale in LIMITS:
                seen = [(frame, segmenter.segment(frame)) for frame in open_recording(drive, scale == "colour")]
                ways = routes(len(seen), step_m)
                for name, route in ways.items():
                    passes[scale, name].append((truth, scan(config, segmenter, seen, route, 2 * step_m)[0]))
                if scale == "depth":
                    slipping = [(replace(frame, odometry_m=slipped(frame.odometry_m)), found) for frame, found in seen]
                    records = scan(config, segmenter, slipping, ways["steady"], 2 * step_m)[0]
                    passes[scale, "wheel slip"].append((truth, records))
                    records, end_m = scan(config, segmenter, seen, ways["steady"], 2 * step_m, odometry_m=None)
                    passes["depth, no odometry", "steady"].append((truth, records))
                    drifts.append(100 * ((end_m or np.nan) / camera_m[-1] - 1))
    return passes, drifts


def report(passes: dict, drifts: list[float]) -> list[str]:
    """Prints the table, and returns the limits that were missed."""
    missed = []
    print(
        "| Scale | Route | Once | Invented | Position, median / worst | Diameter | Flowering height |\n"
        + "| --- " * 7
        + "|"
    )
    for (scale, route), group in passes.items():
        result = score(group)
        position, diameter, height = (
            result.errors.get(c) for c in ("position_m", "stem_diameter_mm", "flowering_height_mm")
        )
        cells = [
            f"{e.median:.{digits}f} (bias {e.bias:+.{digits}f}, {e.unmeasured} empty)" if e and e.count else "-"
            for e, digits in ((diameter, 2), (height, 1))
        ]
        places = f"{position.median:.0f} / {position.worst:.0f}" if position else "-"
        counts = f"{result.found_once} of {result.plants}", str(result.invented)
        print("|", " | ".join([scale, route, *counts, places, *cells]), "|")
        if route in ("steady", "stop and reversal") and scale in LIMITS:
            figures = position and position.worst, diameter and diameter.median, height and height.median
            figures = figures if "flowering_height_mm" in result.errors else (*figures[:2], 0)
            over = [
                limit
                for figure, limit in zip(figures, LIMITS[scale], strict=True)
                if limit and (figure is None or figure > limit)
            ]
            if over or result.invented or result.found_once < 0.99 * result.plants:
                missed.append(f"{scale}, {route}")
    print("\nDrift from depth alone, per cent:", ", ".join(f"{drift:+.2f}" for drift in drifts))
    missed += ["drift"] * (not all(abs(drift) < 1 for drift in drifts))

    pairs = [pair for key in passes if key[0] == "colour" for one in passes[key] for pair in match(*one)]
    sure, miss = np.array(
        [(r.confidence, abs(r.stem_diameter_mm - t.stem_diameter_mm)) for t, r in pairs if r.stem_diameter_mm]
    ).T
    print(f"Confidence against diameter error, colour on all routes: Spearman {spearmanr(sure, miss)[0]:.2f}")
    for name, part in zip(("lowest", "middle", "highest"), np.array_split(np.argsort(sure), 3), strict=True):
        outcome = f"within 0.5 mm {np.mean(miss[part] <= 0.5):.2f}, mean error {miss[part].mean():.2f} mm"
        print(f"  {name} third: confidence {sure[part].mean():.2f}, {outcome}")
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        drives = [
            render(options.shared, options.keep or Path(scratch), *drive) for drive in (FULL if options.full else SHORT)
        ]
        missed = report(*run_drives(drives, load_config()))
    sys.exit(f"Limits missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
