"""Masks as COCO compressed run lengths."""

from typing import TypedDict

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco


class Rle(TypedDict):
    size: list[int]  # [height, width]
    counts: str


def encode_rle(mask: NDArray[np.uint8]) -> Rle:
    """The mask has two values, of which 0 is the background."""
    # pycocotools wants columns first, and OpenCV turns a picture several times as fast as NumPy does.
    packed = coco.encode(cv2.transpose(mask).T)
    return {"size": list(mask.shape), "counts": packed["counts"].decode("ascii")}
