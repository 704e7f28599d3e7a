import csv
import io
import statistics

import pytest

from edge.dashboard import season
from edge.publish.spreadsheet import COLUMNS
from tests.dashboard.payloads import ending, head, place

TUESDAY, NEXT_WEEK = "2026-05-05T09:00:00+02:00", "2026-05-11T09:00:00+02:00"


def test_outliers_and_gaps_stand_out(desk):
    numbers = [n for n in range(1, 24) if n not in (5, 6, 7, 15, 16, 17)]
    special = {2: {"stem_diameter_mm": 6}, 3: {"stem_diameter_mm": 10.6}, 9: {"flowering_height_mm": 260}}
    desk.hear("heads", *(head(n, **special.get(n, {})) for n in numbers))
    desk.hear("passes", ending(19, gaps=[{"reason": "glare", "from_m": 3.6, "to_m": 2.4}]))
    found = desk.api("pass", greenhouse="A", row="12")
    odd = {one["id"]: one["odd"] for one in found["heads"] if one["odd"]}
    assert odd == {"p1-0002": {"stem_diameter_mm": "low"}, "p1-0009": {"flowering_height_mm": "high"}}
    gaps = [(gap["reason"], gap["from_m"], gap["to_m"]) for gap in found["gaps"]]
    assert gaps == [("glare", 3.6, 2.4), ("empty", 7.25, 8.75)]
    assert found["not_received"] == 2


