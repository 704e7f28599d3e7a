"""The shipped model, through `cover` and through a pass."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_green_and_red_lettuce_get_their_mask_and_size(trusscan, bed, tmp_path):
    assert {plant["kind"] for plant in bed.plants} == {"green", "red", "library"}
    assert trusscan("cover", bed.path / "color/000007.jpg", "--out", tmp_path).status == 0
    found, truth = (cv2.imread(str(p), 0) > 0 for p in (tmp_path / "000007.mask.png", bed.path / "truth/000007.png"))
    assert (found & truth).sum() / (found | truth).sum() > 0.92
    result = json.loads((tmp_path / "000007.json").read_text())
    assert result["cover"] == pytest.approx(found.mean(), abs=1e-5)
    for size in ("height_mm", "diameter_mm"):
        expected = sorted(plant[size] for plant in bed.plants)
        # 6 mm is twice the depth's noise, which is more than 5 % of a small plant's height.
        assert sorted(plant[size] for plant in result["plants"]) == pytest.approx(expected, rel=0.05, abs=6)
    assert all(plant["fresh_weight_g"] is None for plant in result["plants"])


def test_weights_typed_into_the_table_are_fitted_and_never_replaced(trusscan, bed, tmp_path):
    command = "cover", *sorted(bed.path.glob("color/*"))[6:9], "--out", tmp_path, "--overwrite"
    trusscan(*command)
    rows = [row | {"fresh_weight_g": float(row["volume_cm3"]) / 10} for row in read_csv(tmp_path / "plants.csv")]
    with (tmp_path / "plants.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    typed = (tmp_path / "plants.csv").read_bytes()
    assert "cross-validated NMSE" in trusscan(*command, "--weighed", tmp_path / "plants.csv").out
    assert (tmp_path / "plants.csv").read_bytes() == typed
    fitted = [float(row["fitted_fresh_weight_g"]) for row in read_csv(tmp_path / "plants-2.csv")]
    assert fitted == pytest.approx([row["fresh_weight_g"] for row in rows], rel=0.1)


@pytest.mark.parametrize("shape", [(1, 1), (7, 1700), (1300, 1111)])
def test_a_bare_picture_of_any_size_has_no_cover(trusscan, tmp_path, shape):
    cv2.imwrite(str(tmp_path / "bare.png"), np.full((*shape, 3), (90, 110, 130), np.uint8))
    assert trusscan("cover", tmp_path / "bare.png", "--out", tmp_path / "out").status == 0
    mask = cv2.imread(str(tmp_path / "out/bare.mask.png"), cv2.IMREAD_UNCHANGED)
    assert (mask.shape, mask.max()) == (shape, 0)
    assert json.loads((tmp_path / "out/bare.json").read_text())["note"] == "there is no depth picture"


@pytest.mark.parametrize(
    "order", [range(15), [4, 5, 6, 7, 7, 7, 8, 9, 8, 7, 6, 7, 8, 9, 10, 11], [7, 8, 9, *range(8, 0, -1)]]
)
def test_a_pass_reports_each_plant_once_through_stops_and_reversals(trusscan, bed, tmp_path, order):
    drive = shutil.copytree(bed.path, tmp_path / "drive", ignore=shutil.ignore_patterns("0*", "truth*"))
    odometry = read_csv(bed.path / "odometry.csv")
    for n, source in enumerate(order):
        for folder, suffix in (("color", "jpg"), ("depth", "png")):
            shutil.copy(bed.path / f"{folder}/{source:06}.{suffix}", drive / f"{folder}/{n}.{suffix}")
    rows = [f"{n},{n * 0.18},{odometry[source]['position_m']}" for n, source in enumerate(order)]
    (drive / "odometry.csv").write_text("\n".join(["frame,time_s,position_m", *rows]))
    assert trusscan("scan", drive, "--task", "cover", "--out", tmp_path / "out").status == 0
    records = read_csv(tmp_path / "out/cover.csv")
    plants = [record for record in records if record["subject"] == "plant"]
    assert len(plants) == len(bed.plants)
    for truth in bed.plants:
        near = [plant for plant in plants if abs(float(plant["position_m"]) - truth["position_m"]) < 0.05]
        plant = min(near, key=lambda plant: float(plant["across_m"]) * -np.sign(truth["across_m"]))
        assert float(plant["diameter_mm"]) == pytest.approx(truth["diameter_mm"], rel=0.05)
    stretches = [record for record in records if record["subject"] == "stretch"]
    covered_m2 = sum(float(one["cover_percent"]) / 100 * float(one["length_m"]) for one in stretches) * 0.95 * 400 / 460
    assert covered_m2 == pytest.approx(sum(plant["leaf_area_cm2"] for plant in bed.plants) / 1e4, rel=0.25)


@pytest.mark.parametrize(("gain", "reasons"), [(1.5, []), (0.05, ["dark"])])
def test_a_white_raft_is_no_gap_but_a_dark_one_is(trusscan, bed, tmp_path, gain, reasons):
    shutil.copy(bed.path / "odometry.csv", tmp_path)
    for path in bed.path.glob("color/*"):
        cv2.imwrite(str(tmp_path / path.name), cv2.convertScaleAbs(cv2.imread(str(path)), alpha=gain))
    assert trusscan("scan", tmp_path, "--task", "cover", "--out", tmp_path / "out").status == 0
    assert [gap["reason"] for gap in json.loads((tmp_path / "out/heads.json").read_text())["pass"]["gaps"]] == reasons


def test_a_grey_picture_of_plants_has_an_unknown_cover(trusscan, bed, tmp_path):
    cv2.imwrite(str(tmp_path / "grey.png"), cv2.imread(str(bed.path / "color/000007.jpg"), 0))
    assert trusscan("cover", tmp_path / "grey.png", "--out", tmp_path / "out").status == 0
    result = json.loads((tmp_path / "out/grey.json").read_text())
    assert result["cover"] is None and "grey" in result["note"]


def test_a_grey_pass_claims_no_cover_and_says_why(trusscan, bed, tmp_path):
    shutil.copytree(bed.path, tmp_path / "grey")
    for path in (tmp_path / "grey/color").iterdir():
        cv2.imwrite(str(path), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    assert trusscan("scan", tmp_path / "grey", "--task", "cover", "--out", tmp_path / "out").status == 0
    assert json.loads((tmp_path / "out/cover.json").read_text())["records"] == []
    assert "is grey" in " ".join(json.loads((tmp_path / "out/heads.json").read_text())["pass"]["notes"])
