"""`trusscan scan` from files to files. The drawn row stands in for the network, except in the last two tests."""

import csv
import json
import re
from contextlib import nullcontext
from dataclasses import asdict

import cv2
import numpy as np
import pytest
from pytest import approx

from edge.errors import TrusscanError
from edge.publish.scan_files import FILES, MOSAICS
from edge.scan.score import score_pass
from tests.broker import Listener, Mosquitto, until
from tests.doubles.row import HEIGHT, LENS, WIDTH, Row, some_plants
from tests.results import decode_rle

COLUMNS = (
    "id, greenhouse, row, side, pass_id, time, iso_week, position_m, distance_m, tip_height_m, stem_diameter_mm, "
    "flowering_height_mm, open_flowers, leaf_area_cm2, scale_source, confidence, note"
)
PLANTS = some_plants(2)


@pytest.fixture
def row():
    return Row(PLANTS)


@pytest.fixture
def drive(tmp_path, row, monkeypatch):
    folder, frames = tmp_path / "drive", row.drive(np.arange(0.2, 1.7, 0.1), fps=5)
    for frame in frames:
        for name, pixels in ((f"color/{frame.name}.jpg", frame.bgr), (f"depth/{frame.name}.png", frame.depth)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / name), pixels)
    (folder / "camera.json").write_text(json.dumps(asdict(LENS)))
    lines = [f"{frame.name},{frame.time_s},{frame.odometry_m}" for frame in frames]
    (folder / "odometry.csv").write_text("\n".join(["frame,time_s,position_m", *lines]))
    monkeypatch.setattr("edge.segmenter.Segmenter", lambda config: nullcontext(row))
    return folder


