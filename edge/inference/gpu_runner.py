"""Runs the generator on TensorRT, from a frame on the GPU to maps on the GPU."""

import math
from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from edge.inference.contract import (
    CONTEXT_SHRINK,
    CONTEXT_STRIDE,
    DEPTH_STRIDE,
    MAP_STRIDE,
    ORGAN_CHANNELS,
    TILE_PX,
    Maps,
)
from edge.inference.cpu_runner import Lap
from edge.inference.device import Device
from edge.inference.engine import FLOAT_BYTES
from edge.inference.engine_build import Profile, Shape
from edge.inference.tiles import Tile, canvas_hw, plan_tiles, steps

USUAL_HW = 720, 1280  # the size that the engines are tuned for
MAX_BATCH = 12  # the tiles of a 1920x1080 frame; a panorama takes several calls
CAMERA_SIDE_PX = 2048  # one context engine takes every canvas up to this square; a larger picture gets its own
TILE_BYTES = len(Tile._fields) * np.dtype(np.int32).itemsize


class Network(Protocol):
    def enqueue(self, inputs: Mapping[str, tuple[int, Shape]]) -> tuple[int, Shape]:
        """Takes each input's address and shape, and gives the output's."""


def size_class(hw: tuple[int, int]) -> tuple[int, int]:
    """The largest canvas of the context engine that takes this picture. Powers of two keep the engines few."""
    if max(hw) <= CAMERA_SIDE_PX:
        return CAMERA_SIDE_PX, CAMERA_SIDE_PX
    rows, columns = (1 << (side - 1).bit_length() for side in canvas_hw(*hw))
    return rows, columns


def context_profile(largest_hw: tuple[int, int]) -> Profile:
    usual_hw = canvas_hw(*USUAL_HW) if largest_hw == size_class(USUAL_HW) else largest_hw
    smallest, usual, largest = (_image_shape(hw) for hw in ((TILE_PX, TILE_PX), usual_hw, largest_hw))
    return {"image": (smallest, usual, largest)}


def detail_profile(channels: int) -> Profile:
    batches = [_detail_shapes(count, channels) for count in (1, len(plan_tiles(*USUAL_HW, clip=False)), MAX_BATCH)]
    return {name: (batches[0][name], batches[1][name], batches[2][name]) for name in batches[0]}


def _image_shape(canvas: tuple[int, int]) -> Shape:
    return 1, 3, canvas[0] // CONTEXT_SHRINK, canvas[1] // CONTEXT_SHRINK


def _detail_shapes(count: int, channels: int) -> dict[str, Shape]:
    side = TILE_PX // CONTEXT_STRIDE
    return {"tile": (count, 3, TILE_PX, TILE_PX), "context": (count, channels, side, side)}


class GpuRunner:
    """Every method runs inside `Device.call`."""

    def __init__(self, device: Device, open_engine: Callable[[str, Profile], Network], channels: int) -> None:
        """`channels` are the context's."""
        self._device, self._open_engine = device, open_engine
        self._size_class = size_class(USUAL_HW)
        self._context = open_engine("context", context_profile(self._size_class))
        self._detail = open_engine("detail", detail_profile(channels))
        self._tiles_hw, self._tiles, self._organs = (0, 0), 0, 0

    def enqueue(self, bgr: int, hw: tuple[int, int], depth: int, lap: Lap) -> None:
        """Reads the frame at `bgr` and leaves its generated depth at `depth`."""
        device, wh, tiles = self._device, hw[::-1], plan_tiles(*hw, clip=False)
        if hw != self._tiles_hw:
            self._prepare(hw, tiles)
        _, _, rows, columns = shape = _image_shape(canvas_hw(*hw))
        image = device.reserve("image", 3 * rows * columns * FLOAT_BYTES)
        device.launch("shrink_canvas", rows * columns, bgr, *wh, image, columns, rows)
        lap("preprocess")
        context, (_, channels, rows, columns) = self._context.enqueue({"image": (image, shape)})
        lap("inference")
        for first in range(0, len(tiles), MAX_BATCH):
            count = min(MAX_BATCH, len(tiles) - first)
            batch = self._tiles + first * TILE_BYTES, count
            inputs = {
                name: (device.reserve(name, math.prod(shape) * FLOAT_BYTES), shape)
                for name, shape in _detail_shapes(count, channels).items()
            }
            sources, targets = (bgr, *wh, context, channels, columns, rows), (inputs["tile"][0], inputs["context"][0])
            device.launch("gather_tiles", count * TILE_PX**2, *sources, *batch, *targets)
            lap("preprocess")
            maps, _ = self._detail.enqueue(inputs)
            lap("inference")
            device.launch("scatter_maps", count * (TILE_PX // MAP_STRIDE) ** 2, maps, *batch, *wh, depth, self._organs)
            lap("scatter")

    def _prepare(self, hw: tuple[int, int], tiles: tuple[Tile, ...]) -> None:
        self._tiles_hw = 0, 0
        if size_class(hw) != self._size_class:
            self._context = self._open_engine("context", context_profile(size_class(hw)))
            self._size_class = size_class(hw)
        self._tiles = self._device.upload("tile table", np.array(tiles, np.int32))
        cells = steps(hw[0], MAP_STRIDE) * steps(hw[1], MAP_STRIDE)
        self._organs = self._device.reserve("organs", cells * ORGAN_CHANNELS)
        self._tiles_hw = hw

    def fetch(self, hw: tuple[int, int], depth: int) -> Maps:
        return Maps(
            self._device.download(depth, tuple(steps(side, DEPTH_STRIDE) for side in hw)),
            self._device.download(self._organs, (*(steps(side, MAP_STRIDE) for side in hw), ORGAN_CHANNELS)),
        )
