"""Draws docs/images/tiles.jpg: the paper's per-tile method beside ours, on one rendered panorama.

python docs/tools/draw_tiles.py PANORAMA PAPER.onnx
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from edge.bench import paper
from edge.imaging.cut import LEVELS, jet_colours
from edge.inference.contract import DEPTH_STRIDE, TILE_PX
from edge.inference.cpu_runner import CpuRunner
from edge.inference.model import load_model
from edge.inference.tiles import plan_tiles
from edge.sources.images import read_image

FIGURE = Path(__file__).parents[1] / "images/tiles.jpg"
FIGURE_WIDTH_PX, CAPTION_PX = 1536, 34


def tile_by_tile(generator: paper.Generator, bgr: np.ndarray) -> np.ndarray:
    height, width = bgr.shape[:2]
    canvas = cv2.copyMakeBorder(bgr, 0, -height % TILE_PX, 0, -width % TILE_PX, cv2.BORDER_REFLECT)
    for y in range(0, height, TILE_PX):
        for x in range(0, width, TILE_PX):
            tile = canvas[y : y + TILE_PX, x : x + TILE_PX]
            tile[:] = paper.coloured_depth(generator, tile)
    return canvas[:height, :width]


def step_at_borders(picture: np.ndarray, borders_x: list[int]) -> float:
    """The mean change between the two columns at a tile border, as a multiple of that between any two."""
    change = np.abs(np.diff(picture.astype(float), axis=1)).mean(axis=(0, 2))
    return change[np.array(borders_x) - 1].mean() / change.mean()


def captioned(picture: np.ndarray, caption: str) -> np.ndarray:
    size = FIGURE_WIDTH_PX, round(picture.shape[0] * FIGURE_WIDTH_PX / picture.shape[1])
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    panel = cv2.copyMakeBorder(small, CAPTION_PX, 0, 0, 0, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(panel, caption, (8, CAPTION_PX - 10), cv2.FONT_HERSHEY_SIMPLEX, 0.65, (0, 0, 0), 1, cv2.LINE_AA)


if __name__ == "__main__":
    bgr = read_image(Path(sys.argv[1]))
    theirs = tile_by_tile(paper.on_cpu(Path(sys.argv[2]).read_bytes()), bgr)
    depth = CpuRunner(load_model()).infer(bgr).depth
    ours = jet_colours(np.ones(LEVELS, np.int64))[depth, 0]
    our_borders = sorted({tile.left // DEPTH_STRIDE for tile in plan_tiles(*bgr.shape[:2], clip=True)} - {0})
    print(
        f"Step at the borders, the paper's: {step_at_borders(theirs, list(range(TILE_PX, bgr.shape[1], TILE_PX))):.1f}"
    )
    print(f"Step at the borders, ours: {step_at_borders(ours, our_borders):.1f}")
    panels = {
        "Rendered row": bgr,
        "The paper's generator, tile by tile": theirs,
        "trusscan, also in 512 px tiles": ours,
    }
    FIGURE.parent.mkdir(exist_ok=True)
    figure = np.vstack([captioned(picture, caption) for caption, picture in panels.items()])
    cv2.imwrite(str(FIGURE), figure, [cv2.IMWRITE_JPEG_QUALITY, 85])
