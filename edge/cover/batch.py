"""`cover` as a job for a batch of pictures."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cv2

from edge.config import Config
from edge.cover.overlay import draw_overlay
from edge.cover.size import SIZES, Plant
from edge.cover.surveyor import Surveyor
from edge.cover.weights import WEIGHTS
from edge.picture_batch import Findings, PictureJob
from edge.publish.picture_files import MASK, OVERLAY, write_whole
from edge.publish.spreadsheet import csv_pieces
from edge.sources.frame import Frame


def cover_job(config: Config, surveyor: Surveyor) -> PictureJob:
    settings = config.cover.model_dump_json(exclude={"model", "weighed"})
    terms = [fit.terms.round(9).tolist() for fit in surveyor.scales.fits.values()]
    recipe = f"cover {surveyor.masker.name} {settings} {config.mount.fov_deg} {terms}"
    return PictureJob((MASK, OVERLAY), recipe, lambda: nullcontext(partial(examine, surveyor)), with_depth=True)


def _describe(number: int, plant: Plant, surveyor: Surveyor) -> dict[str, Any]:
    where = {"centre_xy": [round(float(v), 1) for v in plant.centre_xy], "box_xywh": cv2.boundingRect(plant.outline_xy)}
    return {"plant": number, **where, **surveyor.scales.weigh(plant.sizes, plant.note)}


def examine(surveyor: Surveyor, frame: Frame) -> Findings:
    mask, bed = surveyor(frame)
    cover, ground = cv2.countNonZero(mask) / mask.size, bed.ground
    document = {
        "model": surveyor.masker.name,
        "cover": None if bed.grey else round(cover, 5),
        "plants": [_describe(number, plant, surveyor) for number, plant in enumerate(bed.plants, 1)],
        "ground": ground
        and {
            "below_m": round(ground.below_m, 3),
            "tilt_deg": round(ground.tilt_deg, 1),
            "noise_mm": round(ground.noise_m * 1000, 1),
        },
        "weight_fits": surveyor.scales.summary(),
        "note": bed.note,
    }
    return Findings(document, {MASK: mask, OVERLAY: draw_overlay(frame.bgr, mask, bed.plants)})


def _table_files(out: Path) -> Iterator[Path]:
    yield out / "plants.csv"
    yield from (out / f"plants-{number}.csv" for number in count(2))


def write_plant_table(documents: Mapping[str, Mapping[str, Any]], out: Path, fitted: bool) -> Path:
    """Growers type their weights into this file, so another one is never replaced.

    Fitted weights have their own headings, so that they cannot be taken for weighed ones.
    """
    shown = (*SIZES, *(WEIGHTS if fitted else ()), "note")
    columns = ["image", "plant", *(f"fitted_{name}" if name in WEIGHTS else name for name in shown), *WEIGHTS]
    rows = (
        [name, plant["plant"], *(plant[column] for column in shown), *(None for _ in WEIGHTS)]
        for name, document in documents.items()
        for plant in document["plants"]
    )
    content = "".join(csv_pieces(rows, columns)).encode()
    path = next(file for file in _table_files(out) if not file.exists() or file.read_bytes() == content)
    write_whole({path: content})
    return path
