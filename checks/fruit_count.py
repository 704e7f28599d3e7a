"""Counts the fruit of rendered passes, against the fruit of the nearest row that is visible in them.

python checks/fruit_count.py ../shared             one short drive
python checks/fruit_count.py ../shared --full      the figures in docs/fruit.md
... --keep DIR                                     keeps the rendered drives there, and uses them again
"""

import argparse
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from edge.config import Config
from edge.fruit.task import FruitTask
from edge.measure.records import PassInfo
from edge.scan.pipeline import RowScan
from edge.segmenter import Segmenter
from edge.sources.recording import open_recording
from edge.training.simulator.drive import Drive, render_drive

# Seed, plants, step and distance in metres. No setting was tuned on these seeds.
FULL = [(801, 8, 0.05, 0.6), (802, 8, 0.06, 0.7), (803, 8, 0.07, 0.8)]
SHORT = [(31, 3, 0.08, 0.8)]
MAX_COUNT_ERROR = 0.05
SAME_FRUIT_M = (0.03, 0.075, 0.03)  # along the row, away from the camera, and upwards


def count(frames, config, segmenter, task):
    scan = RowScan(config, segmenter, PassInfo(tasks=("fruit",)), None, {"fruit": task})
    parts = [*(scan.feed(frame) for frame in frames), scan.finish()]
    return [found.record for part in parts for found in part.found]


def pairs(records, fruit):
    placed = [record for record in records if record.position_m is not None]
    ours = np.reshape([(r.position_m, r.distance_m, r.height_m) for r in placed], (-1, 1, 3))
    true = np.array([(f["position_m"], f["distance_m"], f["above_axis_m"]) for f in fruit])
    apart = np.linalg.norm((ours - true) / SAME_FRUIT_M, axis=2).clip(max=1)
    return [(placed[a], fruit[b]) for a, b in zip(*linear_sum_assignment(apart), strict=True) if apart[a, b] < 1]


def check(folder, drives):
    config, failed = Config(), False
    segmenter, task = Segmenter(config), FruitTask(config)
    for seed, plants, step_m, distance_m in drives:
        drive = folder / f"fruit_{seed}_{plants}"
        if not (drive / "truth.json").exists():
            render_drive(Drive(seed, plants, step_m, distance_m, (1280, 720), 915, fruit=True), drive)
        fruit = json.loads((drive / "truth.json").read_text())["fruit"]
        visible = sum(one["visible"] for one in fruit)
        with open_recording(drive) as recording:
            frames = list(recording)
        for name, fed in {"depth": frames, "colour": [replace(frame, depth=None) for frame in frames]}.items():
            records = count(fed, config, segmenter, task)
            matched, error = pairs(records, fruit), len(records) / visible - 1
            off_mm = [abs(record.diameter_mm - true["diameter_mm"]) for record, true in matched if record.diameter_mm]
            print(
                f"Seed {seed} at {distance_m} m, {name}: {len(records)} of {visible} ({error:+.1%}); "
                f"{sum(true['visible'] for _, true in matched)} found, {len(records) - len(matched)} extra; "
                f"diameter {np.median(off_mm):.1f} mm off"
            )
            failed |= abs(error) > MAX_COUNT_ERROR
    return failed


parser = argparse.ArgumentParser()
parser.add_argument("shared", type=Path)
parser.add_argument("--full", action="store_true")
parser.add_argument("--keep", type=Path)
args = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    sys.exit(int(check(args.keep or Path(scratch), FULL if args.full else SHORT)))
