"""The shipped detector on the test splits, and on pictures without fruit.

python checks/fruit.py ../shared [--baseline] [--melon MODEL]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from _kmeans import KMeansFinder

from edge.config import load_config
from edge.fruit.coco import read_coco
from edge.fruit.detector import Detector
from edge.fruit.score import score
from edge.sources.recording import open_recording

LEAST_AP50 = 0.85
BASELINE_PICTURES = 200

parser = argparse.ArgumentParser()
parser.add_argument("shared", type=Path)
parser.add_argument("--baseline", action="store_true", help="score K-means in Lab too")
parser.add_argument("--melon", type=Path, help="score this taught model on the melons too")
args = parser.parse_args()
data, failed = args.shared / "data", []

shipped = Detector(load_config())
detectors = {"tomato-fruit": shipped, "apples": shipped}
if args.melon:
    detectors["melon/detection"] = Detector(load_config(None, {"fruit.model": args.melon}))
for name, detector in detectors.items():
    test = read_coco(data / name / "test")
    result = score(test, detector.scored_boxes)
    print(f"{name}: {result}")
    failed += [name] * (result.ap50 < LEAST_AP50)
    if args.baseline:
        train = read_coco(data / name / "train")
        print(f"  K-means in Lab: {score(test, KMeansFinder(train[:: -(-len(train) // BASELINE_PICTURES)]))}")

plain = [(0, 0, 0), (120, 120, 120), (255, 255, 255), (30, 40, 200), (40, 140, 60)]
failed += [f"plain {bgr}" for bgr in plain if len(shipped.detect(np.full((720, 1280, 3), bgr, np.uint8)))]
# Reported and not enforced: the model card lists them as limits.
for name, path in {"An office": next((data / "rgbd/bag").glob("*.bag")), "Leaves": data / "rows/tomato-silal"}.items():
    with open_recording(path) as recording:
        found = [shipped.detect(frame.bgr).confidences for frame in recording]
    boxes, sure = (np.mean([(one >= least).sum() for one in found]) for least in (0, 0.5))
    print(f"{name}: {boxes:.1f} boxes a frame, {sure:.1f} of them with a confidence of 0.5")
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
