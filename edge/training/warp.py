"""A turned, zoomed and perhaps mirrored crop of a sample, with labels that follow the picture."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.inference import contract
from edge.training import samples
from edge.training.samples import FRAME_WH, FULL, PLANE_STRIDE, UNKNOWN, Sample

TURN_RAD, STRETCH, OVERHANG_PX = 0.3, 0.1, 20


@dataclass(frozen=True)
class Window:
    linear: NDArray[np.float64]  # [2, 2], from a step in the crop to a step in the frame
    centre_xy: NDArray[np.float64]  # in the frame
    size_hw: tuple[int, int]

    @classmethod
    def drawn(cls, rng: np.random.Generator, zoom: float, size_hw: tuple[int, int], x: float | None) -> "Window":
        """About column `x` of the frame, or anywhere."""
        angle, stretch = rng.uniform(-1, 1) * rng.uniform(0, TURN_RAD), np.exp(rng.uniform(-STRETCH, STRETCH))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        room = np.abs(np.subtract(FRAME_WH, np.divide(size_hw[::-1], zoom))) / 2 + OVERHANG_PX
        centre = np.divide(FRAME_WH, 2) + rng.uniform(-room, room)
        centre[0] = centre[0] if x is None else x
        return cls(turn * [rng.choice([-1, 1]) * stretch, 1 / stretch] / zoom, centre, size_hw)

    def cut(self, picture: NDArray[np.uint8], interpolation: int, border: int) -> NDArray[np.uint8]:
        """Of a frame, or of one of its planes."""
        stride = FRAME_WH[0] // picture.shape[1]
        size_wh = self.size_hw[1] // stride, self.size_hw[0] // stride
        shift = self.centre_xy / stride - 0.5 - self.linear @ (np.subtract(size_wh, 1) / 2)
        flags = interpolation | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(picture, np.c_[self.linear, shift], size_wh, None, flags, border, (UNKNOWN,))
        return np.asarray(crop, np.uint8)


def warped(sample: Sample, window: Window) -> Sample:
    """Past the frame's edge the picture and its depth are mirrored; a plant that is upside down has no known organs."""
    borders = [cv2.BORDER_CONSTANT] * contract.ORGAN_CHANNELS + [cv2.BORDER_REFLECT]
    planes = np.stack(
        [window.cut(plane, cv2.INTER_NEAREST, border) for plane, border in zip(sample.planes, borders, strict=True)]
    )
    forward = np.linalg.inv(window.linear)
    widening = abs(np.linalg.det(forward)) / np.linalg.norm(forward[:, 1])  # of an upright stem
    widths, trusses = planes[contract.WIDTH], planes[contract.TRUSS_DX : contract.TRUSS_DY + 1].reshape(2, -1)
    known = widths != UNKNOWN
    widths[known] = samples.signed_bytes(widths[known] * (2 / FULL) - 1 + np.log(widening) / contract.WIDTH_LOG_SPAN)
    known = trusses[0] != UNKNOWN
    trusses[:, known] = samples.signed_bytes(forward @ (trusses[:, known] * (2 / FULL) - 1))
    return Sample(window.cut(sample.bgr, cv2.INTER_LINEAR, cv2.BORDER_REFLECT), planes)


def on_canvas(crop: Sample, rows: int) -> Sample:
    """As on a canvas, the picture ends `rows` early, and its last row is repeated."""
    last = len(crop.bgr) - rows - 1
    crop.bgr[last:] = crop.bgr[last]
    crop.planes[:, last // PLANE_STRIDE + 1 :] = UNKNOWN
    return crop
