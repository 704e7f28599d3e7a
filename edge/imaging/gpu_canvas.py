"""The mosaic's canvas on the GPU: launches blend.cu."""

import itertools
import weakref

import numpy as np

from edge.imaging.canvas import Panels, Placement, check_fit
from edge.imaging.resident import ResidentFrames
from edge.inference.device import Device

PANEL_BYTES = (3, 1, 1)  # a pixel of each of the Panels
_numbers = itertools.count()


class GpuCanvas:
    def __init__(self, device: Device, frames: ResidentFrames, height: int, width: int) -> None:
        self._device, self._frames, self._hw = device, frames, (height, width)
        name, area = f"canvas{next(_numbers)}", height * width
        start = device.call(device.zeros, name, area * sum(PANEL_BYTES))
        self._ring = [start + area * sum(PANEL_BYTES[:panel]) for panel in range(len(PANEL_BYTES))]
        weakref.finalize(self, device.release, name).atexit = False

    def lay(self, frame: Panels, place: Placement) -> None:
        self._device.call(self.enqueue, frame, place)

    def read(self, x: int, columns: int) -> Panels:
        check_fit(columns, self._hw[1])
        return self._device.call(self._read, x, columns)

    def write(self, x: int, panels: Panels) -> None:
        check_fit(panels.mask.shape[1], self._hw[1])
        self._device.call(self._write, x, panels)

    def enqueue(self, frame: Panels, place: Placement) -> None:
        left, top, right, bottom = extent = place.extent(frame, self._hw)
        if left < right and top < bottom:
            slot = self._frames.find(frame)
            seam_x = self._device.upload("seam", place.seam_x.astype(np.int32, copy=False))
            source = slot.bgr, slot.depth, slot.bits, *slot.hw[::-1], *extent
            seam = seam_x, int(place.rightwards), place.feather_px, place.gain
            target = place.x % self._hw[1], place.y, *self._ring, self._hw[1]
            self._device.launch("lay_frame", (right - left) * (bottom - top), *source, *seam, *target)

    def _read(self, x: int, columns: int) -> Panels:
        panels = []
        for panel, shape in enumerate([(self._hw[0], columns, 3), (self._hw[0], columns), (self._hw[0], columns)]):
            stretch = self._device.reserve("stretch", self._hw[0] * columns * PANEL_BYTES[panel])
            self._move(panel, x, columns, stretch, into_ring=False)
            panels.append(self._device.download(stretch, shape))
        return Panels(*panels)

    def _write(self, x: int, panels: Panels) -> None:
        for panel, pixels in enumerate(panels):
            self._move(panel, x, pixels.shape[1], self._device.upload("stretch", pixels), into_ring=True)

    def _move(self, panel: int, x: int, columns: int, stretch: int, into_ring: bool) -> None:
        height, width = self._hw
        ring_bytes, start, row_bytes = (count * PANEL_BYTES[panel] for count in (width, x % width, columns))
        ring = self._ring[panel], ring_bytes, start
        self._device.launch("move_columns", row_bytes * height, *ring, stretch, row_bytes, height, int(into_ring))
