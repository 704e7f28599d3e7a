"""The twin on the real plants that it never saw, and the shipped model on pictures that show no head."""

import sys
from pathlib import Path

import numpy as np

from edge.config import load_config
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from edge.sources.images import list_images, read_image
from edge.sources.recording import open_recording
from edge.training.labelled import read_set, split
from edge.training.scores.methods import Generator
from edge.training.scores.table import score_set

TWIN, TWIN_FOLD = Path(__file__).parent / "twin", 1
AT_LEAST = {"iou": 0.69, "heads_found": 0.95, "flowers_found": 0.85, "flowers_real": 0.75}
AT_MOST = {"tip_error_px": 15, "width_error_px": 1.5}

data = Path(sys.argv[1], "data")
with Segmenter(load_config(None, {"model": TWIN})) as segmenter:
    scores = score_set(split(read_set(data / "heads"), TWIN_FOLD)[1], Generator(segmenter, TWIN), stress=True)
print("\n".join(f"{name}: {value}" for name, value in scores.rows()))
failed = [name for name, least in AT_LEAST.items() if not scores.figures[name] >= least]
failed += [name for name, most in AT_MOST.items() if not scores.figures[name] <= most]

plantless = [Frame(f"plain {level}", np.full((720, 1280, 3), level, np.uint8)) for level in (0, 120, 255)]
with open_recording(next((data / "rgbd/bag").glob("*.bag"))) as office:
    plantless += office
photos = list_images(data / "tomato-fruit/test")
with Segmenter(load_config()) as segmenter:
    failed += [frame.name for frame in plantless if segmenter.segment(frame).heads]
    invented = [path.name for path in photos if segmenter.segment(Frame(path.name, read_image(path))).heads]
print(f"Heads in {len(invented)} of {len(photos)} fruit-zone photos.")
failed += invented
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
