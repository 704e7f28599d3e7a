"""Renaming and removing a stored pass."""

from tests.dashboard.payloads import ending, finding, head, place, strip

ROW_21 = {"greenhouse": "B", "row": " 21", "side": "Right"}


def store_pass(desk, where):
    desk.hear("heads", head(1, where))
    desk.hear("fruit", finding("fruit", 0, where))
    desk.hear("mosaic", strip(0, pass_id=where["pass_id"]))
    desk.hear("passes", ending(2, where, tasks=["heads", "fruit"]))


def test_a_renamed_pass_takes_its_records_along_and_those_that_come_late(desk):
    store_pass(desk, place())
    assert desk.post("move", pass_id="p1", place=ROW_21).status_code == 200
    desk.hear("heads", head(1), head(2))
    desk.hear("fruit", finding("fruit", 1))
    assert [(row["greenhouse"], row["row"], row["side"]) for row in desk.csv()] == [("B", "21", "right")] * 2
    assert desk.client.get("/fruit.csv").text.count(",B,21,right,") == 2
    assert desk.api("crop", greenhouse="A")["rows"] == []
    assert desk.api("crop", greenhouse="B")["rows"][0]["weeks"]["2026-W19"]["plants"] == 2


def test_a_pass_that_is_still_running_keeps_its_name(desk):
    desk.hear("heads", head(1))
    assert "has ended" in desk.post("move", pass_id="p1", place=ROW_21).json["error"]
    assert desk.csv()[0]["row"] == "12"


def test_removing_a_pass_leaves_the_store_as_it_was_without_it(desk):
    def contents():
        with desk.store.reading() as db:
            return [line for line in db.iterdump() if '"about"' not in line and "sqlite_sequence" not in line]

    store_pass(desk, place())
    before = contents()
    store_pass(desk, place("p2", time="2026-05-05T09:00:00+02:00"))
    assert desk.post("remove", pass_id="p2").status_code == 200
    assert contents() == before
