"""Fruit, net and cover in the store, its views and its exports."""

import csv

import pytest

from tests.dashboard.payloads import ending, finding, head, place

LATER, NEXT_WEEK = "2026-05-05T09:00:00+02:00", "2026-05-11T09:00:00+02:00"


def fruit_pass(desk, positions_m, length_m=10, **where):
    where = place(**where)
    desk.hear("fruit", *(finding("fruit", n, where, position_m=at) for n, at in enumerate(positions_m)))
    desk.hear("passes", ending(0, where, tasks=["fruit"], length_m=length_m))


def weeks(desk):
    return desk.api("fruit/weeks", greenhouse="A")["weeks"]


def test_a_finding_that_comes_twice_is_stored_once_and_a_lost_one_is_missed(desk):
    desk.hear("fruit", *(finding("fruit", n) for n in (0, 1, 1, 2)))
    desk.hear("passes", ending(0, tasks=["fruit"], length_m=6, findings={"fruit": {"count": 4}}))
    found = desk.api("fruit/pass", pass_id="p1")
    assert (len(found["records"]), found["not_received"]) == (3, 1)
    assert found["totals"]["per_m"] == pytest.approx({"ripe": 2 / 6, "green": 1 / 6}, abs=0.001)
    desk.hear("fruit", finding("fruit", 3))
    assert (weeks(desk)[0]["count"], weeks(desk)[0]["means"]) == (4, {"diameter_mm": 51.5})


def test_a_pass_without_heads_is_no_empty_row_of_plants(desk):
    desk.hear("heads", head(1))
    fruit_pass(desk, [1], pass_id="p2", time=LATER)
    fruit_pass(desk, [], pass_id="p3", row="13")
    tasks = desk.api("places")["tasks"]
    assert (tasks["heads"]["greenhouses"][0]["rows"], tasks["fruit"]["greenhouses"][0]["rows"]) == (
        ["12"],
        ["12", "13"],
    )
    assert tasks["net"]["latest"] is None
    assert desk.api("pass", greenhouse="A", row="12")["pass_id"] == "p1"
    assert desk.api("fruit/pass", pass_id="p1") is None
    assert desk.api("fruit/pass", pass_id="p3")["totals"]["count"] == 0


@pytest.mark.parametrize(
    ("again_m", "counted"),
    [([0, 9], 2), ([4, 5], 3), ([11, 20], 5), ([], 3)],
    ids=["the whole row", "a short piece", "the rest of the row", "nothing"],
)
def test_a_stretch_that_is_scanned_twice_in_a_week_counts_once(desk, again_m, counted):
    fruit_pass(desk, [0, 5, 10])
    fruit_pass(desk, again_m, pass_id="p2", time=LATER)
    assert [week["count"] for week in weeks(desk)] == [counted]


def test_sides_add_up_weeks_do_not_and_a_pass_without_a_length_has_no_rate(desk):
    fruit_pass(desk, [0, 5, 10])
    fruit_pass(desk, [1], pass_id="p2", side="right")
    fruit_pass(desk, [None] * 5, None, pass_id="p3", row="13")
    fruit_pass(desk, [None], None, pass_id="p4", time=NEXT_WEEK)
    first, second = weeks(desk)
    assert (first["count"], sum(first["per_m"].values())) == (9, pytest.approx(4 / 20))
    assert (second["week"], second["count"], second["per_m"]) == ("2026-W20", 1, None)


def test_the_mean_cover_weighs_each_stretch_by_its_length(desk):
    desk.hear("cover", *(finding("cover", n, length_m=m, cover_percent=c) for n, m, c in ((0, 0.6, 80), (2, 0.2, 0))))
    assert desk.api("cover/pass", pass_id="p1")["totals"]["means"] == {"cover_percent": 60}


def test_the_export_is_filtered_and_in_the_order_of_the_rows(desk):
    for number, row in enumerate(["10", "2", "=1"]):
        fruit_pass(desk, [2.5, 1.5], pass_id=f"p{number}", row=row, time=NEXT_WEEK if number == 2 else LATER)
    text = desk.client.get("/fruit.csv?to_week=2026-W19&decimal=comma").data.decode("utf-8-sig")
    found = [(row["row"], row["position_m"]) for row in csv.DictReader(text.splitlines(), delimiter=";")]
    assert found == [("2", "1,5"), ("2", "2,5"), ("10", "1,5"), ("10", "2,5")]
    assert desk.api("fruit/count", row="=1", robot="r1") == {"fruit": 2}
    assert b",'=1," in desk.client.get("/fruit.csv").data
    assert desk.client.get("/fruit.csv?rows=2").status_code == 400


@pytest.mark.parametrize("wrong", [{"diameter_mm": "big"}, {"position_m": 1e300}, {"id": None}])
def test_a_malformed_finding_is_skipped_and_counted(desk, wrong):
    desk.hear("fruit", finding("fruit", 0, **wrong))
    assert (desk.api("live")["skipped"]["count"], desk.api("places")["latest"]) == (1, None)


def test_an_oversized_request_is_refused_unread(desk):
    assert desk.post("command", robot="r1", command={"row": "x" * 100_000}).status_code == 413
