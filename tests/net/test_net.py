import csv
import json

import cv2
import numpy as np
import pytest

from edge.config.scan import MountSettings
from edge.net.batch import examine
from edge.sources.frame import Frame
from edge.training.simulator.rind import backdrop, close_up, paint_melon


def graded(bgr):
    return examine(MountSettings(), Frame("melon", bgr)).document


@pytest.mark.parametrize(
    ("seed", "width_px", "across"), [(201, 300, 14), (207, 400, 8), (202, 520, 24), (203, 900, 18)]
)
def test_density_and_uniformity_are_the_islands_mean_area_and_spread(seed, width_px, across):
    rng = np.random.default_rng(seed)
    melon = paint_melon(rng, width_px, across)
    result = graded(close_up(rng, melon, blur_px=width_px / 600))
    assert result["grade"] == "netted"
    assert result["net_density_px"] == pytest.approx(melon.islands_px.mean(), rel=0.05)
    assert result["net_uniformity_px"] == pytest.approx(melon.islands_px.std(), rel=0.05)
    assert result["net_density_mm2"] is None


@pytest.mark.parametrize(
    "colours", [[(70, 130, 110), (170, 205, 215)], [(40, 90, 40), (150, 190, 160)], [(90,) * 3, (200,) * 3]]
)
def test_a_picture_that_is_all_rind_is_measured_whole(colours):
    """Stripes of 20 and 30 px give islands of 400, 600, 600 and 900 px."""
    threads = np.tile(np.repeat([True, False, True, False], [5, 20, 5, 30]), 8)
    threads = np.r_[threads, [True] * 5]
    result = graded(np.array(colours, np.uint8)[(threads | threads[:, None]).astype(int)])
    assert result["islands"] == 256
    assert [result["net_density_px"], result["net_uniformity_px"]] == pytest.approx([625, 178.5], rel=0.02)
    assert result["net_percent"] == pytest.approx(100 - 100 * (400 / 485) ** 2, abs=1)


def test_a_finger_is_neither_net_nor_skin():
    rng = np.random.default_rng(204)
    melon = paint_melon(rng, 400, 22)
    cv2.line(melon.bgr, (70, 300), (190, 230), (125, 140, 200), 70)
    result = graded(close_up(rng, melon))
    assert result["islands"] < 0.9 * len(melon.islands_px)
    assert result["net_density_px"] == pytest.approx(melon.islands_px.mean(), rel=0.08)


def test_a_smooth_melon_has_no_islands():
    rng = np.random.default_rng(205)
    result = graded(close_up(rng, paint_melon(rng, 300, None), noise=3))
    assert (result["grade"], result["net_percent"], result["net_density_px"]) == ("smooth", 0, None)


def test_a_net_finer_than_the_picture_shows_is_not_measured():
    rng = np.random.default_rng(206)
    result = graded(close_up(rng, paint_melon(rng, 200, 44)))
    assert (result["grade"], result["net_density_px"]) == ("netted", None)
    assert "too fine" in result["note"]


@pytest.mark.parametrize("size_wh", [(1, 1), (3000, 2), (2, 500), (640, 400)])
def test_a_picture_without_a_melon_gets_no_grade(trusscan, tmp_path, size_wh):
    cv2.imwrite(
        str(tmp_path / "a.png"), cv2.resize(backdrop(np.random.default_rng(0), (640, 400)), size_wh).astype("u1")
    )
    outcome = trusscan("net", tmp_path / "a.png", "--out", tmp_path / "out")
    assert (outcome.status, json.loads((tmp_path / "out/a.json").read_text())["grade"]) == (0, None)
    assert cv2.imread(str(tmp_path / "out/a.overlay.jpg")).shape[1::-1] == size_wh


def test_a_pass_grades_each_melon_once_in_millimetres(trusscan, tmp_path):
    pytest.importorskip("moderngl")
    size = "--width", 848, "--height", 480, "--distance-m", 0.38
    trusscan("simulate", tmp_path / "drive", "--crop", "melon", "--seed", 5, "--plants", 2, "--step-m", 0.07, *size)
    assert trusscan("scan", tmp_path / "drive", "--task", "net", "--out", tmp_path / "out").status == 0
    records = list(csv.DictReader((tmp_path / "out/net.csv").read_text(encoding="utf-8-sig").splitlines()))
    melons = json.loads((tmp_path / "drive/truth.json").read_text())["melons"]
    for column, tolerance in (("position_m", 0.02), ("net_density_mm2", 0.05), ("diameter_mm", 0.07)):
        expected = [melon[column] for melon in melons]
        assert [float(record[column]) for record in records] == pytest.approx(expected, rel=tolerance)


def test_a_melon_that_is_no_close_up_gets_no_grade():
    rng = np.random.default_rng(5)
    near = close_up(rng, paint_melon(rng, 200, 12, 1), 0, 1)
    margin = (700 - len(near)) // 2
    assert graded(near)["grade"] == "netted"
    assert graded(cv2.copyMakeBorder(near, *[margin] * 4, cv2.BORDER_REPLICATE))["grade"] is None
