"""What the detector's graph takes and gives; training and detection both build on this.

`image` [1, 3, H, W] -> `maps` [1, KINDS + kinds, H/8, W/8], run by edge.inference.small.
Each cell offers one box. Its channels are bytes b that stand for (b - 128) / 128 * GAIN.
"""

STRIDE = 8
GAIN = 8.0

SCORE = 0  # a logit of the box's overlap with a true one
OFFSET, SIZE = slice(1, 3), slice(3, 5)
KINDS = 5  # from here on, a logit for each kind

MID_SIZE_PX, SIZE_STEP = 56.0, 0.3  # width and height are MID_SIZE_PX * exp(SIZE_STEP * SIZE): 5 to 617 px
OFFSET_STEP = 0.1  # the box's centre lies OFFSET_STEP * OFFSET of its size from the cell's

SURE = 0.5  # from this confidence on, about nine boxes in ten are fruit
