import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.inference.model import CALIBRATION_TILES, load_model
from edge.publish.picture_files import result_names
from tests.doubles.pictures import collage
from tests.doubles.stand_in_tensorrt import StandIn


def save(path, height=90, width=131):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), collage(height, width))
    return path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_each_picture_gets_its_four_files(trusscan, tmp_path):
    outcome = trusscan(
        "segment", save(tmp_path / "row 1.2.png", 301, 613), "--out", tmp_path / "out", "--backend", "cpu"
    )
    assert outcome.status == 0
    assert "Back end: cpu" in outcome.err
    files = contents(tmp_path / "out")
    assert sorted(files) == [f"row 1.2.{ending}" for ending in ("depth.png", "json", "mask.png", "overlay.jpg")]
    depth, mask, overlay = (
        cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        for name, content in sorted(files.items())
        if not name.endswith("json")
    )
    assert depth.shape == mask.shape == overlay.shape[:2] == (301, 613)
    assert (depth.dtype, set(np.unique(mask))) == (np.uint16, {0, 255})
    assert depth[mask > 0].mean() < depth[mask == 0].mean()


def test_heads_are_written_as_plain_json(trusscan, tmp_path):
    assert trusscan("segment", *sorted(CALIBRATION_TILES.glob("*.jpg"))[:12], "--out", tmp_path).status == 0
    documents = [json.loads(file.read_text(), parse_constant=pytest.fail) for file in tmp_path.glob("*.json")]
    heads = [head for document in documents for head in document["heads"]]
    assert heads
    for head in heads:
        assert set(head) == {"tip_xy", "stem_xy", "stem_width_px", "flowers_xy", "confidence"}
        assert len(head["stem_width_px"]) == len(head["stem_xy"])
        assert np.linalg.norm(np.diff([head["tip_xy"], *head["stem_xy"]], axis=0), axis=1).max() <= 20


def test_unreadable_files_are_named_and_the_rest_are_done(trusscan, tmp_path):
    whole = save(tmp_path / "in/z.jpg").read_bytes()
    for name, content in {"empty.png": b"", "text.jpg": b"hello", "cut.jpg": whole[: len(whole) // 2]}.items():
        (tmp_path / "in" / name).write_bytes(content)
    outcome = trusscan("segment", tmp_path / "in", "--out", tmp_path / "out")
    assert outcome.status == 1
    assert all(name in outcome.err for name in ("empty.png", "text.jpg", "cut.jpg"))
    assert {name[0] for name in contents(tmp_path / "out")} == {"z"}


def test_pictures_of_one_name_all_get_results():
    paths = ["a/x.jpg", "b/X.jpg", "c/y.jpg", "c/y.png", "c/z.jpg", "p/d/w.jpg", "q/d/w.jpg", "c/w-1.jpg"]
    names = ["a-x", "b-X", "y-jpg", "y-png", "z", "w-2", "w-3", "w-1"]
    assert list(result_names([Path(path) for path in paths]).values()) == names


def test_other_results_are_replaced_only_when_asked(trusscan, tmp_path):
    first, second, out = save(tmp_path / "a/x.png"), save(tmp_path / "b/x.png", 50), tmp_path / "out"
    assert [trusscan("segment", first, "--out", out).status for _ in range(2)] == [0, 0]
    before = contents(out)
    refusal = trusscan("segment", second, "--out", out)
    assert (refusal.status, contents(out)) == (2, before)
    assert "--overwrite" in refusal.err
    assert trusscan("segment", second, "--out", out, "--overwrite").status == 0
    assert json.loads((out / "x.json").read_text())["height"] == 50


def test_results_beside_their_sources_are_not_taken_for_pictures(trusscan, tmp_path):
    save(tmp_path / "x.png")
    assert [trusscan("segment", tmp_path, "--out", tmp_path).status for _ in range(2)] == [0, 0]
    assert len(contents(tmp_path)) == 5


def test_an_input_is_never_replaced(trusscan, tmp_path):
    shutil.copy(save(tmp_path / "x.png"), tmp_path / "x.mask.png")
    before = contents(tmp_path)
    assert trusscan("segment", tmp_path, "--out", tmp_path, "--overwrite").status == 2
    assert contents(tmp_path) == before


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_full_or_read_only_folder_is_named_once_and_keeps_its_results(trusscan, tmp_path, monkeypatch, fault):
    folder, out, write = save(tmp_path / "rangée 1/é.png").parent, tmp_path / "déjà vu", Path.write_bytes
    save(folder / "f.png")
    assert trusscan("segment", folder, "--out", out).status == 0
    before = contents(out)
    save(folder / "é.png", 50)

    def refuse_overlays(path, content):
        if "overlay" in path.name:
            raise OSError(fault, os.strerror(fault))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", refuse_overlays)
    outcome = trusscan("segment", folder, "--out", out, "--overwrite")
    assert (outcome.status, outcome.err.count(os.strerror(fault)), contents(out)) == (1, 1, before)
    assert str(out) in outcome.err


def test_a_picture_that_runs_out_of_memory_is_named_and_the_rest_are_done(trusscan, tmp_path, monkeypatch):
    def draw(bgr, _):
        return np.empty(1 << 60, np.uint8) if len(bgr) == 50 else bgr

    monkeypatch.setattr("edge.segment_batch.draw_overlay", draw)
    outcome = trusscan("segment", save(tmp_path / "a.png", 50), save(tmp_path / "b.png"), "--out", tmp_path / "out")
    assert (outcome.status, {name[0] for name in contents(tmp_path / "out")}) == (1, {"b"})
    assert "a.png: Out of memory" in outcome.err


@pytest.mark.parametrize(
    ("option", "message"), [("--backend=tensorrt", "TensorRT does not load"), ("--model=.", "context.onnx")]
)
def test_a_missing_back_end_or_model_is_an_error_and_no_fallback(trusscan, tmp_path, monkeypatch, option, message):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    outcome = trusscan("segment", save(tmp_path / "x.png"), "--out", tmp_path / "out", option)
    assert outcome.status == 2
    assert message in outcome.err
    assert not (tmp_path / "out").exists()


def test_build_engines_leaves_a_checked_engine_for_each_graph(trusscan, cuda, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", StandIn(load_model(), cuda))
    monkeypatch.setenv("TRUSSCAN_ENGINE_CACHE", str(tmp_path))
    outcome = trusscan("build-engines")
    assert outcome.status == 0
    assert outcome.out.count("agrees with the reference") == len(list(tmp_path.glob("*.engine"))) >= 2


def test_help_loads_no_heavy_library():
    code = "import sys, edge.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "cv2", "pydantic", "onnxruntime", "torch", "flask", "paho"} & set(loaded)
