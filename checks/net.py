"""The net's figures on generated rind with known islands, and netted against smooth on the real close-ups."""

import csv
import sys
import time
from pathlib import Path

import numpy as np

from edge.config.scan import MountSettings
from edge.net.batch import examine
from edge.sources.frame import Frame
from edge.sources.images import read_image
from edge.training.simulator.rind import close_up, paint_melon

SEEDS = range(2000, 2036)  # none of them guided the method
TOLERANCE, MIN_TOLD_APART = 0.05, 0.9


def graded(bgr):
    return examine(MountSettings(), Frame("melon", bgr)).document


errors, failed = [], []
for seed in SEEDS:
    rng = np.random.default_rng(seed)
    width_px = int(rng.choice([240, 360, 520, 700]))
    across = None if seed % 6 == 0 else rng.uniform(12, min(32, width_px / 15))
    melon = paint_melon(rng, width_px, across, rng.uniform(0.6, 1))
    result = graded(close_up(rng, melon, rng.uniform(0, width_px / 500), rng.uniform(1, 4)))
    if result["grade"] != ("netted" if across else "smooth") or (across and not result["islands"]):
        failed.append(f"seed {seed} ({result['grade']}: {result['note']})")
    elif across:
        truth = melon.islands_px.mean(), melon.islands_px.std()
        errors.append(np.abs(np.divide((result["net_density_px"], result["net_uniformity_px"]), truth) - 1))
for name, column in zip(("Density", "Uniformity"), np.transpose(errors), strict=True):
    within = f"{(column <= TOLERANCE).sum()} of {len(column)} within {TOLERANCE:.0%}"
    print(f"{name} on generated rind: mean error {column.mean():.1%}, worst {column.max():.1%}, {within}")
    failed += [name] * bool(column.max() > TOLERANCE)

rind = Path(sys.argv[1], "data/melon/rind")
labels = list(csv.DictReader((rind / "labels.csv").read_text().splitlines()))
photos = [read_image(rind / "images" / Path(label["file"]).name) for label in labels]
started = time.process_time()
grades = [graded(photo)["grade"] for photo in photos]
each_ms = (time.process_time() - started) / len(photos) * 1000
wrong = [f"{label['file']} ({grade})" for label, grade in zip(labels, grades, strict=True) if grade != label["rind"]]
print(f"Real photos: {len(labels) - len(wrong)} of {len(labels)} right, {each_ms:.0f} ms of CPU each. Wrong:", *wrong)
failed += ["the real photos"] * (1 - len(wrong) / len(labels) < MIN_TOLD_APART)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
