"""Made-up passes that fill a store as a season would, for the benchmark and the tests."""

import base64
import io
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

import numpy as np
from PIL import Image

from edge.dashboard import intake
from edge.dashboard.store import Store
from edge.measure.records import PassInfo, iso_week, stamp, summarise
from edge.publish.messages import HeadMessage, Message, MosaicMessage, PassMessage, finding_type

GREENHOUSE, ROBOT = "Block A", "robot-1"
FIRST_DAY = datetime(2026, 2, 2, 8, tzinfo=timezone.utc)
SPACING_M, PX_A_METRE, STRIP_PX, HEIGHT_PX = 0.4, 1500, 512, 720
UNMEASURED_SHARE = 0.03


def fill(store: Store, weeks: int, rows: int, plants: int, fruit: int = 0) -> None:
    """Both sides of each row in each week, through the subscriber's own intake. Only the last pass has pictures.

    That pass has `fruit` for each plant. The others have a hundredth of it, since views read only their sums.
    """
    random, tasks = np.random.default_rng(1), ("heads", "fruit") if fruit else ("heads",)
    for week in range(weeks):
        with store.writing() as db:
            for row in range(rows):
                for side in ("left", "right"):
                    time = FIRST_DAY + timedelta(weeks=week, minutes=10 * row + 5 * (side == "right"))
                    info = PassInfo(greenhouse=GREENHOUSE, row=str(row + 1), side=side, time=time, tasks=tasks)
                    last = (week, row, side) == (weeks - 1, rows - 1, "right")
                    heads = list(_heads(info, plants, week, row, random, _noise(360, 480) if last else None))
                    intake.add_heads(db, ROBOT, heads)
                    found = _fruit(info, plants * fruit // (1 if last else 100), plants * SPACING_M, week, random)
                    picture = {"thumbnail": _noise(96, 96) if last else None}
                    intake.add_findings(db, ROBOT, "fruit", (one.model_copy(update=picture) for one in found))
                    summary = summarise(info, heads, "completed", length_m=plants * SPACING_M)
                    intake.close_pass(db, ROBOT, PassMessage(**dict(summary)))
                    for strip in _strips(info.pass_id, plants) if last else ():
                        intake.add_strip(db, strip)


def _heads(
    info: PassInfo, plants: int, week: int, row: int, random: np.random.Generator, picture: str | None
) -> Iterator[HeadMessage]:
    positions_m = (np.arange(plants) + 1) * SPACING_M + random.normal(0, 0.03, plants)
    patches = np.sin(positions_m / 11 + row / 4) * np.cos(row / 5)
    diameters_mm = 10.2 + 1.3 * np.cos(week / 3) + 0.7 * patches + random.normal(0, 0.6, plants)
    heights_mm = 130 + 38 * np.sin(week / 2.6 + 1) + 24 * patches + random.normal(0, 14, plants)
    flowering = random.random(plants) > UNMEASURED_SHARE
    shared = info.model_dump(include={"greenhouse", "row", "side", "pass_id", "time"})
    shared |= {"iso_week": iso_week(info.time), "scale_source": "depth", "thumbnail": picture}
    shared |= {"distance_m": 0.6, "tip_height_m": 3.4, "leaf_area_cm2": 850, "confidence": 0.9}
    for n in range(plants):
        yield HeadMessage(
            **shared,
            id=f"{info.pass_id}-{n + 1:04}",
            position_m=round(positions_m[n], 3),
            stem_diameter_mm=round(diameters_mm[n], 2),
            flowering_height_mm=round(heights_mm[n]) if flowering[n] else None,
            open_flowers=2 * flowering[n],
            note="" if flowering[n] else "no open flower seen",
            mosaic_xy=(positions_m[n] * PX_A_METRE, HEIGHT_PX / 4),
        )


def _fruit(info: PassInfo, count: int, length_m: float, week: int, random: np.random.Generator) -> Iterator[Message]:
    for n, position_m in enumerate(np.sort(random.uniform(0, length_m, count))):
        ripeness = random.beta(0.6 + week / 20 + 0.3 * np.sin(position_m / 11), 1.2)
        measures = {
            "position_m": round(position_m, 3),
            "kind": "tomato",
            "ripeness": round(ripeness, 2),
            "stage": ("green", "turning", "ripe")[int(ripeness * 2.999)],
            "diameter_mm": round(random.normal(45 + 20 * ripeness, 5), 1),
            "confidence": 0.9,
        }
        yield finding_type("fruit").model_validate(stamp(info, f"fruit-{n + 1:04}", 0, []) | measures)


def _strips(pass_id: str, plants: int) -> Iterator[MosaicMessage]:
    shared = {"pass_id": pass_id, "width_px": STRIP_PX, "height_px": HEIGHT_PX, "jpeg": _noise(256, 360)}
    for x_px in range(0, round((plants + 1) * SPACING_M * PX_A_METRE), STRIP_PX):
        place = {"x_px": x_px, "left_m": x_px / PX_A_METRE, "right_m": (x_px + STRIP_PX) / PX_A_METRE}
        yield MosaicMessage.model_validate(shared | place)


def _noise(width: int, height: int) -> str:
    """About as many bytes as a real picture of that size."""
    jpeg = io.BytesIO()
    Image.effect_noise((width // 3, height // 3), 50).resize((width, height)).save(jpeg, "JPEG")
    return base64.b64encode(jpeg.getvalue()).decode()
