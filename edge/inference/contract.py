"""What a generator's two graphs take and give; training and the runners both build on this.

`context.onnx` sees the whole canvas at half size: `image` [1, 3, H/2, W/2] -> `context` [1, C, H/8, W/8].
`detail.onnx` sees native tiles: `tile` [N, 3, h, w] and `context` [N, C, h/8, w/8] -> `maps` [N, 11, h/4, w/4].
Every input and map is a byte b carried as the float (b - 128) / 128; colour is BGR.
The canvas is the picture with its last row and column repeated up to a multiple of CANVAS_STEP_PX, at least a tile.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

TILE_PX = 512
HALO_PX = 16  # the detail branch reaches no farther, so tiled and untiled results are equal
CANVAS_STEP_PX = 64  # the context branch's deepest stride must divide it
CONTEXT_SHRINK = 2  # its input is the rounded mean of each 2x2 block
CONTEXT_STRIDE = 8
MAP_STRIDE = 4
DEPTH_STRIDE = 2

# Channels 0 to 3 of `maps` are the depth of a cell's four quarters, in reading order. The organs follow.
DEPTH_CHANNELS = 4
STEM, TIP, FLOWER, CLEAR, WIDTH, TRUSS_DX, TRUSS_DY = range(7)
ORGAN_CHANNELS = 7

ROW_EDGE = 128  # generated depth below this byte is a plant of the nearest row
LOGIT_GAIN = 8.0  # STEM, TIP, FLOWER and CLEAR are logits divided by this
MID_WIDTH_PX, WIDTH_LOG_SPAN = 14.0, 1.5  # stem width = MID_WIDTH_PX * exp(WIDTH_LOG_SPAN * WIDTH)
TRUSS_REACH_PX = 192.0  # TRUSS_DX, TRUSS_DY times this lead from a flower to where its truss joins the stem
TRUSS_HOMING_PX = 44.0  # they lead there from the stem too, this close to the joint, and more exactly


@dataclass(frozen=True)
class Maps:
    """The generator's answer for one picture of h x w pixels."""

    depth: NDArray[np.uint8]  # [ceil(h/2), ceil(w/2)]; larger is farther
    organs: NDArray[np.uint8]  # [ceil(h/4), ceil(w/4), ORGAN_CHANNELS]
