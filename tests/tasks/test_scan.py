"""`trusscan scan --task`, from the command line to the files, the broker and the dashboard's store."""

import csv
import json
import subprocess
import sys
from contextlib import closing, nullcontext
from pathlib import Path

import jsonschema
import pytest

from edge.config import load_config
from edge.dashboard.export import Selection, table
from edge.dashboard.importer import import_folder
from edge.dashboard.store import Store
from edge.errors import TrusscanError, UsageError
from edge.tasks import EXTRA_TASKS, task_kind
from tests.broker import Listener, Mosquitto, until

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"
ALL = "--task", "heads,fruit", "--task", "NET", "--task", "cover"


@pytest.fixture
def scan(drawn, opened, trusscan, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.segmenter.Segmenter", lambda config: nullcontext(drawn[1]))
    return lambda *options: trusscan("scan", drawn[0], "--out", tmp_path / "out", "--row", "=12", *options)


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_each_task_gets_its_tables_its_pictures_and_its_part_of_the_report(scan, opened, tmp_path):
    outcome, out = scan(*ALL), tmp_path / "out"
    assert "Plants: 1. Fruit: 4 (2 green, 2 ripe). Melon net: 4 (2 netted, 2 smooth)." in outcome.out
    assert [(task.name, task.closed) for task in opened] == [(name, True) for name in EXTRA_TASKS]
    summary = json.loads((out / "heads.json").read_text())["pass"]
    assert summary["findings"]["fruit"]["spreads"]["diameter_mm"]["median"] == 52.5
    assert "A note of net." in summary["notes"]
    for task in EXTRA_TASKS:
        found = rows(out / f"{task}.csv")
        assert tuple(found[0]) == task_kind(task).columns
        assert [row["id"] for row in found] == [f"{summary['pass_id']}-{task}-000{n}" for n in (1, 2, 3, 4)]
        assert [float(row["position_m"]) for row in found] == pytest.approx([0.5, 0.9, 1.3, 1.3])
        assert found[0]["row"] == "'=12"
        records = json.loads((out / f"{task}.json").read_text())["records"]
        assert all((out / record["picture"]).read_bytes().startswith(b"\xff\xd8") for record in records)
        assert f"<h2>{task_kind(task).title}</h2>" in (out / "report.html").read_text()


def test_a_pass_that_looks_down_loads_no_generator_and_claims_no_heads_or_masks(scan, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.segmenter.Segmenter", None)
    with Mosquitto(tmp_path) as broker, Listener(broker.port) as heard:
        assert scan("--task", "cover", "--broker", broker.url).status == 0
        (summary,) = until(lambda: heard["passes"])
    assert (summary["tasks"], summary["frames_registered"], summary["length_m"]) == (["cover"], 12, 1.1)
    assert (len(heard["cover"]), heard["masks"], heard["heads"]) == (4, [], [])
    files = {path.name for path in (tmp_path / "out").iterdir() if path.is_file()}
    assert files == {"cover.csv", "cover.json", "heads.json", "mosaic.jpg", "report.html"}


def test_each_topic_carries_its_documented_payload_before_the_summary(scan, tmp_path):
    with Mosquitto(tmp_path) as broker, Listener(broker.port) as heard:
        scan(*ALL, "--broker", broker.url)
        until(lambda: heard["passes"])
    assert heard.raw[-1].topic.endswith("/passes")
    for leaf in (*EXTRA_TASKS, "passes"):
        for payload in heard[leaf]:
            jsonschema.validate(payload, json.loads((SCHEMAS / f"{leaf}.json").read_text()))
    assert {task: len(heard[task]) for task in EXTRA_TASKS} == dict.fromkeys(EXTRA_TASKS, 4)
    assert {message.qos for message in heard.raw if message.topic.endswith("/fruit")} == {1}


def test_overwriting_removes_an_earlier_scans_tasks_but_not_the_users_own_file(scan, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "cover.csv").write_text("my weighed plants")
    assert "cover.csv" in scan("--task", "cover").err
    assert scan("--task", "fruit").status == 0
    assert scan("--overwrite").status == 0
    assert not list(out.rglob("fruit*"))
    assert (out / "cover.csv").read_text() == "my weighed plants"


def test_a_recording_is_placed_as_a_live_pass_would_be(scan, tmp_path):
    assert "--start-position-m" in scan("--direction", "down").err
    assert "Wrong --direction" in scan("--direction", "left", "--start-position-m", 80).err
    scan("--task", "net", "--side", " Left", "--direction", "Down", "--start-position-m", 80)
    found = rows(tmp_path / "out" / "net.csv")
    assert [float(row["position_m"]) for row in found] == pytest.approx([78.9, 78.9, 79.3, 79.7])
    assert found[0]["side"] == "left"


def test_the_export_of_an_imported_scan_is_its_own_csv(scan, tmp_path):
    scan(*ALL)
    with closing(Store(tmp_path / "state", 1)) as store:
        (tmp_path / "out" / "net.json").rename(tmp_path / "net.json")
        with pytest.raises(TrusscanError, match=r"no net\.json"):
            import_folder(store, tmp_path / "out")
        (tmp_path / "net.json").rename(tmp_path / "out" / "net.json")
        assert [import_folder(store, tmp_path / "out").new for _ in range(2)] == [13, 0]
        for task in EXTRA_TASKS:
            assert "".join(table(store, Selection(), task)).encode() == (tmp_path / "out" / f"{task}.csv").read_bytes()


@pytest.mark.parametrize("written", ['["Fruit", "heads", "fruit"]', '"fruit, heads"', '"HEADS fruit"'])
def test_tasks_are_read_as_people_write_them(written, tmp_path):
    (tmp_path / "a.toml").write_text(f"tasks = {written}")
    assert load_config(tmp_path / "a.toml").tasks == ("heads", "fruit")


@pytest.mark.parametrize("wrong", ["fruits", [], "", 3])
def test_a_wrong_task_is_refused_with_the_choices(wrong):
    with pytest.raises(UsageError, match="one or more of heads, fruit, net, cover"):
        load_config(None, {"tasks": wrong})


def test_a_scan_of_heads_imports_nothing_of_the_other_tasks(drawn, tmp_path):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from edge.cli import main; main()"
    command = [sys.executable, "-c", script, "scan", drawn[0], "--out", tmp_path]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    ours = [name.split(".") for name in modules if name.startswith("edge.")]
    assert ["edge", "scan", "pipeline"] in ours
    assert [name for name in ours if name[1] != "cli" and name[1] != "config" and set(name) & set(EXTRA_TASKS)] == []
