"""Tile geometry: which part of the canvas each tile sees, and which part of the picture it answers for."""

from functools import lru_cache
from typing import NamedTuple

from edge.errors import TrusscanError
from edge.inference.contract import CANVAS_STEP_PX, CONTEXT_STRIDE, HALO_PX, TILE_PX

MAX_CANVAS_PX = 128_000_000  # the kernels count a canvas's bytes in 32 bits; only a very thin picture pads up to this


class Tile(NamedTuple):
    """In pixels of the canvas. tiles.cu reads these eight numbers in this order."""

    x: int
    y: int
    width: int
    height: int
    left: int  # the core: cores cover the picture once, and lie a halo from every edge but the canvas's own
    top: int
    right: int
    bottom: int


def steps(length: int, step: int) -> int:
    """How many steps cover the length."""
    return -(-length // step)


def canvas_hw(height: int, width: int) -> tuple[int, int]:
    rows, columns = (max(steps(side, CANVAS_STEP_PX) * CANVAS_STEP_PX, TILE_PX) for side in (height, width))
    if rows * columns > MAX_CANVAS_PX:
        limit = f"{MAX_CANVAS_PX // 10**6} megapixels"
        raise TrusscanError(f"at the generator's {width}x{height} px it pads to over {limit}; cut it into parts")
    return rows, columns


@lru_cache(maxsize=16)
def plan_tiles(height: int, width: int, clip: bool) -> tuple[Tile, ...]:
    """With `clip`, the last tiles end a halo past the picture; without, they move back to stay whole, for a batch."""
    canvas_height, canvas_width = canvas_hw(height, width)
    return tuple(
        Tile(x, y, tile_width, tile_height, left, top, right, bottom)
        for y, tile_height, top, bottom in _spans(height, canvas_height, clip)
        for x, tile_width, left, right in _spans(width, canvas_width, clip)
    )


def _spans(picture: int, canvas: int, clip: bool) -> list[tuple[int, int, int, int]]:
    """Along one axis: each tile's start and length, and its core's start and end."""
    wanted = steps(picture, CONTEXT_STRIDE) * CONTEXT_STRIDE
    spans, done = [], 0
    while done < wanted:
        start = max(done - HALO_PX, 0)
        end = min(start + TILE_PX, canvas, wanted + HALO_PX if clip else canvas)
        if not clip:
            start = end - TILE_PX
        core_end = min(end if end == canvas else end - HALO_PX, wanted)
        spans.append((start, end - start, done, core_end))
        done = core_end
    return spans
