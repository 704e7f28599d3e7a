"""From the results of a pass to messages."""

import base64
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.config.service import MqttSettings
from edge.measure.records import PassSummary
from edge.publish import messages as m
from edge.publish.rle import encode_rle
from edge.scan.results import Found, Plant, Step, Strip
from edge.sources.frame import Frame

PREVIEW_WIDTH_PX = 640
PREVIEW_EVERY_S = 0.2
STRIP_HEIGHT_PX = 360
JPEG_QUALITY = 72


def head_message(plant: Plant, source: m.SourceKind) -> m.HeadMessage:
    return m.HeadMessage(
        **dict(plant.record),
        source=source,
        mask=_mask(plant.mask),
        thumbnail=base64.b64encode(plant.picture_jpeg).decode(),
        mosaic_xy=plant.mosaic_xy,
    )


def finding_message(found: Found, source: m.SourceKind) -> m.FindingMessage:
    thumbnail = base64.b64encode(found.picture_jpeg).decode() if found.picture_jpeg else None
    return m.finding_type(found.task)(**dict(found.record), source=source, thumbnail=thumbnail)


def pass_message(summary: PassSummary, source: m.SourceKind) -> m.PassMessage:
    return m.PassMessage(**dict(summary), source=source)


class LiveMessages:
    """The messages of one pass that are not stored: masks, previews and strips.

    A pass without the generator has no `masks` to publish.
    """

    def __init__(self, settings: MqttSettings, pass_id: str, masks: bool = True) -> None:
        self._settings, self._pass_id, self._masks = settings, pass_id, masks
        self._previewed_s = -math.inf

    def of_frame(self, frame: Frame, step: Step, unix_s: float, steady_s: float) -> list[m.Message]:
        place = {"pass_id": self._pass_id, "frame": frame.name, "time": unix_s, "position_m": step.position_m}
        result: list[m.Message] = []
        if self._masks:
            result.append(m.MaskMessage.model_validate(place | {"mask": _mask(step.segmentation.mask)}))
        result += self.of_strips(step.strips)
        if self._settings.previews and steady_s - self._previewed_s >= PREVIEW_EVERY_S:
            self._previewed_s = steady_s
            shrink = math.ceil(frame.bgr.shape[1] / PREVIEW_WIDTH_PX)
            small = _shrunk(frame.bgr, shrink)
            mask = cv2.resize(step.segmentation.mask, small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
            tips = [(head.tip_xy / shrink).round(1).tolist() for head in step.segmentation.heads]
            pictures = {"jpeg": _jpeg(small), "mask": _mask(np.asarray(mask, np.uint8)), "tips_xy": tips}
            result.append(m.PreviewMessage.model_validate(place | pictures))
        return result

    def of_strips(self, strips: tuple[Strip, ...]) -> list[m.Message]:
        return [
            m.MosaicMessage(
                pass_id=self._pass_id,
                x_px=strip.x_px,
                width_px=strip.bgr.shape[1],
                height_px=strip.bgr.shape[0],
                left_m=strip.left_m,
                right_m=strip.right_m,
                jpeg=_jpeg(_shrunk(strip.bgr, max(1, round(strip.bgr.shape[0] / STRIP_HEIGHT_PX)))),
            )
            for strip in strips
            if self._settings.mosaic and strip.bgr.size
        ]


def _mask(mask: NDArray[np.uint8]) -> m.Mask:
    return m.Mask.model_validate(encode_rle(mask))


def _shrunk(bgr: NDArray[np.uint8], shrink: int) -> NDArray:
    """A whole factor takes OpenCV's fast path."""
    height, width = bgr.shape[:2]
    return cv2.resize(bgr, (max(1, width // shrink), max(1, height // shrink)), interpolation=cv2.INTER_AREA)


def _jpeg(bgr: NDArray) -> str:
    return base64.b64encode(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].data).decode()
