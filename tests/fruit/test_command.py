"""`trusscan fruit` with the shipped detector."""

import json
import shutil
from contextlib import closing

import cv2
import numpy as np
import pytest

from edge.config import Config, load_config
from edge.fruit.colour import redness, ripeness
from edge.fruit.detector import Detector
from edge.fruit.model import SHIPPED_DETECTOR, load_fruit_model


def fruit_in(out, name="000001"):
    return json.loads((out / f"{name}.json").read_text())["fruit"]


def clear_fruit(drive):
    """The centre in the second frame, and the truth, of each fruit that shows nearly whole there."""
    truth = json.loads((drive / "truth.json").read_text())
    depth = cv2.imread(str(drive / "truth_depth/000001.png"), cv2.IMREAD_UNCHANGED)
    for true in truth["fruit"]:
        place = np.array([true["position_m"] - truth["camera_position_m"][1], -true["above_axis_m"]])
        x, y = (place / true["distance_m"] * 606 + (424, 240)).astype(int)
        if true["best_share"] > 0.85 and 40 < y < 440 and abs(depth[y, x] / 1000 - true["distance_m"]) < 0.04:
            yield np.array([x, y]), true


def test_fruit_is_found_and_sized_by_the_depth_beside_it(trusscan, fruit_drive, tmp_path):
    assert trusscan("fruit", fruit_drive, "--out", tmp_path).status == 0
    found, clear = fruit_in(tmp_path), list(clear_fruit(fruit_drive))
    centres = np.array([np.add(one["box_xywh"][:2], np.divide(one["box_xywh"][2:], 2)) for one in found])
    assert len(clear) >= 3
    for xy, true in clear:
        apart = np.linalg.norm(centres - xy, axis=1)
        one = found[apart.argmin()]
        assert apart.min() < 6
        assert (one["kind"], one["scale_source"]) == ("tomato", "depth")
        assert one["diameter_mm"] == pytest.approx(true["diameter_mm"], rel=0.12)
    assert cv2.imread(str(tmp_path / "000001.overlay.jpg")).shape == (480, 848, 3)


def test_a_diameter_needs_a_distance_and_a_lens(trusscan, fruit_drive, tmp_path, monkeypatch):
    picture = shutil.copy(fruit_drive / "color/000001.jpg", tmp_path)

    def surest(name, **settings):
        for key, value in settings.items():
            monkeypatch.setenv(f"TRUSSCAN_MOUNT_{key}", value)
        assert trusscan("fruit", picture, "--out", tmp_path / name).status == 0
        return next(one for one in fruit_in(tmp_path / name) if 20 < one["box_xywh"][1] < 380)

    for one, missing in ((surest("bare"), "distance_m"), (surest("no lens", DISTANCE_M="0.6"), "fov_deg")):
        assert (one["diameter_mm"], one["scale_source"], missing in one["note"]) == (None, "none", True)
    near, far = surest("near", FOV_DEG="70"), surest("far", DISTANCE_M="1.2")
    assert near["scale_source"] == "configured"
    assert far["diameter_mm"] == pytest.approx(2 * near["diameter_mm"], abs=0.2)


def test_plain_pictures_of_any_size_hold_no_fruit(trusscan, tmp_path):
    for name, (shape, level) in {"dot": ((1, 1), 90), "black": ((480, 640), 0), "strip": ((3, 4000), 255)}.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.full(shape, level, np.uint8))
    assert "Fruit found: 0." in trusscan("fruit", tmp_path, "--out", tmp_path / "out").out


def test_a_grey_picture_gives_no_ripeness(trusscan, fruit_drive, tmp_path):
    cv2.imwrite(str(tmp_path / "grey.png"), cv2.imread(str(fruit_drive / "color/000001.jpg"), cv2.IMREAD_GRAYSCALE))
    out = trusscan("fruit", tmp_path / "grey.png", "--out", tmp_path / "out").out
    found = fruit_in(tmp_path / "out", "grey")
    assert {(one["ripeness"], one["stage"]) for one in found} == {(None, None)}
    assert f"Fruit found: {sum(one['confidence'] >= 0.5 for one in found)}." in out


@pytest.mark.parametrize("zoom", [3, 4, 12])
def test_a_close_up_gives_the_same_fruit(fruit_drive, zoom):
    (x, y), true = max(clear_fruit(fruit_drive), key=lambda clear: -abs(clear[0][1] - 240))
    close = cv2.getRectSubPix(cv2.imread(str(fruit_drive / "color/000001.jpg")), (200, 160), (int(x), int(y)))
    boxes = Detector(Config()).detect(cv2.resize(close, None, fx=zoom, fy=zoom)).boxes_xyxy / zoom
    reach = 1.1 * true["diameter_mm"] / 2000 * 606 / true["distance_m"]
    assert np.abs(boxes - (100 - reach, 80 - reach, 100 + reach, 80 + reach)).max(axis=1).min() < 0.3 * reach


@pytest.mark.parametrize(
    ("bgr", "stage"), [((70, 170, 125), "green"), ((40, 140, 240), "turning"), ((30, 40, 210), "ripe")]
)
def test_neither_shade_nor_a_leaf_changes_the_stage(bgr, stage):
    tomato, lit = load_fruit_model(None).kinds[0], np.full((60, 60, 3), bgr, np.uint8)
    covered = cv2.rectangle(lit.copy(), (0, 0), (28, 60), (40, 110, 50), cv2.FILLED)
    for picture in (lit, lit // 3, covered):
        assert ripeness(tomato, redness(picture, np.array([[0, 0, 60, 60]]))[0])[1] == stage


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("fruit.onnx", None, "has no fruit.onnx"),
        ("fruit.onnx", "junk", "fruit.onnx is damaged"),
        ("kinds.json", "{}", "kinds.json is missing or damaged"),
        ("kinds.json", '{"kinds": [{"name": "a", "redness": [0.1, 0.1]}, {"name": "b"}]}', "must differ"),
        ("kinds.json", '{"kinds": [{"name": "plum"}]}', "belongs to another model"),
    ],
)
def test_a_broken_model_is_refused_with_its_cause(trusscan, tmp_path, file, content, cause):
    model = shutil.copytree(SHIPPED_DETECTOR, tmp_path / "model")
    (model / file).write_text(content) if content else (model / file).unlink()
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((8, 8), np.uint8))
    outcome = trusscan("fruit", tmp_path / "a.png", "--out", tmp_path / "out", "--model", model)
    assert (outcome.status, cause in outcome.err) == (2, True)


@pytest.mark.parametrize(("confidences", "listed"), [((0.25, 0.2), 0), ((0.6, 0.2), 2)])
def test_faint_boxes_are_listed_only_beside_a_likelier_fruit(monkeypatch, confidences, listed):
    offered = np.array([(50 * n, 0, 50 * n + 30, 30, chance, 0) for n, chance in enumerate(confidences)], np.float32)
    monkeypatch.setattr(Detector, "_look", lambda *_: offered)
    with closing(Detector(load_config())) as detector:
        assert len(detector.detect(np.zeros((640, 640, 3), np.uint8))) == listed
