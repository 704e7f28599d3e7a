"""On a 6400x720 panorama of real frames, neither tiles nor a crop may move a column of depth by 1 % of its range."""

import sys
from pathlib import Path

import numpy as np

from edge.inference.contract import DEPTH_STRIDE
from edge.inference.cpu_runner import CpuRunner
from edge.inference.model import load_model
from edge.inference.tiles import Tile, canvas_hw
from edge.sources.images import list_images, read_image

CROP_PX, LIMIT = 640, 0.01
INTERIOR_PX = 512  # one tile from the cut; nearer than that, the crop has taken away what the generator looks at

pictures = list_images(Path(sys.argv[1], "data/heads/color"))[::10]
panorama = np.hstack([read_image(picture) for picture in pictures])
runner, (rows, columns) = CpuRunner(load_model()), canvas_hw(*panorama.shape[:2])
tiled = runner.infer(panorama).depth.astype(int)
untiled = runner.infer(panorama, tiles=[Tile(0, 0, columns, rows, 0, 0, columns, rows)]).depth
cropped = runner.infer(panorama[:, CROP_PX:]).depth
by_tiles = np.abs(tiled - untiled).mean(axis=0) / np.ptp(tiled)
by_crop = np.abs(tiled[:, CROP_PX // DEPTH_STRIDE :] - cropped).mean(axis=0) / np.ptp(tiled)
interior = by_crop[INTERIOR_PX // DEPTH_STRIDE :]
reach_px = DEPTH_STRIDE * (np.flatnonzero(by_crop > LIMIT).max(initial=-1) + 1)
print(f"{panorama.shape[1]}x{panorama.shape[0]}: tiles move the worst column by {by_tiles.max():.2%} of the range.")
print(f"The crop moves the worst interior column by {interior.max():.2%}, and none by over 1 % beyond {reach_px} px.")
sys.exit(int(max(by_tiles.max(), interior.max()) > LIMIT))