def heads(out):
    with (out / "heads.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_it_writes_records_mosaics_and_a_self_contained_report(trusscan, drive, tmp_path):
    out = tmp_path / "out"
    assert trusscan("scan", drive, "--out", out, "--row", "12", "--time", "2026-05-18").status == 0
    assert {path.name for path in out.iterdir()} == {*FILES, "mosaic", "plants"}
    rows = heads(out)
    assert ", ".join(rows[0]) == COLUMNS
    assert [float(r["stem_diameter_mm"]) for r in rows] == approx([p.diameter_mm for p in PLANTS], abs=0.1)
    assert {(r["row"], r["iso_week"], r["scale_source"]) for r in rows} == {("12", "2026-W21", "depth")}
    saved = json.loads((out / "heads.json").read_text())
    assert [head["id"] for head in saved["heads"]] == [r["id"] for r in rows]
    assert cv2.imread(str(out / saved["heads"][0]["picture"])).shape == (480, 360, 3)
    assert all((out / chunk["file"]).exists() for chunk in saved["mosaic"]["chunks"])
    assert len({cv2.imread(str(out / name)).shape for name in MOSAICS}) == 1
    links = re.findall(r'(?:src|href)="(.{5})', (out / "report.html").read_text(encoding="utf-8"))
    assert set(links) == {"data:", "#plan"}
    assert links.count("data:") == 1 + 3 + 2  # the icon, the mosaics, the plants
    (drive / "truth.json").write_text(json.dumps({"plants": [{"position_m": p.x_m} for p in PLANTS]}))
    assert score_pass(out, drive).found_once == 2


def test_names_stay_text_in_the_sheet_and_the_report(trusscan, drive, tmp_path):
    trusscan("scan", drive, "--out", tmp_path / "out", "--row", "=1+1", "--greenhouse", "<b>Süd</b>", "--rgb-only")
    first = heads(tmp_path / "out")[0]
    assert (first["row"], first["greenhouse"], first["scale_source"]) == ("'=1+1", "<b>Süd</b>", "motion")
    assert "&lt;b&gt;Süd" in (report := (tmp_path / "out/report.html").read_text(encoding="utf-8"))
    assert "<b>Süd" not in report


def test_earlier_results_are_kept_unless_told_and_until_the_new_ones_are_whole(trusscan, drive, tmp_path):
    out = tmp_path / "out"
    trusscan("scan", drive, "--out", out)
    (out / "plants/my notes.txt").write_text("mine")
    before = heads(out)
    refused = trusscan("scan", drive, "--out", out)
    assert (refused.status, "--overwrite" in refused.err, heads(out)) == (2, True, before)
    assert trusscan("scan", drive, "--out", out, "--overwrite").status == 0
    assert (replaced := heads(out)) != before
    for picture in drive.glob("color/*"):
        picture.write_bytes(b"")
    assert trusscan("scan", drive, "--out", out, "--overwrite").status == 1
    assert heads(out) == replaced
    assert (out / "plants/my notes.txt").exists()


def test_a_broken_frame_is_named_and_the_rest_is_scanned(trusscan, drive, tmp_path):
    (drive / "color/000005.jpg").write_bytes(b"broken")
    outcome = trusscan("scan", drive, "--out", tmp_path / "out")
    assert (outcome.status, len(heads(tmp_path / "out"))) == (1, 2)
    assert "000005.jpg" in outcome.err
    assert "000005.jpg" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_source_that_fails_midway_keeps_the_plants_so_far(trusscan, drive, row, tmp_path, monkeypatch):
    def segment(frame):
        if frame.name == "000010":
            raise TrusscanError("the card was pulled out")
        return Row.segment(row, frame)

    monkeypatch.setattr(row, "segment", segment)
    outcome = trusscan("scan", drive, "--out", tmp_path / "out")
    assert (outcome.status, len(heads(tmp_path / "out"))) == (1, 2)
    assert json.loads((tmp_path / "out/heads.json").read_text())["pass"]["ending"] == "fault"


def test_with_a_broker_every_frame_s_mask_and_every_plant_arrive(trusscan, drive, tmp_path):
    with Mosquitto(tmp_path) as broker, Listener(broker.port) as heard:
        assert trusscan("scan", drive, "--out", tmp_path / "out", "--broker", broker.url).status == 0
        until(lambda: heard["passes"])
        assert [decode_rle(message["mask"]).shape for message in heard["masks"]] == [(HEIGHT, WIDTH)] * 15
        assert [head["id"] for head in heard["heads"]] == [r["id"] for r in heads(tmp_path / "out")]


def test_oversized_frames_are_scanned_shrunk_and_published_whole(trusscan, drive, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.inference.enlarge.KNOWN_SIDES_PX", (HEIGHT, WIDTH))
    (drive / "camera.json").write_text(json.dumps(asdict(LENS) | {"width": WIDTH, "height": HEIGHT}))
    for picture in drive.glob("*/*"):
        cv2.imwrite(str(picture), cv2.imread(str(picture), cv2.IMREAD_UNCHANGED).repeat(2, 0).repeat(2, 1))
    with Mosquitto(tmp_path) as broker, Listener(broker.port) as heard:
        assert trusscan("scan", drive, "--out", tmp_path / "out", "--broker", broker.url).status == 0
        until(lambda: heard["passes"])
        assert {decode_rle(message["mask"]).shape for message in heard["masks"]} == {(2 * HEIGHT, 2 * WIDTH)}
    rows = heads(tmp_path / "out")
    assert [float(r["stem_diameter_mm"]) for r in rows] == approx([p.diameter_mm for p in PLANTS], abs=0.1)
    assert [float(r["distance_m"]) for r in rows] == approx([p.z_m for p in PLANTS], abs=0.003)


@pytest.mark.parametrize("shape", [(64, 64), (65, 1001), (200, 121)])
def test_blank_pictures_of_any_size_give_an_empty_pass(trusscan, tmp_path, shape):
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.zeros(shape, np.uint8))
    assert trusscan("scan", tmp_path, "--out", tmp_path / "out").status == 0
    assert heads(tmp_path / "out") == []
    assert json.loads((tmp_path / "out/heads.json").read_text())["pass"]["gaps"][0]["reason"] == "dark"


def test_frames_too_small_to_scan_are_refused(trusscan, tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((7, 300), np.uint8))
    outcome = trusscan("scan", tmp_path, "--out", tmp_path / "out")
    assert (outcome.status, "64 px" in outcome.err) == (1, True)
