"""Where depth is cut, with and without the sensor."""

import cv2
import numpy as np
import pytest

from edge.config.runtime import MaskSettings
from edge.imaging.cpu_mask import CpuMask
from edge.imaging.cut import PAPER_HSV_BAND, hsv_level, jet_colours, make_mask, otsu_level
from tests.doubles.pictures import blotches

HW = 240, 480
PLANT, MISSED_LEAF, SECOND_ROW = np.s_[40:200, 80:200], np.s_[40:60, 200:240], np.s_[:, 320:400]
FAR_LEAFLET = np.s_[100:110, 200:212]


def mask_of(depth, sensor=None, scale_m=0.001, **settings):
    return make_mask(CpuMask(depth, HW, sensor), MaskSettings(**settings), None if sensor is None else scale_m) > 0


def generated(*near):
    depth = np.full(HW, 220, np.uint8)
    for place in near:
        depth[place] = 36
    return depth[::2, ::2]


def sensed(row_m, scale_m=0.001):
    metres = np.full(HW, 4.0)
    metres[SECOND_ROW], metres[PLANT], metres[MISSED_LEAF] = (
        row_m + 0.35,
        row_m + np.linspace(0, 0.1, 120),
        row_m + 0.07,
    )
    metres[FAR_LEAFLET] = row_m + 0.17
    return (metres / scale_m).astype(np.uint16)


@pytest.mark.parametrize("seed", range(5))
def test_the_levels_equal_those_of_opencv_on_every_pixel(seed):
    depth = blotches(seed, 90, 160)
    counts = np.bincount(depth.ravel(), minlength=256)
    assert otsu_level(counts) == cv2.threshold(depth, 0, 255, cv2.THRESH_OTSU)[0] + 1
    in_band = cv2.inRange(cv2.cvtColor(jet_colours(counts)[depth, 0], cv2.COLOR_BGR2HSV), *PAPER_HSV_BAND) > 0
    np.testing.assert_array_equal(depth < hsv_level(counts), in_band)
    assert in_band.mean() == pytest.approx(0.26, abs=0.02)


@pytest.mark.parametrize("threshold", ["fixed", "otsu", "hsv"])
def test_each_route_finds_a_plant_and_none_in_an_even_background(threshold):
    assert mask_of(generated(PLANT), threshold=threshold)[PLANT].mean() > 0.95
    assert not mask_of(generated(), threshold=threshold).any()


def test_the_defaults_keep_a_thin_stem_at_its_width_and_drop_a_speck():
    mask = mask_of(generated(np.s_[:, 100:108], np.s_[50:56, 300:306]))
    assert (mask.sum(axis=1) == 8).all()


@pytest.mark.parametrize(("row_m", "scale_m"), [(0.4, 0.001), (0.9, 0.001), (0.6, 0.0001), (0.6, 0.00025)])
def test_the_sensor_adds_a_missed_leaf_but_not_the_second_row(row_m, scale_m):
    mask = mask_of(generated(PLANT, np.s_[100:130, 330:360]), sensed(row_m, scale_m), scale_m)
    assert mask[PLANT].all()
    assert mask[MISSED_LEAF].all()
    assert mask[FAR_LEAFLET].all()
    assert not mask[SECOND_ROW].any()


def test_the_generator_fills_the_sensors_holes():
    sensor = sensed(0.6)
    sensor[80:140] = 0
    mask = mask_of(generated(PLANT), sensor)
    assert mask[82:138, 80:200].all()
    assert not mask[82:138, 204:].any()


@pytest.mark.parametrize("reading_mm", [0, 1100, 4000])
def test_the_generator_stands_alone_when_the_sensor_fails_close_up(reading_mm):
    sensor = np.full(HW, 1100, np.uint16)
    sensor[PLANT] = reading_mm
    np.testing.assert_array_equal(mask_of(generated(PLANT), sensor), mask_of(generated(PLANT)))


def test_a_plant_that_the_sensor_mostly_sees_through_is_kept():
    sensor = sensed(0.4)
    sensor[40:150, 80:200] = 4000
    assert mask_of(generated(PLANT), sensor)[42:198, 82:198].all()


def test_a_near_wall_is_not_a_plant():
    assert not mask_of(generated(), np.full(HW, 500, np.uint16)).any()
