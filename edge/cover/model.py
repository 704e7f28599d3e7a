"""Tells plant from background in a colour picture."""

import math
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.config import Config
from edge.inference.cpu_runner import MID_BYTE
from edge.inference.model import SHIPPED_MODEL, Model, model_name
from edge.inference.small import STEP_PX, SmallRunner, load_small

Bytes = NDArray[np.uint8]

SHIPPED_COVER, GRAPH_FILE = SHIPPED_MODEL / "cover", "cover.onnx"


def load_cover_model(folder: Path | None) -> Model:
    return load_small((folder or SHIPPED_COVER) / GRAPH_FILE)


class PlantMasker:
    """Any thread may call it."""

    def __init__(self, config: Config) -> None:
        model = load_cover_model(config.cover.model)
        self.name = model_name(model.folder, SHIPPED_COVER, model.digest)
        self._runner, self._max_side_px = SmallRunner(config, "cover", model), config.cover.max_side_px

    def __call__(self, bgr: Bytes) -> Bytes:
        """255 on plants, at the picture's size."""
        size_wh = bgr.shape[1::-1]
        if (zoom := 1 / math.ceil(min(size_wh) / self._max_side_px)) < 1:  # by a whole factor, which is far faster
            bgr = np.asarray(cv2.resize(bgr, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.uint8)
        height, width = bgr.shape[:2]
        padded = cv2.copyMakeBorder(bgr, 0, -height % STEP_PX, 0, -width % STEP_PX, cv2.BORDER_REFLECT)
        blocks = np.ascontiguousarray(self._runner(np.asarray(padded, np.uint8)))
        # Each cell holds 2x2 logits; as two 16-bit pairs, they are put in place with half the moves.
        logits: NDArray = blocks.view(np.uint16).transpose(0, 2, 1).copy().view(np.uint8).reshape(padded.shape[:2])
        logits = logits[:height, :width] if zoom >= 1 else cv2.resize(logits[:height, :width], size_wh)
        return np.asarray(cv2.threshold(logits, MID_BYTE - 1, 255, cv2.THRESH_BINARY)[1], np.uint8)

    def close(self) -> None:
        self._runner.close()
