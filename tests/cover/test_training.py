import cv2
import numpy as np
import pytest

from edge.cover.model import SHIPPED_COVER
from edge.errors import UsageError
from edge.training.cover.photos import read_photos

RECIPE = """
seed = 1
collages = 2
validate_every = 3
learn = {steps = 0, rate = 1e-3, side_px = 64, photo_crops = 2, collage_crops = 1}
settle = {steps = 20, rate = 2e-3, side_px = 64, photo_crops = 2, collage_crops = 1}
"""


@pytest.fixture
def labelled(tmp_path):
    """Blue squares on grey, labelled as plants, which the shipped model does not take them for."""
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for n in range(3):
        mask = np.zeros((96, 96), np.uint8)
        mask[20 + 5 * n : 70, 25 : 60 + 5 * n] = 1
        cv2.imwrite(str(tmp_path / f"masks/{n}.png"), mask)
        cv2.imwrite(str(tmp_path / f"images/{n}.png"), np.array([(150,) * 3, (220, 90, 30)], np.uint8)[mask])
    return tmp_path


def test_tuning_teaches_the_model_what_the_masks_call_plant(trusscan, labelled):
    pytest.importorskip("torch")
    (labelled / "recipe.toml").write_text(RECIPE)
    options = "--model", SHIPPED_COVER, "--recipe", labelled / "recipe.toml", "--out", labelled / "tuned"
    assert trusscan("train", "--cover", labelled, *options).status == 0
    for name, model in (("before", SHIPPED_COVER), ("after", labelled / "tuned")):
        trusscan("cover", labelled / "images/2.png", "--model", model, "--out", labelled / name)
    before, after = (cv2.imread(str(labelled / name / "2.mask.png"), 0) > 0 for name in ("before", "after"))
    truth = read_photos(labelled)[2].plant
    assert (before != truth).mean() > 0.1 > 0.03 > (after != truth).mean()


def test_a_photo_without_a_mask_is_named(labelled):
    (labelled / "masks/1.png").unlink()
    with pytest.raises(UsageError, match=r"1\.png has no mask"):
        read_photos(labelled)


def test_a_lettuce_knows_its_exact_size():
    pytest.importorskip("pyhelios")
    from edge.training.simulator.lettuce import Lettuce
    from edge.training.simulator.mesh import Organ, tube

    cone = Lettuce(tube(np.linspace((0, 0, 0), (0, 0, 0.1), 20), np.linspace(0.1, 0, 20), (0, 1, 0), Organ.LEAF, 64))
    assert (cone.height_m, cone.diameter_m) == pytest.approx((0.1, 0.2), rel=0.001)
    assert cone.area_and_volume() == pytest.approx((np.pi * 0.01, np.pi * 0.001 / 3), rel=0.005)
