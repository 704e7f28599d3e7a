"""Labelled pictures, ready to train on."""

import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from edge.fruit.coco import Boxed
from edge.sources.images import read_image
from edge.training.fruit.crops import UNSURE, Example

LONGEST_PX = 1280  # a larger picture is shrunk to this, which lies between the detector's two looks at it


def split(pictures: Sequence[Boxed], held_out_share: float) -> tuple[list[Boxed], list[Boxed]]:
    """Those to train on and those to check on, with no scene on both sides."""
    scenes = sorted({picture.scene for picture in pictures}, key=lambda scene: zlib.crc32(scene.encode()))
    held = set(scenes[: int(held_out_share * len(scenes))])
    return [p for p in pictures if p.scene not in held], [p for p in pictures if p.scene in held]


def load_example(picture: Boxed, kinds: Sequence[int]) -> Example:
    """`kinds` has a number for each box."""
    bgr = read_image(picture.path)
    scale = min(1, LONGEST_PX / max(bgr.shape[:2]))
    if scale < 1:
        bgr = np.asarray(cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    boxes = (picture.boxes_xyxy * scale).clip(0, bgr.shape[1::-1] * 2)
    rows = np.c_[boxes, np.where(picture.unsure, UNSURE, kinds)].astype(np.float32)
    return Example(bgr, rows[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)])
