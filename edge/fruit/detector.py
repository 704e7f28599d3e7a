"""From a picture to a box on each fruit."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.config import Config
from edge.errors import UsageError
from edge.fruit import contract
from edge.fruit.colour import redness
from edge.fruit.contract import SURE
from edge.fruit.model import KINDS_FILE, load_fruit_model
from edge.inference.small import SmallRunner

Floats = NDArray[np.float32]

FINE_SIDE_PX = 1536  # a picture whose shorter side is longer is shrunk to this
ONE_LOOK_PX, COARSE_SHRINK = 640, 3  # one that is larger than this can hold huge fruit, and gets a coarse look too
MAX_ZOOM = 1.3  # a smaller one is enlarged towards that size, by at most this: its fruit tends to be small too
LARGE_PX = 170, 220  # the coarse look's fruit is larger than the first, and the fine look's smaller than the second
SAME_FRUIT_IOU = 0.5
MIN_SIDE_PX = 2
ANY_FRUIT = 0.3  # a fainter box may be a hidden fruit among others, but by itself is a leaf

_VALUES = (np.arange(256, dtype=np.float32) - 128) / 128 * contract.GAIN  # what each byte of the maps stands for
_CHANCES = 1 / (1 + np.exp(-_VALUES))


@dataclass(frozen=True)
class Detections:
    """The fruit of one picture, surest first. A box ends at the picture's edge, and covers parts hidden by leaves."""

    boxes_xyxy: Floats
    confidences: Floats
    kinds: NDArray[np.intp]  # places in the detector's kinds
    redness: Floats

    def __len__(self) -> int:
        return len(self.confidences)


def offered_boxes(maps: NDArray[np.uint8], least: float) -> Floats:
    """Rows of x0, y0, x1, y1, confidence and kind, from each cell that is at least this sure."""
    at = np.flatnonzero(maps[..., contract.SCORE] >= int(np.searchsorted(_CHANCES, least)))
    cells = maps.reshape(-1, maps.shape[2])[at]
    sizes = contract.MID_SIZE_PX * np.exp(contract.SIZE_STEP * _VALUES[cells[:, contract.SIZE]])
    centres = (np.column_stack(np.divmod(at, maps.shape[1])[::-1]) + 0.5) * contract.STRIDE
    centres += contract.OFFSET_STEP * _VALUES[cells[:, contract.OFFSET]] * sizes
    chances, kinds = _CHANCES[cells[:, contract.SCORE]], cells[:, contract.KINDS :].argmax(axis=1)
    return np.column_stack([centres - sizes / 2, centres + sizes / 2, chances, kinds]).astype(np.float32)


def one_a_fruit(offered: Floats) -> Floats:
    """Keeps the surest of the boxes that overlap."""
    xywh = np.column_stack([offered[:, :2], offered[:, 2:4] - offered[:, :2]])
    return offered[np.asarray(cv2.dnn.NMSBoxes(xywh, offered[:, 4], 0, SAME_FRUIT_IOU), np.intp)]  # type: ignore[arg-type]


class Detector:
    """Any thread may call it."""

    def __init__(self, config: Config) -> None:
        self.model = load_fruit_model(config.fruit.model)
        self.runner = SmallRunner(config, "fruit", self.model.graph)
        self._least = config.fruit.min_confidence
        if self.runner(np.zeros((1, 1, 3), np.uint8)).shape[2] != contract.KINDS + len(self.model.kinds):
            self.close()
            raise UsageError(f"{self.model.graph.folder / KINDS_FILE} belongs to another model than the one beside it.")

    def detect(self, bgr: NDArray[np.uint8], least: float | None = None, coarse: bool = True) -> Detections:
        """`least` is a confidence, in place of the configured one. Without `coarse`, huge fruit may be missed."""
        least, surest, shorter_px = least or self._least, least or ANY_FRUIT, min(bgr.shape[:2])
        zoom = min(max(1, ONE_LOOK_PX / max(bgr.shape[:2])), MAX_ZOOM, FINE_SIDE_PX / shorter_px)
        fine = _scaled(bgr, zoom)
        offered = self._look(fine, least)
        if coarse:
            offered = self._with_large_fruit(offered, fine, least)
        found = one_a_fruit(offered if (offered[:, 4] >= surest).any() else offered[:0])
        boxes = found[:, :4] * np.tile(np.divide(bgr.shape[1::-1], fine.shape[1::-1], dtype=np.float32), 2)
        return Detections(boxes, found[:, 4], found[:, 5].astype(np.intp), redness(bgr, boxes))

    def _with_large_fruit(self, offered: Floats, bgr: NDArray[np.uint8], least: float) -> Floats:
        """Adds ever coarser looks while the picture is large, or shows what may be a piece of a huge fruit."""
        shorter_px = min(bgr.shape[:2])
        if shorter_px <= ONE_LOOK_PX and not (shorter_px > LARGE_PX[1] and (_sides(offered) > LARGE_PX[1]).any()):
            return offered
        small = _scaled(bgr, 1 / COARSE_SHRINK)
        large = self._with_large_fruit(self._look(small, least), small, least)
        large[:, :4] *= np.tile(np.divide(bgr.shape[1::-1], small.shape[1::-1]), 2)
        large, offered = large[_sides(large) > LARGE_PX[0]], offered[_sides(offered) < LARGE_PX[1]]
        whole = one_a_fruit(large[large[:, 4] >= SURE])[:, None]
        inside = (whole[..., :2] <= offered[:, :2] + contract.STRIDE) & (
            offered[:, 2:4] <= whole[..., 2:4] + contract.STRIDE
        )
        return np.vstack([offered[~inside.all(axis=2).any(axis=0) | (offered[:, 4] >= SURE)], large])

    def scored_boxes(self, bgr: NDArray[np.uint8]) -> tuple[Floats, Floats]:
        found = self.detect(bgr)
        return found.boxes_xyxy, found.confidences

    def _look(self, bgr: NDArray[np.uint8], least: float) -> Floats:
        maps = self.runner(bgr)
        offered, size_wh = offered_boxes(maps, least), bgr.shape[1::-1]
        offered[:, :4] = offered[:, :4].clip(0, size_wh * 2)
        return offered[(offered[:, 2:4] - offered[:, :2]).min(axis=1) >= MIN_SIDE_PX]

    def close(self) -> None:
        self.runner.close()


def _sides(offered: Floats) -> Floats:
    return (offered[:, 2:4] - offered[:, :2]).max(axis=1)


def _scaled(bgr: NDArray[np.uint8], scale: float) -> NDArray[np.uint8]:
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return bgr if scale == 1 else np.asarray(cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=method))
