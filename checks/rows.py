"""Scans the two real passes through a real Mosquitto: every frame is registered, and every mask decodes.

python checks/rows.py ../shared [--compare DIR]      DIR gets each mosaic above OpenCV's SCANS stitcher's
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco

from edge.sources.images import list_images, read_image

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.broker import Listener, Mosquitto, until


def check(folder: Path, scratch: Path) -> np.ndarray:
    pictures, out = list_images(folder), scratch / folder.name
    height, width = read_image(pictures[0]).shape[:2]
    with Mosquitto(scratch) as broker, Listener(broker.port) as heard:
        command = "-m", "edge", "scan", folder, "--out", out, "--broker", broker.url
        subprocess.run([sys.executable, *map(str, command)], check=True)
        until(lambda: heard["passes"])
        shapes = [coco.decode(message["mask"]).shape for message in heard["masks"]]
    summary, mosaic = json.loads((out / "heads.json").read_text())["pass"], read_image(out / "mosaic.jpg")
    print(
        f"{folder.name}: {summary['frames_registered']} of {len(pictures)} frames registered, "
        f"{len(shapes)} masks decoded, mosaic {mosaic.shape[1]}x{mosaic.shape[0]}"
    )
    assert shapes == [(height, width)] * len(pictures)
    assert summary["frames_registered"] == len(pictures)
    assert folder.name != "tomato-silal" or not summary["heads"], "this pass is filmed below the heads"
    assert mosaic.shape[1] > 2 * width and mosaic.max(axis=(0, 2)).min() > 20, "the mosaic is short or has a hole"
    return mosaic


def compare(folder: Path, mosaic: np.ndarray, out: Path) -> None:
    frames, stitcher = [read_image(path) for path in list_images(folder)], cv2.Stitcher.create(cv2.Stitcher_SCANS)
    try:
        status, theirs = stitcher.stitch(frames)
    except cv2.error:
        status, theirs = cv2.Stitcher_ERR_HOMOGRAPHY_EST_FAIL, None
    print(f"  SCANS: {len(stitcher.component()) if status == cv2.Stitcher_OK else 0} of {len(frames)} frames kept")
    both = [mosaic] if theirs is None else [mosaic, theirs]
    width = max(picture.shape[1] for picture in both)
    out.mkdir(parents=True, exist_ok=True)
    padded = [np.pad(picture, ((0, 16), (0, width - picture.shape[1]), (0, 0))) for picture in both]
    cv2.imwrite(str(out / f"{folder.name}.jpg"), np.vstack(padded))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--compare", type=Path)
    options = parser.parse_args()
    for name in ("tomato-silal", "strawberry-tarlab"):
        with tempfile.TemporaryDirectory() as scratch:
            mosaic = check(options.shared / "data/rows" / name, Path(scratch))
        if options.compare:
            compare(options.shared / "data/rows" / name, mosaic, options.compare)


if __name__ == "__main__":
    main()
