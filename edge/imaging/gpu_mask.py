"""Launches mask.cu on a frame that is on the GPU."""

import numpy as np
from numpy.typing import NDArray

from edge.config.runtime import MaskSettings
from edge.imaging.cut import LEVELS, SENSOR_SAMPLE_PX, Counts, Cut, sweep_radii
from edge.imaging.resident import WORD_BYTES, Slot
from edge.inference.contract import DEPTH_STRIDE
from edge.inference.cpu_runner import Lap, no_lap
from edge.inference.device import BLOCK_THREADS, Device
from edge.inference.tiles import steps
from edge.kernels import RUNS_PER_WORD, SWEEP_ROWS, SWEEP_WORDS

INT_BYTES = 4
LEVELS_PER_THREAD = 16  # so that few blocks queue to add their histograms up


class GpuMask:
    """The steps for one frame. `sensor` is the address of its depth, or 0."""

    def __init__(self, device: Device, slot: Slot, sensor: int, lap: Lap = no_lap) -> None:
        self._device, self._slot, self._sensor, self._lap = device, slot, sensor, lap
        self._height, self._width = slot.hw

    def count_levels(self) -> Counts:
        size = steps(self._height, DEPTH_STRIDE) * steps(self._width, DEPTH_STRIDE)
        counts = self._device.zeros("counts", 2 * LEVELS * INT_BYTES)
        self._device.launch("count_levels", steps(size, LEVELS_PER_THREAD), self._slot.depth, size, counts)
        return self._device.download(counts, (LEVELS,), np.int32).astype(np.int64)

    def count_returns(self, level: int, bin_units: int) -> Counts:
        samples = steps(self._height, SENSOR_SAMPLE_PX) * steps(self._width, SENSOR_SAMPLE_PX)
        counts = self._device.zeros("counts", 2 * LEVELS * INT_BYTES)
        frame = self._slot.depth, self._sensor, self._width, self._height
        self._device.launch("count_returns", samples, *frame, SENSOR_SAMPLE_PX, level, bin_units, counts)
        return self._device.download(counts, (2, LEVELS), np.int32).astype(np.int64)

    def enqueue(self, cut: Cut, settings: MaskSettings) -> None:
        """Leaves the packed mask in the slot."""
        device, slot, wh = self._device, self._slot, (self._width, self._height)
        size = slot.words * self._height
        raw = device.reserve("raw bits", size * WORD_BYTES)
        forest = [device.reserve(name, size * RUNS_PER_WORD * INT_BYTES) for name in ("parents", "areas")]
        blocks = steps(slot.words, SWEEP_WORDS) * steps(self._height, SWEEP_ROWS)
        device.launch("cut_depth", size * WORD_BYTES, slot.depth, self._sensor, *wh, cut.level, cut.sensor_limit, raw)
        device.launch("sweep_squares", blocks * BLOCK_THREADS, raw, *wh, *sweep_radii(settings), slot.bits, *forest)
        if settings.speck_px > 1:
            device.launch("join_runs", size, slot.bits, slot.words, self._height, forest[0])
            device.launch("measure_islands", size, slot.bits, size, settings.speck_px, *forest)
            device.launch("drop_specks", size, slot.bits, size, settings.speck_px, *forest)

    def make(self, cut: Cut, settings: MaskSettings) -> NDArray[np.uint8]:
        self.enqueue(cut, settings)
        self._lap("morphology")
        packed = self._device.download(self._slot.bits, (self._height, self._slot.words * WORD_BYTES))
        mask = np.unpackbits(packed, axis=1, count=self._width, bitorder="little")
        return np.negative(mask, out=mask)  # 1 wraps round to 255
