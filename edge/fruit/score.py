"""Scores boxes against a COCO file's, with pycocotools. Any kind of fruit counts as a fruit."""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from edge.fruit.coco import Boxed
from edge.sources.images import read_image

Find = Callable[[NDArray[np.uint8]], tuple[NDArray, NDArray]]  # a picture's boxes as x0, y0, x1, y1, and their scores
MOST_BOXES = 1000  # of a picture; COCO's 100 are fewer than a tree holds


@dataclass(frozen=True)
class Score:
    """A box is right when its IoU with a true one is at least 0.5."""

    ap50: float
    recall: float
    precision: float

    def __str__(self) -> str:
        return f"AP50 {self.ap50:.3f}, recall {self.recall:.3f}, precision {self.precision:.3f}"


def _indexed(pictures: int, rows: list[tuple[int, NDArray, dict[str, Any]]]) -> COCO:
    boxes = []
    for n, (picture, box, more) in enumerate(rows, 1):
        size = box[2:] - box[:2]
        boxes.append(
            {"id": n, "image_id": picture, "category_id": 1, "bbox": [*box[:2], *size], "area": size.prod(), **more}
        )
    coco = COCO()
    coco.dataset = {"images": [{"id": n} for n in range(pictures)], "categories": [{"id": 1}], "annotations": boxes}
    coco.createIndex()
    return coco


def score(pictures: Sequence[Boxed], find: Find) -> Score:
    true, found = [], []
    for n, picture in enumerate(pictures):
        true += [(n, b, {"iscrowd": int(crowd)}) for b, crowd in zip(picture.boxes_xyxy, picture.unsure, strict=True)]
        found += [(n, b, {"score": float(sure)}) for b, sure in zip(*find(read_image(picture.path)), strict=True)]
    with redirect_stdout(io.StringIO()):
        result = COCOeval(_indexed(len(pictures), true), _indexed(len(pictures), found), "bbox")
        result.params.iouThrs, result.params.maxDets = np.array([0.5]), [MOST_BOXES]
        result.params.areaRng = result.params.areaRng[:1]
        result.evaluate()
        result.accumulate()
    right = [hit > 0 for one in result.evalImgs if one for hit in one["dtMatches"][0][~one["dtIgnore"][0].astype(bool)]]
    return Score(float(result.eval["precision"].mean()), result.eval["recall"].item(), float(np.mean(right or [0])))
