import io
import json
import shutil

import pytest
from PIL import Image

from edge.dashboard.importer import import_folder
from edge.errors import TrusscanError
from edge.publish.payloads import head_message


@pytest.fixture
def folder(scan_folder, tmp_path):
    return shutil.copytree(scan_folder[0], tmp_path / "scan")


def rewrite(folder, change):
    document = json.loads((folder / "heads.json").read_text())
    change(document)
    (folder / "heads.json").write_text(json.dumps(document))


def test_the_export_of_an_imported_scan_is_its_own_heads_csv(desk, folder):
    assert [import_folder(desk.store, folder).new for _ in range(2)] == [3, 0]
    assert desk.client.get("/heads.csv").data == (folder / "heads.csv").read_bytes()


def test_imported_heads_and_strips_lie_where_the_robot_would_have_put_them(desk, scan_folder):
    folder, scanned = scan_folder
    found = desk.api("pass", pass_id=import_folder(desk.store, folder).pass_id)
    tips = {one["id"]: (one["mosaic_x"], one["mosaic_y"]) for one in found["heads"]}
    assert tips == {plant.record.id: pytest.approx(plant.mosaic_xy, abs=1) for plant in scanned.plants}
    sent = [strip for step in scanned.steps for strip in step.strips][-1]
    (kept,) = [one for one in found["strips"] if one["x_px"] == sent.x_px]
    assert (kept["height_px"], kept["width_px"]) == sent.bgr.shape[:2]
    mosaic, (first, *_, last) = json.loads((folder / "heads.json").read_text())["mosaic"], found["strips"]
    assert (first["x_px"], last["x_px"] + last["width_px"]) == (mosaic["x_px"], mosaic["x_px"] + mosaic["width_px"])
    picture = desk.client.get(f"/pictures/{desk.store.identity}/{kept['picture']}.jpg").data
    assert Image.open(io.BytesIO(picture)).size == (kept["width_px"] // 2, kept["height_px"] // 2)


def test_an_import_fills_in_what_the_broker_lost(desk, scan_folder):
    folder, scanned = scan_folder
    desk.hear("heads", head_message(scanned.plants[0], "camera").model_copy(update={"thumbnail": None}).encode())
    done = import_folder(desk.store, folder)
    assert (done.records, done.new) == ({"heads": 3}, 2)
    assert all(one["picture"] for one in desk.api("pass", pass_id=done.pass_id)["heads"])


def test_missing_pictures_cost_no_plant_and_none_is_read_from_outside_the_folder(desk, folder, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "private.jpg")
    shutil.rmtree(folder / "mosaic")
    names = "../private.jpg", str(tmp_path / "private.jpg"), "plants/99.jpg"
    rewrite(folder, lambda scan: [one.update(picture=name) for one, name in zip(scan["heads"], names, strict=True)])
    done = import_folder(desk.store, folder)
    assert not done.has_mosaic
    assert [one["picture"] for one in desk.api("pass", pass_id=done.pass_id)["heads"]] == [None] * 3


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda scan: scan.update(format=2), "newer trusscan"),
        (lambda scan: scan.pop("pass"), "pass: Field required"),
        (lambda scan: scan["heads"][2].update(stem_diameter_mm="9,5"), "heads.2.stem_diameter_mm"),
        (lambda scan: scan["heads"][2].update(position_m=1e20), "position_m is too large"),
        (lambda scan: scan["heads"][2].update(id=scan["heads"][0]["id"]), "same id"),
        (lambda scan: scan["heads"][2].update(pass_id="other"), "another pass"),
    ],
)
def test_a_wrong_folder_names_the_cause_and_stores_nothing(desk, folder, change, named):
    rewrite(folder, change)
    with pytest.raises(TrusscanError, match=named):
        import_folder(desk.store, folder)
    assert (desk.csv(), desk.api("places")["latest"]) == ([], None)


def test_the_command_imports_the_good_folders_and_names_the_rest(desk, folder, tmp_path, trusscan):
    outcome = trusscan(
        "dashboard", "--import", tmp_path / "none", "--import", folder, "--state-dir", tmp_path / "state"
    )
    assert outcome.status == 1
    assert "no heads.json" in outcome.err
    assert "3 plants, 3 new" in outcome.out
    assert len(desk.csv()) == 3
