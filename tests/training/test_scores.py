import json

import cv2
import numpy as np
import pytest

from edge.imaging.cut import JET_BGR
from edge.measure.heads import Head
from edge.training.labelled import Target, jet_rank, read_set, split
from edge.training.scores.masks import area_under, roc, score_mask
from edge.training.scores.organs import score_organs

TARGET = Target(
    plant="a",
    tip_xy=(100, 100),
    stem_xy=[(100, 100), (400, 500)],
    flowers_xy=[(300, 200), (312, 200)],
    stem_edges_xy=[((240, 300), (260, 300))],
)


def make_set(folder, plants=8, frames=2):
    labels = {}
    for name in ("color", "truth", "depth_coloured"):
        (folder / name).mkdir(parents=True)
    for n in range(plants * frames):
        truth, coloured = np.zeros((90, 160), np.uint8), np.zeros((90, 160, 3), np.uint8)
        truth[:, 40:80], coloured[:, 50:90] = 255, JET_BGR[0]
        cv2.imwrite(folder / f"color/{n}.jpg", coloured)
        cv2.imwrite(folder / f"truth/{n}.png", truth)
        cv2.imwrite(folder / f"depth_coloured/{n}.png", coloured)
        labels[str(n)] = TARGET.model_dump() | {"plant": f"p{n // frames}"}
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder


def test_fn_and_fp_are_shares_of_the_true_area_and_grey_is_not_scored():
    truth = np.array([[255, 255, 255, 255, 0, 0, 0, 128]], np.uint8)
    mask = np.array([[0, 255, 255, 255, 255, 255, 0, 255]], np.uint8)
    score = score_mask(truth, mask, 255 - mask)
    assert (score.iou, score.fn, score.fp) == (0.5, 0.25, 0.5)


def test_auc_is_the_chance_that_a_plant_pixel_is_nearer_than_a_background_one():
    truth, depth = np.array([[255, 255, 0, 0]], np.uint8), np.array([[10, 30, 20, 40]], np.uint8)
    assert area_under(roc(score_mask(truth, truth, depth).levels)) == 0.75


def test_a_labelled_width_is_taken_at_right_angles_to_a_leaning_stem():
    assert TARGET.widths()[0][1] == pytest.approx(16)


def test_one_reported_flower_matches_one_true_flower_only():
    line, flowers = TARGET.line() + np.array([3, 4]), np.array([[305.0, 200], [600, 600]])
    score = score_organs(TARGET, [Head(line[0], line, np.full(len(line), 17.0), flowers, flowers, 0.9)])
    assert (score.tip_error_px, score.flowers_matched, score.flowers_reported) == (5, 1, 2)
    assert score.width_errors_px == [pytest.approx(1)]


def test_coloured_depth_reads_back_as_its_order():
    ranks = jet_rank(np.array([[*JET_BGR, (0, 0, 0)]], np.uint8))[0]
    assert ranks[:5] == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=0.02) and np.isnan(ranks[5])


def test_folds_split_by_plant_and_cover_each_once(tmp_path):
    frames = read_set(make_set(tmp_path))
    folds = [split(frames, fold) for fold in range(4)]
    assert all(not {f.plant for f in kept} & {f.plant for f in out} for kept, out in folds)
    assert sorted(f.name for _, out in folds for f in out) == sorted(f.name for f in frames)


def test_eval_names_a_broken_frame_and_scores_the_rest(trusscan, tmp_path):
    folder, figures = make_set(tmp_path / "set", plants=2), tmp_path / "new/figures.json"
    (folder / "truth/1.png").write_bytes(b"not a picture")
    result = trusscan("eval", folder, "--method", "sensor", "--json", figures, "--plot", tmp_path / "roc.svg")
    assert result.status == 1 and "1.png" in result.err
    assert json.loads(figures.read_text()).items() >= {"frames": 3, "iou": 0.6, "fn": 0.25, "fp": 0.25}.items()
    assert "AUC" in (tmp_path / "roc.svg").read_text()
    assert trusscan("eval", folder, "--method", "sensor", "--json", figures).status == 2


def test_eval_says_what_a_folder_lacks(trusscan, tmp_path):
    result = trusscan("eval", tmp_path)
    assert result.status == 2 and "color/" in result.err


def test_eval_names_the_option_that_is_missing(trusscan, tmp_path):
    paper = trusscan("eval", tmp_path, "--method", "paper")
    (tmp_path / "heads.json").write_text("{}")
    scanned = trusscan("eval", tmp_path)
    assert paper.status == 2 and "--model" in paper.err
    assert scanned.status == 2 and "--truth" in scanned.err
