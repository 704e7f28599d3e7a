"""Messages as a robot publishes them, as plain JSON values."""

import base64
import io
from datetime import datetime

from PIL import Image

from edge.measure.records import iso_week
from tests.doubles.tasks import MEASURES

MONDAY = "2026-05-04T09:00:00+02:00"  # of week 19


def jpeg(size=(24, 32)):
    file = io.BytesIO()
    Image.effect_noise(size, 80).save(file, "JPEG")
    return base64.b64encode(file.getvalue()).decode()


def place(pass_id="p1", row="12", side="left", greenhouse="A", time=MONDAY):
    return {"schema": 1, "pass_id": pass_id, "row": row, "side": side, "greenhouse": greenhouse, "time": time}


def head(number, where=None, **fields):
    where = where or place()
    known = {"id": f"{where['pass_id']}-{number:04}", "iso_week": iso_week(datetime.fromisoformat(where["time"]))}
    measured = {"position_m": 0.5 * number, "stem_diameter_mm": 10, "flowering_height_mm": 120, "confidence": 0.9}
    return where | known | measured | {"scale_source": "depth", "thumbnail": jpeg()} | fields


def ending(heads, where=None, **fields):
    return (where or place()) | {"ending": "completed", "heads": heads} | fields


def strip(x_px, **fields):
    size = {"x_px": x_px, "width_px": 512, "height_px": 720, "left_m": x_px / 1000, "right_m": (x_px + 512) / 1000}
    return {"pass_id": "p1", "jpeg": jpeg()} | size | fields


def finding(task, number, where=None, **fields):
    where = where or place()
    known = {"id": f"{where['pass_id']}-{task}-{number:04}", "position_m": 0.5 * number, "thumbnail": jpeg()}
    return where | known | MEASURES[task](number) | fields
