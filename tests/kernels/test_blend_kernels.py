"""blend.cu and its twin."""

import gc

import numpy as np
import pytest

from edge.imaging.canvas import Panels, Placement
from edge.imaging.cpu_canvas import CpuCanvas
from edge.imaging.gpu_canvas import GpuCanvas
from edge.imaging.resident import ResidentFrames
from tests.doubles.pictures import blotches

HEIGHT, WIDTH = 90, 300


@pytest.fixture
def canvases(device):
    return CpuCanvas(HEIGHT, WIDTH), GpuCanvas(device, ResidentFrames(device), HEIGHT, WIDTH)


def random_frame(seed, height, width):
    mask = (blotches(seed, height, width) > 128).astype(np.uint8) * 255
    return Panels(blotches(seed, height, width, 3), blotches(seed + 1, (height + 1) // 2, (width + 1) // 2), mask)


def flat_frame(value):
    return Panels(*(np.full(shape, value, np.uint8) for shape in ((HEIGHT, 100, 3), (HEIGHT // 2, 50), (HEIGHT, 100))))


def test_blending_is_within_one_level_of_opencv(canvases):
    rng = np.random.default_rng(0)
    for seed in range(60):
        height, width = rng.integers(2, 120), rng.integers(2, 200)
        seam = (rng.integers(-10, width + 10) + rng.integers(-3, 4, height).cumsum()).astype(np.int32)
        x, y, feather = (int(value) for value in rng.integers((-700, -100, 0), (700, 100, 17)))
        place = Placement(x, y, seam, bool(seed % 2), feather, float(rng.choice([1, 0.8, 1.37])))
        before = random_frame(seed, HEIGHT, WIDTH)
        for canvas in canvases:
            canvas.write(seed * 31, before._replace(depth=before.bgr[..., 0]))
            canvas.lay(random_frame(seed + 100, height, width), place)
        twin, kernel = (canvas.read(-seed * 17, WIDTH) for canvas in canvases)
        np.testing.assert_allclose(kernel.bgr, twin.bgr.astype(int), atol=1)
        np.testing.assert_allclose(kernel.depth, twin.depth.astype(int), atol=1)
        np.testing.assert_array_equal(kernel.mask, twin.mask)


@pytest.mark.parametrize(
    ("rightwards", "colours", "masked"),
    [
        (True, [0, 0, 0, 0, 51, 102, 153, 204, 255], [0] * 4 + [255] * 5),
        (False, [204, 153, 102, 51, 0, 0, 0, 0, 0], [255] * 4 + [0] * 5),
    ],
)
def test_colour_fades_from_the_seam_and_the_mask_is_cut_there(canvases, rightwards, colours, masked):
    for canvas in canvases:
        canvas.lay(flat_frame(255), Placement(WIDTH - 42, 0, np.full(HEIGHT, 40, np.int32), rightwards, feather_px=4))
        stretch = canvas.read(WIDTH - 6, 9)
        assert stretch.bgr[7, :, 1].tolist() == stretch.depth[7].tolist() == colours
        assert stretch.mask[7].tolist() == masked


def test_more_columns_than_the_ring_has_are_refused(canvases):
    for canvas in canvases:
        with pytest.raises(ValueError, match="do not fit"):
            canvas.read(0, WIDTH + 1)


def test_a_dropped_canvas_gives_its_memory_back(device):
    GpuCanvas(device, ResidentFrames(device), HEIGHT, WIDTH)
    gc.collect()
    assert not device.call(lambda: device.reserved_bytes)
