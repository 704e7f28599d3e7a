"""The last few frames, which stay on the GPU between segmenting and the mosaic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.imaging.canvas import Panels
from edge.inference.contract import DEPTH_STRIDE
from edge.inference.device import Device
from edge.inference.tiles import steps

RESIDENT_FRAMES = 3  # segmenting may run two frames ahead of the mosaic
WORD_BITS, WORD_BYTES = 32, 4


@dataclass(frozen=True)
class Slot:
    """One frame's addresses on the GPU."""

    index: int
    hw: tuple[int, int]
    bgr: int
    depth: int
    bits: int  # the mask, packed

    @property
    def depth_buffer(self) -> str:
        return f"frame{self.index}.depth"

    @property
    def words(self) -> int:
        """In a row of the packed mask."""
        return steps(self.hw[1], WORD_BITS)


class ResidentFrames:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._known: dict[int, tuple[NDArray[np.uint8], Slot]] = {}
        self._admitted = 0

    def admit(self, bgr: NDArray[np.uint8]) -> Slot:
        """Uploads a frame in the place of the oldest."""
        index = self._admitted % RESIDENT_FRAMES
        self._admitted += 1
        self._known.pop(index, None)
        return self._fill(index, bgr)

    def remember(self, slot: Slot, mask: NDArray[np.uint8]) -> None:
        self._known[slot.index] = mask, slot

    def find(self, frame: Panels) -> Slot:
        """The frame's place; one that has left the GPU goes up again, into a spare slot."""
        for mask, slot in self._known.values():
            if mask is frame.mask:
                return slot
        slot = self._fill(RESIDENT_FRAMES, frame.bgr)
        padded = np.pad(frame.mask, ((0, 0), (0, -slot.hw[1] % WORD_BITS)))
        self._device.upload(slot.depth_buffer, frame.depth)
        self._device.upload(f"frame{slot.index}.bits", np.packbits(padded, axis=1, bitorder="little"))
        return slot

    def _fill(self, index: int, bgr: NDArray[np.uint8]) -> Slot:
        height, width = bgr.shape[:2]
        return Slot(
            index,
            (height, width),
            self._device.upload(f"frame{index}.bgr", bgr),
            self._device.reserve(f"frame{index}.depth", steps(height, DEPTH_STRIDE) * steps(width, DEPTH_STRIDE)),
            self._device.reserve(f"frame{index}.bits", height * steps(width, WORD_BITS) * WORD_BYTES),
        )
