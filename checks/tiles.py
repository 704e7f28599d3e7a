"""On 6400x720 panoramas of real frames, neither tiles nor a crop may move a column of depth by 1 % of its range."""

import sys
from pathlib import Path

import numpy as np

from edge.inference.contract import DEPTH_STRIDE
from edge.inference.cpu_runner import CpuRunner
from edge.inference.model import load_model
from edge.inference.tiles import Tile, canvas_hw
from edge.sources.images import list_images, read_image

PANORAMAS, CROP_PX, LIMIT = 5, 640, 0.01
INTERIOR_PX = 512  # one tile from the cut; nearer than that, the crop has taken away what the generator looks at
SHOWN_PX = 128, 256, 384, 512, 640, 768

pictures, runner = list_images(Path(sys.argv[1], "data/heads/color")), CpuRunner(load_model())
by_tiles, by_crop = [], []
for first in range(PANORAMAS):
    panorama = np.hstack([read_image(picture) for picture in pictures[first::10]])
    rows, columns = canvas_hw(*panorama.shape[:2])
    tiled = runner.infer(panorama).depth.astype(int)
    untiled = runner.infer(panorama, tiles=[Tile(0, 0, columns, rows, 0, 0, columns, rows)]).depth
    cropped = runner.infer(panorama[:, CROP_PX:]).depth
    by_tiles.append(np.abs(tiled - untiled).mean(axis=0) / np.ptp(tiled))
    by_crop.append(np.abs(tiled[:, CROP_PX // DEPTH_STRIDE :] - cropped).mean(axis=0) / np.ptp(tiled))

worst = {px: np.array(by_crop)[:, px // DEPTH_STRIDE :].max() for px in (*SHOWN_PX, INTERIOR_PX)}
print(f"Tiles move the worst column by {np.max(by_tiles):.2%} of the range.")
print("The crop moves it by", ", ".join(f"{share:.2%} from {px} px on" for px, share in worst.items()))
sys.exit(int(max(np.max(by_tiles), worst[INTERIOR_PX]) > LIMIT))
