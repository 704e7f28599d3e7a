"""The shipped cover model on the test photos beside the paper's methods, and sizes on rendered and real lettuce."""

import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from edge.cli import app
from edge.config import load_config
from edge.cover.size import SIZES
from edge.cover.surveyor import Surveyor
from edge.sources.stills import find_stills
from edge.training.cover.baselines import paper_methods
from edge.training.cover.photos import jaccard, read_photos
from edge.training.simulator.bed import render_bed
from edge.training.simulator.drive import Drive

AIM, TOLERANCE = 0.8, 0.05
# The shipped model misses the aim, as docs/cover.md says. These only keep it from getting worse.
AT_LEAST = {"wheat": 0.70, "peanut": 0.74}
REAL_PLANTS, MAX_EXTRA = 16, 5  # a sensor and a label lie among them
BEDS = [(101, "raft", 0.3, 0), (102, "soil", 0.3, 15), (103, "pots", 0.3, 0)]  # seed, ground, spacing and tilt
PLANTS, MIN_WITHIN = 6, 0.9

data, failed = Path(sys.argv[1], "data"), []
photos = read_photos(data / "vegetation")
with closing(Surveyor(load_config(None, {"threads": 1}))) as surveyor:
    methods = paper_methods([photo for photo in photos if not photo.test]) | {"trusscan": surveyor.masker}
    for crop in ("wheat", "peanut"):
        tests = [photo for photo in photos if photo.test and photo.crop == crop]
        for name, method in methods.items():
            started = time.process_time()
            masks = [method(photo.bgr) for photo in tests]
            each_ms = (time.process_time() - started) / len(tests) * 1000
            score = np.mean([jaccard(mask, photo.plant) for mask, photo in zip(masks, tests, strict=True)])
            print(f"{crop}, {name}: mean Jaccard {score:.3f}, {each_ms:.2f} ms of CPU")
        print(f"{crop}: the aim of {AIM:.2f} is {'met' if score >= AIM else 'NOT MET'}")
        failed += [crop] * bool(score < AT_LEAST[crop])

    # Each picture shows 16 separate plants in four columns, away from the crowded boards at its sides.
    for still in find_stills([data / "rgbd/lettuce-d435"], with_depth=True):
        plants = [plant for plant in surveyor(still.read()[0])[1].plants if 165 < plant.centre_xy[0] < 485]
        heights = [plant.sizes["height_mm"] for plant in plants if "height_mm" in plant.sizes]
        print(f"{still.colour.name}: {len(plants)} listed for 16 plants, {len(heights)} with a height", sorted(heights))
        failed += [still.colour.name] * (not 0 <= len(plants) - REAL_PLANTS <= MAX_EXTRA)

errors = []
for seed, ground, spacing_m, tilt_deg in BEDS:
    with tempfile.TemporaryDirectory() as scratch:
        bed, out = Path(scratch, "bed"), Path(scratch, "out")
        render_bed(Drive(seed, PLANTS, 0.05, 0.95, (848, 480), 606), ground, spacing_m, tilt_deg, bed)
        Path(scratch, "pots.toml").write_text("cover.pot_height_mm = 120" * (ground == "pots"))
        app(f"scan {bed} --task cover --out {out} --config {scratch}/pots.toml".split(), standalone_mode=False)
        found = [one for one in json.loads((out / "cover.json").read_text())["records"] if one["subject"] == "plant"]
        truths = json.loads((bed / "truth.json").read_text())["plants"]
    failed += [f"{len(found)} plants on {ground}"] * (len(found) != PLANTS)
    places = np.array([(one["position_m"], one["across_m"] or 0) for one in found])
    places[:, 1] -= places[:, 1].mean()  # a tilted camera's path runs beside the bed
    for truth in truths:
        plant = found[np.hypot(*(places - (truth["position_m"], truth["across_m"])).T).argmin()]
        errors.append([abs((plant[size] or np.nan) / truth[size] - 1) for size in SIZES])
for size, column in zip(SIZES, np.transpose(errors), strict=True):
    within = f"{(column <= TOLERANCE).sum()} of {len(column)} within {TOLERANCE:.0%}"
    print(f"Rendered lettuce, {size}: mean error {np.nanmean(column):.1%}, worst {np.nanmax(column):.1%}, {within}")
    failed += [size] * bool(size in SIZES[:2] and (column <= TOLERANCE).mean() < MIN_WITHIN)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
