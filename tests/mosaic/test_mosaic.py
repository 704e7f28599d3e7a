"""The mosaic of a drawn row, whose stems are red."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx
from scipy import ndimage

from edge.mosaic.chunks import CHUNK_PX
from edge.mosaic.preview import MAX_PIXELS, RULER_PX, Preview
from tests.doubles.row import HEIGHT, WIDTH, Row, some_plants

PLANTS = some_plants(6, seed=3)
END_M = PLANTS[-1].x_m + 0.6


def stems_in(bgr):
    labels, _ = ndimage.label((bgr[..., 2] > 150) & (bgr[..., 1] < 110))
    return sorted(
        (box for box in ndimage.find_objects(labels) if box[0].stop - box[0].start > 8), key=lambda b: b[1].start
    )


@pytest.mark.parametrize(
    "xs",
    [
        np.arange(0, END_M, 0.04),
        np.arange(END_M, 0, -0.04),
        np.arange(0, END_M, 0.25),
        np.r_[np.arange(1.5, 0, -0.08), np.arange(0, END_M, 0.08)],
    ],
    ids=["rightwards", "leftwards", "long steps", "both ends"],
)
def test_each_stem_shows_once_and_unbroken_under_its_mark_and_the_ruler(xs, tmp_path):
    row = Row(PLANTS)
    scanned = row.scan(row.drive(xs, fps=2), mosaic_dir=tmp_path)
    preview = Preview.open(tmp_path)
    bgr = preview.panel(0)
    stems = stems_in(bgr)
    assert len(stems) == len(PLANTS)
    assert all(rows.stop >= HEIGHT - 15 for rows, _ in stems)
    assert bgr[5 : HEIGHT - 5, :, 1].max(axis=0).min() > 30  # no blank column
    for x, y in (preview.place(plant.mosaic_xy) for plant in scanned.plants):
        assert bgr[y + 3, x - 5 : x + 6, 2].max() > 150
    marks = sorted(preview.place(plant.mosaic_xy)[0] for plant in scanned.plants)
    assert preview.columns_at([plant.x_m for plant in PLANTS]) == approx(marks, abs=25)
    assert preview.panel(1).shape == preview.panel(2).shape == bgr.shape[:2]
    assert set(np.unique(preview.panel(2))) == {0, 255}


def test_flickering_exposure_leaves_no_bands(tmp_path):
    row = Row(PLANTS)
    frames = row.drive(np.arange(0, END_M, 0.05))
    gains = np.r_[1, np.random.default_rng(0).uniform(0.7, 1.1, len(frames) - 1)]
    flickering = [replace(f, bgr=cv2.convertScaleAbs(f.bgr, alpha=gain)) for f, gain in zip(frames, gains, strict=True)]
    row.scan(flickering, mosaic_dir=tmp_path)
    level = cv2.blur(Preview.open(tmp_path).panel(0)[5 : HEIGHT - 5, :, 1].mean(axis=0)[None], (60, 1))[0]
    assert np.abs(level[60:] / level[:-60] - 1).max() < 0.1


def test_strips_come_during_the_pass_with_their_metres():
    row = Row(PLANTS)
    strips = [strip for step in row.scan(row.drive(np.arange(0, END_M, 0.08))).steps for strip in step.strips]
    assert [strip.x_px for strip in strips] == [n * CHUNK_PX for n in range(len(strips))]
    assert len(strips) >= 3
    assert strips[1].bgr.shape == (HEIGHT, CHUNK_PX, 3)
    assert strips[1].right_m == approx(strips[2].left_m, abs=0.02)
    assert strips[2].right_m - strips[2].left_m == approx(CHUNK_PX * 0.74 / 457.5, rel=0.1)


def test_a_mosaic_that_cannot_be_saved_costs_no_plant(tmp_path):
    (tmp_path / "file").touch()
    row = Row(PLANTS)
    scanned = row.scan(row.drive(np.arange(0, END_M, 0.1)), mosaic_dir=tmp_path / "file" / "mosaic")
    assert scanned.summary.heads == len(PLANTS)
    assert "could not be saved" in scanned.summary.notes[0]


def test_the_preview_of_a_200_m_row_is_bounded_and_skips_deleted_chunks(tmp_path):
    row = Row(PLANTS)
    row.scan(row.drive([0.7, 0.8, 0.9]), mosaic_dir=tmp_path)
    short = Preview.open(tmp_path)
    assert short.scale == 1
    assert short.size_wh == approx((WIDTH + 124, HEIGHT + RULER_PX), abs=4)
    (tmp_path / "index.json").write_text(short.index.model_copy(update={"right": 260_000}).model_dump_json())
    picture = Preview.open(tmp_path).panel(0)
    assert picture[:-RULER_PX, :, 0].size <= MAX_PIXELS
    assert picture[10, 10].any()
