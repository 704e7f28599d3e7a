"""Tiles leave no trace in the result."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import TrusscanError
from edge.inference.contract import CONTEXT_STRIDE, DEPTH_STRIDE, HALO_PX, TILE_PX
from edge.inference.cpu_runner import CpuRunner
from edge.inference.model import load_model
from edge.inference.tiles import Tile, canvas_hw, plan_tiles
from tests.doubles.pictures import collage

ONE_PERCENT = 0.01 * 255
INTERIOR_PX = 512  # one tile from the cut; nearer than this, the crop has taken away what the generator looks at


@pytest.fixture(scope="module")
def runner():
    return CpuRunner(load_model())


@pytest.fixture(scope="module")
def panorama(runner):
    bgr = collage(720, 6400)
    return bgr, runner.infer(bgr)


def untiled(runner, bgr):
    height, width = canvas_hw(*bgr.shape[:2])
    return runner.infer(bgr, tiles=[Tile(0, 0, width, height, 0, 0, width, height)])


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 1600), st.integers(1, 2600), st.booleans())
def test_cores_cover_the_picture_once_and_keep_a_halo_from_inner_edges(height, width, clip):
    rows, columns = canvas_hw(height, width)
    covered = np.zeros((rows, columns), np.uint8)
    for tile in plan_tiles(height, width, clip):
        covered[tile.top : tile.bottom, tile.left : tile.right] += 1
        assert all(value % CONTEXT_STRIDE == 0 for value in tile)
        axes = (tile.x, tile.width, tile.left, tile.right, columns), (tile.y, tile.height, tile.top, tile.bottom, rows)
        for start, length, core_start, core_end, canvas in axes:
            assert length == TILE_PX or (clip and length < TILE_PX)
            assert start == 0 or core_start - start >= HALO_PX
            assert start + length == canvas or core_end + HALO_PX <= start + length < canvas
    assert (covered[:height, :width] == 1).all()


def test_camera_frames_take_few_tiles():
    assert [len(plan_tiles(*hw, clip=False)) for hw in ((480, 848), (720, 1280), (1080, 1920))] == [2, 6, 12]


def test_a_sliver_that_would_pad_to_gigabytes_is_refused():
    with pytest.raises(TrusscanError, match="900000x2 px"):
        canvas_hw(2, 900_000)


def test_a_panorama_equals_the_untiled_result(runner, panorama):
    bgr, tiled = panorama
    whole = untiled(runner, bgr)
    assert tiled.depth.std() > 10
    np.testing.assert_array_equal(tiled.depth, whole.depth)
    np.testing.assert_array_equal(tiled.organs, whole.organs)


def test_cropping_a_panorama_moves_no_interior_column(runner, panorama):
    bgr, full = panorama
    moved = np.abs(runner.infer(bgr[:, 640:]).depth.astype(int) - full.depth[:, 640 // DEPTH_STRIDE :]).mean(axis=0)
    assert moved[INTERIOR_PX // DEPTH_STRIDE :].max() <= ONE_PERCENT


@pytest.mark.parametrize("hw", [(1, 1), (7, 513), (497, 499), (530, 1001)])
def test_any_size_equals_the_untiled_result(runner, hw):
    bgr = collage(*hw)
    maps, whole = runner.infer(bgr), untiled(runner, bgr)
    assert maps.depth.shape == tuple((side + 1) // 2 for side in hw)
    np.testing.assert_array_equal(maps.depth, whole.depth)
    np.testing.assert_array_equal(maps.organs, whole.organs)
