"""A training sample: one colour frame and its labels, as byte planes at half size."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.inference import contract
from edge.training.pictures import write_picture

FRAME_WH = (1280, 720)
PLANE_STRIDE = contract.DEPTH_STRIDE
PLANE_HW = (FRAME_WH[1] // PLANE_STRIDE, FRAME_WH[0] // PLANE_STRIDE)

DEPTH = contract.ORGAN_CHANNELS  # the organ planes come first, in the contract's order
PLANES = DEPTH + 1
HEATS = slice(contract.STEM, contract.CLEAR)
UNKNOWN, FULL = 255, 254  # FULL is 1; signed planes put -1 at byte 0

# Depth targets keep clear of 0, the edge of the nearest row.
NEAREST, NEAR_EDGE, FAR_EDGE, FARTHEST = -0.9, -0.35, 0.35, 0.9
STEM_SIGMA_PX, TIP_SIGMA_PX, FLOWER_SIGMA_PX = 4.0, 10.0, 5.0


@dataclass(frozen=True)
class Sample:
    bgr: NDArray[np.uint8]
    planes: NDArray[np.uint8]

    def save(self, stem: Path) -> None:
        write_picture(Path(f"{stem}.jpg"), self.bgr, jpeg_quality=88)
        write_picture(Path(f"{stem}.png"), self.planes.reshape(-1, PLANE_HW[1]))

    @classmethod
    def load(cls, stem: Path) -> "Sample":
        bgr, planes = (
            cv2.imdecode(np.fromfile(f"{stem}{end}", np.uint8), cv2.IMREAD_UNCHANGED) for end in (".jpg", ".png")
        )
        return cls(np.asarray(bgr, np.uint8), np.asarray(planes, np.uint8).reshape(PLANES, *PLANE_HW))


def fitted(picture: NDArray[Any], interpolation: int) -> NDArray[Any]:
    """Scaled to a training frame's height, then cut or mirrored to its width."""
    width, height = FRAME_WH
    tall = cv2.resize(picture, (round(picture.shape[1] * height / len(picture)), height), interpolation=interpolation)
    return cv2.copyMakeBorder(tall, 0, 0, 0, max(0, width - tall.shape[1]), cv2.BORDER_REFLECT)[:, :width]


def blank_planes() -> NDArray[np.uint8]:
    """No organ anywhere, and nothing else known."""
    planes = np.full((PLANES, *PLANE_HW), UNKNOWN, np.uint8)
    planes[HEATS] = 0
    return planes


def signed_bytes(values: ArrayLike) -> NDArray[np.uint8]:
    return np.asarray(np.rint((np.clip(values, -1, 1) + 1) * FULL / 2), np.uint8)


def width_bytes(width_px: ArrayLike) -> NDArray[np.uint8]:
    return signed_bytes(np.log(np.asarray(width_px) / contract.MID_WIDTH_PX) / contract.WIDTH_LOG_SPAN)


def depth_plane(near: NDArray[np.bool_], within: NDArray[np.floating]) -> NDArray[np.uint8]:
    """From a full-size mask of the near plants, and each pixel's depth from 0 to 1 within its own side."""
    within = np.clip(within, 0, 1)
    depth = np.where(near, NEAREST + (NEAR_EDGE - NEAREST) * within, FAR_EDGE + (FARTHEST - FAR_EDGE) * within)
    share, mean = (
        cv2.resize(plane.astype(np.float32), PLANE_HW[::-1], interpolation=cv2.INTER_AREA) for plane in (near, depth)
    )
    return signed_bytes(np.where((share > 0) & (share < 1), (0.5 - share) * FAR_EDGE, mean))


def around(xy: ArrayLike, reach_px: float) -> tuple[tuple[slice, slice], NDArray[np.float64], NDArray[np.float64]]:
    """The cells of a plane within a square about a pixel, and their offsets from it in pixels."""
    x, y = (np.asarray(xy) + 0.5) / PLANE_STRIDE - 0.5
    reach = reach_px / PLANE_STRIDE
    top, bottom = (min(max(int(edge) + 1, 0), PLANE_HW[0]) for edge in (y - reach - 1, y + reach))
    left, right = (min(max(int(edge) + 1, 0), PLANE_HW[1]) for edge in (x - reach - 1, x + reach))
    dx, dy = (np.arange(left, right) - x) * PLANE_STRIDE, (np.arange(top, bottom)[:, None] - y) * PLANE_STRIDE
    return (slice(top, bottom), slice(left, right)), dx, dy


def stamp(plane: NDArray[np.uint8], xy: ArrayLike, sigma_px: float) -> None:
    cells, dx, dy = around(xy, 3 * sigma_px)
    plane[cells] = np.maximum(plane[cells], FULL * np.exp(-(dx**2 + dy**2) / (2 * sigma_px**2)))


def along_line(
    line_xy: NDArray[np.floating],
) -> tuple[tuple[NDArray[np.intp], ...], NDArray[np.float64], NDArray[np.intp]]:
    """The cells of a plane near a densely sampled line, their distance from it, and their nearest point's index."""
    from scipy.spatial import KDTree

    band = np.zeros(PLANE_HW, np.uint8)
    cv2.polylines(band, [np.rint(line_xy / PLANE_STRIDE).clip(-9999, 9999).astype(np.int32)], False, (1,), 13)
    cells = np.nonzero(band)
    distance_px, nearest = KDTree(line_xy).query((np.stack(cells[::-1], axis=1) + 0.5) * PLANE_STRIDE - 0.5)
    return cells, distance_px, nearest


def stamp_stem(
    planes: NDArray[np.uint8],
    line_xy: NDArray[np.floating],
    width_px: NDArray[np.floating] | None = None,
    clear: NDArray[np.bool_] | None = None,
) -> None:
    """Marks a stem from its tip down; the line has a point about every pixel."""
    stamp(planes[contract.TIP], line_xy[0], TIP_SIGMA_PX)
    cells, distance_px, nearest = along_line(line_xy)
    heat = FULL * np.exp(-(distance_px**2) / (2 * STEM_SIGMA_PX**2))
    planes[contract.STEM][cells] = np.maximum(planes[contract.STEM][cells], heat)
    if width_px is not None and clear is not None:
        core = distance_px < 1.75 * STEM_SIGMA_PX
        planes[contract.CLEAR][cells] = np.where(core, FULL * clear[nearest], UNKNOWN)
        planes[contract.WIDTH][cells] = np.where(core & clear[nearest], width_bytes(width_px[nearest]), UNKNOWN)
