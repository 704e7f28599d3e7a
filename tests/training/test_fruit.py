import json
import re

import cv2
import numpy as np
import pytest

torch = pytest.importorskip("torch")

from edge.fruit import contract  # noqa: E402
from edge.fruit.detector import offered_boxes, one_a_fruit  # noqa: E402
from edge.fruit.model import SHIPPED_DETECTOR, load_fruit_model  # noqa: E402
from edge.training.fruit.crops import UNSURE, Crops, Example  # noqa: E402
from edge.training.fruit.kinds import kind_name  # noqa: E402
from edge.training.fruit.loss import detection_loss  # noqa: E402


def test_a_crops_boxes_stay_on_its_fruit():
    bgr, rng = np.full((300, 400, 3), (200, 0, 0), np.uint8), np.random.default_rng(0)
    bgr[60:120, 250:330] = 0, 0, 255
    crops, checked = Crops([[Example(bgr, np.float32([[250, 60, 330, 120, 0]]))]], [1]), 0
    for _ in range(60):
        crop = crops.draw(rng, 192)
        for left, top, right, bottom, _ in crop.boxes[crop.boxes[:, 4] != UNSURE].round().astype(int):
            inside = crop.bgr[top + 2 : bottom - 2, left + 4 : right - 4]
            checked += 1
            assert (inside[..., 2] > inside[..., 0]).all()
    assert checked > 40


def test_maps_that_the_loss_is_content_with_decode_to_the_true_boxes():
    truth = torch.tensor([[10.0, 20, 60, 64, 1], [40, 30, 90, 84, 0], [100, 8, 114, 22, 0]])
    maps = torch.zeros(1, contract.KINDS + 2, 12, 16)
    maps[:, contract.SCORE] = -4
    optimiser = torch.optim.Adam([maps.requires_grad_()], 0.15)
    for _ in range(150):
        optimiser.zero_grad()
        sum(detection_loss(maps, [truth]).values()).backward()
        optimiser.step()
    as_bytes = (maps.detach()[0].permute(1, 2, 0) * 128 / contract.GAIN + 128).round().clamp(0, 255).byte().numpy()
    found = one_a_fruit(offered_boxes(as_bytes, 0.5))
    np.testing.assert_allclose(found[found[:, 0].argsort()][:, [0, 1, 2, 3]], truth[:, :4], atol=2.5)
    assert found[found[:, 0].argsort(), 5].tolist() == [1, 0, 0]


def test_a_categorys_ripeness_is_no_part_of_its_kind():
    names = ["Ripe_Melon", "melon (unripe)", "half-ripe melon", "ripe", "Red currant"]
    assert [kind_name(name) for name in names] == ["melon", "melon", "melon", "fruit", "red currant"]


def test_a_taught_detector_names_the_new_fruit_and_its_ripeness(trusscan, tmp_path):
    bgr = np.full((128, 192, 3), 40, np.uint8)
    cv2.circle(bgr, (50, 60), 25, (40, 180, 120), cv2.FILLED)
    cv2.circle(bgr, (140, 60), 25, (40, 200, 230), cv2.FILLED)
    cv2.imwrite(str(tmp_path / "a.png"), bgr)
    labels = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": n, "bbox": [22 + 90 * n, 32, 56, 56]} for n in (0, 1)],
        "categories": [{"id": 0, "name": "unripe"}, {"id": 1, "name": "ripe"}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    recipe = (SHIPPED_DETECTOR / "recipe.toml").read_text()
    (tmp_path / "recipe.toml").write_text(re.sub(r"(steps|batch_px) = \d+", r"\1 = 2", recipe))
    options = "--kind", "lemon", "--recipe", tmp_path / "recipe.toml", "--out", tmp_path / "lemons"
    assert trusscan("train", "--fruit", tmp_path / "labels.json", *options).status == 0
    assert [kind.name for kind in load_fruit_model(tmp_path / "lemons").kinds] == ["lemon"]

    (tmp_path / "trusscan.toml").write_text('[fruit]\nmodel = "lemons"\n')
    trusscan("fruit", tmp_path / "a.png", "--out", tmp_path / "out", "--config", tmp_path / "trusscan.toml")
    fruit = json.loads((tmp_path / "out/a.json").read_text())["fruit"]
    found = [
        min(fruit, key=lambda one: np.abs(np.subtract(one["box_xywh"], true["bbox"])).sum())
        for true in labels["annotations"]
    ]
    assert [(one["kind"], one["stage"]) for one in found] == [("lemon", "green"), ("lemon", "ripe")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--fruit", "a.json", "--heads", "b"), "One run trains one model"),
        (("--kind", "plum"), "one name for each file"),
        (("--fruit", "missing.json"), "cannot be read"),
    ],
)
def test_options_that_make_no_sense_are_refused(trusscan, tmp_path, options, cause):
    outcome = trusscan("train", *options, "--out", tmp_path / "out")
    assert (outcome.status, cause in outcome.err, (tmp_path / "out").exists()) == (2, True, False)
