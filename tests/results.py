"""Small results of a pass, for tests of what carries them."""

import cv2
import numpy as np
from pycocotools import mask as coco

from edge.measure.records import HeadRecord, iso_week
from edge.scan.results import Plant


def decode_rle(rle):
    return coco.decode(dict(rle)) * np.uint8(255)


def plant(info, number, picture_px=32):
    place = {key: getattr(info, key) for key in ("greenhouse", "row", "side", "pass_id", "time")}
    record = HeadRecord(
        id=f"{info.pass_id}-{number:04}",
        iso_week=iso_week(info.time),
        position_m=0.4 * number,
        stem_diameter_mm=9 + number,
        scale_source="depth",
        confidence=0.9,
        note="the clock was not set, so the time is wrong" if info.time.year == 1970 else "",
        **place,
    )
    mask = np.zeros((48, 64), np.uint8)
    mask[10:40, 20:30] = 255
    noise = np.random.default_rng(number).integers(0, 255, (picture_px, picture_px, 3), np.uint8)
    return Plant(record, mask, cv2.imencode(".jpg", noise)[1].tobytes(), (10.0 * number, 20.0))
