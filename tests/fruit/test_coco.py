import json

import cv2
import numpy as np
import pytest

from edge.errors import UsageError
from edge.fruit.coco import read_coco
from edge.fruit.score import score


def write(folder, name="a.png", encoding="utf-8", image=None, box=None):
    (folder / "images").mkdir(exist_ok=True)
    cv2.imwrite(str(folder / "images/a.png"), np.zeros((40, 60, 3), np.uint8))
    boxes = [{"image_id": 7, "category_id": 1, "bbox": bbox} | (box or {}) for bbox in ([5, 6, 20, 10], [30, 20, 9, 9])]
    images = [{"id": 7, "file_name": name, "width": 60, "height": 40} | (image or {})]
    labels = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "plum"}]}
    (folder / "labels.json").write_text(json.dumps(labels), encoding)
    return folder / "labels.json"


@pytest.mark.parametrize("name", ["a.png", "images/a.png", "images\\a.png", "C:\\Users\\me\\a.png"])
def test_pictures_are_found_however_a_tool_names_them(tmp_path, name):
    (picture,) = read_coco(write(tmp_path, name, "utf-8-sig", box={"image_id": "7"}))
    assert (picture.path, picture.categories) == (tmp_path / "images/a.png", ("plum", "plum"))
    assert picture.boxes_xyxy.tolist() == [[5, 6, 25, 16], [30, 20, 39, 29]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "b.png"}, "names b.png"),
        ({"image": {"width": 40, "height": 60}}, "at 40x60, but it is 60x40"),
        ({"box": {"bbox": [0.1, 0.2, 0.3, 0.3]}}, "in pixels"),
        ({"box": {"bbox": [5, 5, -3, 4]}}, "negative size"),
        ({"box": {"bbox": [5, 5, 3]}}, "annotations.0.bbox"),
        ({"box": {"bbox": [500, 5, 30, 30]}}, "outside"),
        ({"box": {"category_id": 2}}, "does not list"),
        ({"encoding": "utf-16"}, "not UTF-8"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, change, cause):
    with pytest.raises(UsageError, match=cause):
        read_coco(write(tmp_path, **change))


def test_a_score_counts_right_wrong_and_missed_boxes(tmp_path):
    pictures = read_coco(write(tmp_path))
    result = score(pictures, lambda bgr: (np.array([[40.0, 0, 50, 10], [5, 6, 24, 16]]), np.array([0.9, 0.8])))
    assert (result.recall, result.precision, result.ap50) == pytest.approx((0.5, 0.5, 0.25), abs=0.005)
    assert score(pictures, lambda bgr: (np.empty((0, 4)), np.empty(0))).ap50 == 0
