"""mask.cu and its twin against OpenCV's plain chain."""

import cv2
import numpy as np
import pytest

from edge.config.runtime import MaskSettings
from edge.imaging.cpu_mask import CpuMask
from edge.imaging.cut import Cut
from edge.imaging.gpu_mask import GpuMask
from edge.imaging.resident import ResidentFrames
from tests.doubles.pictures import blotches

SIZES = [(1, 1), (2, 33), (37, 5), (64, 256), (99, 257), (131, 575), (480, 848)]


def plain_chain(depth, hw, sensor, cut, settings):
    large = cv2.resize(depth, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR_EXACT)[: hw[0], : hw[1]]
    near = large < cut.level
    if cut.sensor_limit:
        near = np.where(sensor > 0, sensor < cut.sensor_limit, near)
    mask = near.astype(np.uint8) * 255
    steps = {cv2.MORPH_OPEN: settings.open_px, cv2.MORPH_CLOSE: settings.close_px, cv2.MORPH_ERODE: settings.erode_px}
    for operation, size in steps.items():
        mask = cv2.morphologyEx(mask, operation, np.ones((size, size), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
    return mask * (stats[:, cv2.CC_STAT_AREA] >= settings.speck_px)[labels]


def on_gpu(device, depth, hw, sensor):
    slot = ResidentFrames(device).admit(np.zeros((*hw, 3), np.uint8))
    assert device.upload(slot.depth_buffer, depth) == slot.depth
    return GpuMask(device, slot, device.upload("sensor", sensor))


def scene(seed, hw):
    rng = np.random.default_rng(seed)
    depth = blotches(seed, (hw[0] + 1) // 2, (hw[1] + 1) // 2, size_px=rng.choice([2, 6, 20]))
    sensor = blotches(seed + 1, *hw).astype(np.uint16) * 12
    sensor[blotches(seed + 2, *hw) < 90] = 0
    return depth, sensor


def assert_all_equal(device, depth, hw, sensor, cut, settings):
    expected = plain_chain(depth, hw, sensor, cut, settings)
    np.testing.assert_array_equal(CpuMask(depth, hw, sensor).make(cut, settings), expected)
    np.testing.assert_array_equal(device.call(lambda: on_gpu(device, depth, hw, sensor).make(cut, settings)), expected)
    return expected


@pytest.mark.parametrize("hw", SIZES)
def test_the_chain_equals_opencvs_for_any_settings(device, hw):
    for seed in range(12):
        rng = np.random.default_rng([seed, *hw])
        sizes = dict(zip(("open_px", "close_px", "erode_px"), rng.choice([1, 1, 3, 3, 5, 13], 3).tolist(), strict=True))
        settings = MaskSettings(**sizes, speck_px=int(rng.choice([0, 2, 20, 64, 900])))
        cut = Cut(int(rng.integers(90, 200)), int(rng.choice([0, 1500])))
        depth, sensor = scene(seed, hw)
        assert_all_equal(device, depth, hw, sensor, cut, settings)


def test_the_largest_squares_reach_across_blocks(device):
    hw, settings = (300, 700), MaskSettings(open_px=13, close_px=13, erode_px=13)
    depth = blotches(1, 150, 350, size_px=14, noise=2)
    assert 0.05 < assert_all_equal(device, depth, hw, scene(0, hw)[1], Cut(150), settings).mean() / 255 < 0.95


@pytest.mark.parametrize("density", [0.1, 0.3, 0.41, 0.6, 0.9])
def test_islands_of_noise_are_counted_exactly(device, density):
    """Near 0.41, islands that touch at corners grow long and tangled."""
    hw = 240, 427
    sensor = np.where(np.random.default_rng(3).random(hw) < density, 500, 2000).astype(np.uint16)
    for speck_px in (2, 7, 300):
        settings = MaskSettings(open_px=1, close_px=1, speck_px=speck_px)
        assert_all_equal(device, scene(0, hw)[0], hw, sensor, Cut(128, 1000), settings)


@pytest.mark.parametrize("level", [0, 256])
def test_an_empty_and_a_full_mask_stay_so(device, level):
    depth, sensor = scene(0, (75, 101))
    mask = assert_all_equal(device, depth, (75, 101), sensor, Cut(level), MaskSettings(erode_px=3))
    assert (mask == min(level, 255)).all()


@pytest.mark.parametrize("hw", SIZES)
def test_the_histograms_equal_their_twins(device, hw):
    depth, sensor = scene(5, hw)
    twin = CpuMask(depth, hw, sensor)
    steps = device.call(on_gpu, device, depth, hw, sensor)
    np.testing.assert_array_equal(device.call(steps.count_levels), twin.count_levels())
    np.testing.assert_array_equal(device.call(steps.count_returns, 128, 10), twin.count_returns(128, 10))
