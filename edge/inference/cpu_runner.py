"""Runs the generator on ONNX Runtime. Its padding, shrinking and pasting are the OpenCV twins of tiles.cu."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.inference import contract
from edge.inference.contract import Maps
from edge.inference.cpu_form import cpu_form
from edge.inference.model import INPUTS, MAP_CHANNELS, OUTPUTS, Model
from edge.inference.session import open_session
from edge.inference.tiles import Tile, canvas_hw, plan_tiles, steps

MID_BYTE = 128
BYTE_SCALE = 1 / MID_BYTE

Lap = Callable[[str], None]  # is told each stage's name as the stage ends


def no_lap(stage: str) -> None:
    """For when nobody is timing."""


def to_floats(pixels: NDArray[np.uint8], scale: float = BYTE_SCALE) -> NDArray[np.float32]:
    """[n, h, w, c] bytes as the [n, c, h, w] floats that the stored graphs take."""
    return (pixels.transpose(0, 3, 1, 2).astype(np.float32, order="C") - MID_BYTE) * np.float32(scale)


def to_bytes(values: NDArray[np.float32], scale: float = BYTE_SCALE) -> NDArray[np.uint8]:
    return (
        (np.rint(values / np.float32(scale)) + MID_BYTE).clip(0, 255).transpose(0, 2, 3, 1).astype(np.uint8, order="C")
    )


class Branch:
    """One graph. A quantised one runs in integer kernels.

    Pictures and maps are bytes at BYTE_SCALE. The context has a scale of its own, or stays in float in a float model.
    """

    def __init__(self, model: Model, name: str, threads: int | None, cache: Path | None = None) -> None:
        form = cpu_form(model, name, cache)
        self._inputs, self._output, self.scales = INPUTS[name], OUTPUTS[name], form.scales
        self._session = open_session(form.graph, threads)

    def __call__(self, *inputs: NDArray[Any]) -> NDArray[Any]:
        """On [h, w, c] arrays."""
        if self.scales:
            return self._run([np.ascontiguousarray(values[None]) for values in inputs])[0]
        floats = [to_floats(v[None]) if v.dtype == np.uint8 else v.transpose(2, 0, 1)[None] for v in inputs]
        output = self._run(floats)
        return to_bytes(output)[0] if self._output == "maps" else output[0].transpose(1, 2, 0)

    def as_stored(self, *inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """On [n, c, h, w] floats, as the stored graph and its engine take and give them."""
        if not self.scales:
            return self._run(inputs)
        output = self._run([to_bytes(v, self.scales[name]) for name, v in zip(self._inputs, inputs, strict=True)])
        return to_floats(output, self.scales[self._output])

    def _run(self, inputs: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))[0]


class CpuRunner:
    """Holds no state between calls, so several threads may use it at once."""

    def __init__(self, model: Model, threads: int | None = None, cache: Path | None = None) -> None:
        self.context, self.detail = (Branch(model, name, threads, cache) for name in ("context", "detail"))
        if self.context.scales.get("context") != self.detail.scales.get("context"):
            raise UsageError(f"The two graphs in {model.folder} come from different models. Copy both from one.")

    def infer(self, bgr: NDArray[np.uint8], lap: Lap = no_lap, tiles: Sequence[Tile] | None = None) -> Maps:
        height, width = bgr.shape[:2]
        small = shrink_canvas(bgr)
        lap("preprocess")
        context = self.context(small)
        cells = np.empty((*(side // contract.MAP_STRIDE for side in canvas_hw(height, width)), MAP_CHANNELS), np.uint8)
        for tile in tiles or plan_tiles(height, width, clip=True):
            paste_core(cells, self.detail(_canvas_part(bgr, *tile[:4]), _context_of(context, tile)), tile)
        maps = split_maps(cells, height, width)
        lap("inference")
        return maps


def _canvas_part(bgr: NDArray[np.uint8], x: int, y: int, columns: int, rows: int) -> NDArray[Any]:
    """The canvas is never stored: it repeats the picture's last row and column."""
    part = bgr[min(y, len(bgr) - 1) : y + rows, min(x, bgr.shape[1] - 1) : x + columns]
    below, right = rows - len(part), columns - part.shape[1]
    return cv2.copyMakeBorder(part, 0, below, 0, right, cv2.BORDER_REPLICATE) if below or right else part


def shrink_canvas(bgr: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The picture's canvas for the context: the picture itself, then the strips beside and below it."""
    step = contract.CONTEXT_SHRINK
    rows, columns = (side // step for side in canvas_hw(*bgr.shape[:2]))
    inner_rows, inner_columns = (side // step for side in bgr.shape[:2])
    small = np.empty((rows, columns, 3), np.uint8)
    for x, y, right, bottom in (
        (0, 0, inner_columns, inner_rows),
        (inner_columns, 0, columns, inner_rows),
        (0, inner_rows, columns, rows),
    ):
        if x < right and y < bottom:
            part = _canvas_part(bgr, step * x, step * y, step * (right - x), step * (bottom - y))
            cv2.resize(part, (right - x, bottom - y), small[y:bottom, x:right], interpolation=cv2.INTER_AREA)
    return small


def _context_of(context: NDArray[np.uint8], tile: Tile) -> NDArray[np.uint8]:
    x, y, width, height = (value // contract.CONTEXT_STRIDE for value in tile[:4])
    return context[y : y + height, x : x + width]


def paste_core(cells: NDArray[np.uint8], maps: NDArray[np.uint8], tile: Tile) -> None:
    x, y, _, _, left, top, right, bottom = (value // contract.MAP_STRIDE for value in tile)
    cells[top:bottom, left:right] = maps[top - y : bottom - y, left - x : right - x]


def split_maps(cells: NDArray[np.uint8], height: int, width: int) -> Maps:
    """Unfolds each cell's four depths, and parts them from the organs."""
    rows, columns = steps(height, contract.MAP_STRIDE), steps(width, contract.MAP_STRIDE)
    # As one record a cell, NumPy copies whole fields and not single bytes.
    fields = np.dtype([("upper", "u2"), ("lower", "u2"), ("organs", f"V{contract.ORGAN_CHANNELS}")])
    records = cells[:rows, :columns].view(fields)[..., 0]
    depth = np.stack([records["upper"], records["lower"]], axis=1).view(np.uint8).reshape(2 * rows, 2 * columns)
    depth = depth[: steps(height, contract.DEPTH_STRIDE), : steps(width, contract.DEPTH_STRIDE)]
    return Maps(np.ascontiguousarray(depth), records["organs"].copy().view(np.uint8).reshape(rows, columns, -1))
