import json
from xml.etree import ElementTree

import pytest
from pytest import approx

from edge.errors import UsageError
from edge.measure.records import HeadRecord, PassInfo, summarise
from edge.scan.score import score_pass

FOUND = [(1.01, 10.2, 120), (1.5, 8.6, None), (1.58, 9, 90), (2.0, 12.4, 160), (4.0, 9, 90)]


def save_pass(folder, row="12"):
    info = PassInfo(row=row)
    same = {"pass_id": "p", "time": info.time, "iso_week": "2026-W01", "confidence": 0.8}
    records = [
        HeadRecord(id=str(n), position_m=at, stem_diameter_mm=diameter, flowering_height_mm=height, **same)
        for n, (at, diameter, height) in enumerate(FOUND)
    ]
    summary = summarise(info, records, "completed").model_dump(mode="json")
    (folder / "heads.json").write_text(
        json.dumps({"pass": summary, "heads": [r.model_dump(mode="json") for r in records]})
    )
    return folder


def test_against_a_drive_it_counts_missed_doubled_and_invented_plants(tmp_path):
    true = [(1.0, 10, 110), (1.5, 9, 100), (2.0, 12, None), (3.0, 9, 100)]
    plants = [dict(zip(("position_m", "stem_diameter_mm", "flowering_height_mm"), p, strict=True)) for p in true]
    (tmp_path / "truth.json").write_text(json.dumps({"plants": plants}))
    score = score_pass(save_pass(tmp_path), tmp_path, tmp_path / "plot.svg")
    assert (score.plants, score.found_once, score.missed, score.doubled, score.invented) == (4, 2, 1, 1, 1)
    diameter, height = score.errors["stem_diameter_mm"], score.errors["flowering_height_mm"]
    assert (diameter.bias, diameter.median, diameter.worst) == approx((0.067, 0.4, 0.4))
    assert (height.count, height.unmeasured, score.errors["position_m"].worst) == (1, 1, 10)
    assert "2 of 4 found once" in score.rows()[0][1]
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall(".//{*}circle")) == 4


@pytest.mark.parametrize(
    "sheet",
    [
        "position_m,stem_diameter_mm,flowering_height_mm\n1.0,10,110\n2.05,12,150\n",
        "Week 20;;\n\nPosition (m);Stem diameter (mm);Flowering height (cm)\n1;10,0;11\n;;\n2,05;12;15\n",
        "Plant,Diameter,Flowering height\n1,10,110\n4,12,150\n",
        "row,position_m,diameter_mm,flowering_height_mm\n11,1.0,7,70\n12,1.0,10,110\n,2.0,12,150\n",
    ],
)
def test_calliper_sheets_in_several_forms_score_alike(tmp_path, sheet):
    (tmp_path / "sheet.csv").write_text(sheet)
    score = score_pass(save_pass(tmp_path), tmp_path / "sheet.csv")
    assert (score.plants, score.found_once, score.invented) == (2, 2, None)
    assert (score.errors["stem_diameter_mm"].bias, score.errors["flowering_height_mm"].bias) == approx((0.3, 10))


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("position_m,diameter\n1,1.05\n", "another unit"),
        ("position_m,diameter,flowering_height\n1,10,120\n,9,110\n", "line 3 has measurements but no position_m"),
        ("position_m,flowering_height\n1,12\n2,15\n", "centimetres"),
        ("row,position_m,diameter\n11,1,10\n12,1,9\n", "--row"),
        ("diameter\n10\n", "position_m or plant"),
    ],
)
def test_an_ambiguous_sheet_is_refused(tmp_path, sheet, cause):
    (tmp_path / "sheet.csv").write_text(sheet)
    with pytest.raises(UsageError, match=cause):
        score_pass(save_pass(tmp_path, row=""), tmp_path / "sheet.csv")