def test_weekly_medians_and_the_map_agree_with_the_export(desk):
    season.fill(desk.store, weeks=3, rows=3, plants=150)
    crop, rows = desk.api("crop", greenhouse=season.GREENHOUSE), desk.csv()

    def heights(**wanted):
        chosen = [row for row in rows if wanted.items() <= row.items() and row["flowering_height_mm"]]
        return [(float(row["position_m"]), float(row["flowering_height_mm"])) for row in chosen]

    def quartiles(**wanted):
        return statistics.quantiles([height for _, height in heights(**wanted)], method="inclusive")

    def shown(week):
        return [week["flowering_height_mm"][key] for key in ("q1", "median", "q3")]

    assert [week["week"] for week in crop["trail"]] == ["2026-W06", "2026-W07", "2026-W08"]
    for week in crop["trail"]:
        assert shown(week) == quartiles(iso_week=week["week"])
        assert shown(crop["rows"][1]["weeks"][week["week"]]) == quartiles(iso_week=week["week"], row="2")
    alone = desk.api("crop", greenhouse=season.GREENHOUSE, row="3", week="2026-W07")
    assert shown(alone["trail"][-1]) == quartiles(iso_week="2026-W07", row="3")

    chart, lane = crop["map"], crop["map"]["lanes"][3]
    assert (lane["row"], lane["side"], sum(cell[2] for cell in lane["cells"])) == ("2", "right", 150)
    plants = heights(iso_week="2026-W08", row="2", side="right")
    for column, _, _, _, height in lane["cells"]:
        inside = [value for at_m, value in plants if (at_m - chart["from_m"]) // chart["cell_m"] == column]
        assert height == (statistics.median(inside) if inside else None)


def test_a_stretch_scanned_again_counts_once_whichever_arrives_first(desk):
    desk.hear(
        "heads", *(head(n, place("again", time=TUESDAY), position_m=n / 2 + 0.1, stem_diameter_mm=8) for n in (1, 2, 3))
    )
    desk.hear("heads", *(head(n, stem_diameter_mm=12) for n in (1, 2, 3, 4)))
    desk.hear("heads", head(1, place("other side", side="right"), stem_diameter_mm=9))
    assert sorted(dot[0] for dot in desk.api("crop", greenhouse="A")["dots"]) == [8, 8, 8, 9, 12]
    assert len(desk.csv()) == 8


def test_passes_without_a_row_name_all_count(desk):
    desk.hear("heads", head(1, place("a", row="")), head(1, place("b", row="")))
    assert desk.api("crop", greenhouse="A")["trail"][0]["plants"] == 2


def test_what_was_not_measured_is_never_zero(desk):
    desk.hear("heads", head(1, position_m=None, stem_diameter_mm=None, flowering_height_mm=None))
    crop = desk.api("crop", greenhouse="A")
    assert crop["trail"] == [{"week": "2026-W19", "plants": 1, "stem_diameter_mm": None, "flowering_height_mm": None}]
    assert (crop["map"], crop["dots"], desk.csv()[0]["stem_diameter_mm"]) == (None, [], "")


def test_plants_of_an_unset_clock_are_exported_but_make_no_week(desk):
    desk.hear("heads", head(1), head(1, place("p0", time="1970-01-01T00:05:00+00:00"), time_trusted=False))
    crop = desk.api("crop", greenhouse="A")
    assert (crop["weeks"], crop["undated"], len(desk.csv())) == (["2026-W19"], 1, 2)


def test_each_greenhouse_keeps_its_own_target(desk):
    desk.hear("heads", head(1), head(1, place("p2", greenhouse="B")))
    assert desk.post("target", greenhouse="A", target={"stem_diameter_mm": [11, 13]}).status_code == 200
    assert desk.post("target", greenhouse="B", target={"stem_diameter_mm": [13, 11]}).status_code == 400
    assert [desk.api("crop", greenhouse=name)["on_target"] for name in "AB"] == [0, 1]


def test_an_empty_store_answers_every_view(desk):
    assert desk.api("places")["latest"] is None
    assert desk.api("pass", pass_id="p1") is None
    assert desk.api("crop", greenhouse="")["trail"] == []
    assert desk.client.get("/heads.csv").data.decode() == "\ufeff" + ",".join(COLUMNS) + "\r\n"


@pytest.mark.parametrize(
    ("query", "passes"),
    [
        ({}, "dbace"),
        ({"row": "12"}, "ae"),
        ({"row": ""}, "d"),
        ({"row": "' OR 1=1 --"}, ""),
        ({"greenhouse": "B"}, "c"),
        ({"side": "right"}, "b"),
        ({"iso_week": "2026-w20"}, "e"),
        ({"from_week": "2026-W9", "to_week": "2026-W19", "greenhouse": "A"}, "dba"),
        ({"pass_id": "b"}, "b"),
        ({"robot": "r2"}, "e"),
    ],
)
def test_the_export_is_filtered_and_in_order(desk, query, passes):
    places = place("a"), place("b", row="2", side="right"), place("c", row="1", greenhouse="B"), place("d", row="")
    desk.hear("heads", head(1, place("e", time=NEXT_WEEK)), robot="r2")
    desk.hear("heads", *(head(1, where) for where in places))
    assert "".join(row["pass_id"] for row in desk.csv(**query)) == passes
    assert desk.api("count", **query)["heads"] == len(passes)


@pytest.mark.parametrize(("query", "named"), [("rwo=12", "rwo"), ("iso_week=19", "2026-W07"), ("row=1&row=2", "twice")])
def test_a_wrong_filter_is_refused(desk, query, named):
    response = desk.client.get(f"/heads.csv?{query}")
    assert response.status_code == 400
    assert named in response.json["error"]


def test_excel_gets_text_as_text_and_numbers_as_numbers(desk):
    desk.hear("heads", head(1, place(row="=1+1", greenhouse="Süd; 2"), position_m=-0.5, note='a, "b"\nc'))
    (row,) = desk.csv()
    assert (row["row"], row["greenhouse"], row["position_m"], row["note"]) == ("'=1+1", "Süd; 2", "-0.5", 'a, "b"\nc')
    text = desk.client.get("/heads.csv?decimal=comma").data.decode("utf-8-sig")
    assert list(csv.DictReader(io.StringIO(text), delimiter=";"))[0].items() >= {  # noqa: RUF015
        ("position_m", "-0,5"),
        ("greenhouse", "Süd; 2"),
    }
