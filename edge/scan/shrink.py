"""A phone's 4K frames show stems wider than the generator knows, so a recorded pass is scanned at a camera's size."""

from dataclasses import replace

import cv2

from edge.inference.enlarge import shrunk_wh
from edge.scan.results import Step
from edge.sources.frame import Frame


def shrink_large(frame: Frame) -> Frame:
    """The very same frame, if it is small enough."""
    height, width = frame.bgr.shape[:2]
    if not (size_wh := shrunk_wh((height, width))):
        return frame
    bgr = cv2.resize(frame.bgr, size_wh, interpolation=cv2.INTER_AREA)
    depth = None if frame.depth is None else cv2.resize(frame.depth, size_wh, interpolation=cv2.INTER_NEAREST_EXACT)
    intrinsics = frame.intrinsics and frame.intrinsics.scaled(size_wh[0] / width, size_wh[1] / height)
    return replace(frame, bgr=bgr, depth=depth, intrinsics=intrinsics)  # type: ignore[arg-type]


def with_mask_for(frame: Frame, step: Step) -> Step:
    """The step as it is published: its frame's mask has the size of the recorded frame."""
    mask = step.segmentation.mask
    if mask.shape == frame.bgr.shape[:2]:
        return step
    whole = cv2.resize(mask, frame.bgr.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return replace(step, segmentation=replace(step.segmentation, mask=whole))  # type: ignore[arg-type]
