"""Geometry alone: domes on a plane, ray-traced, with a perfect mask."""

from dataclasses import replace

import numpy as np
import pytest

from edge.config.cover import CoverSettings
from edge.config.scan import MountSettings
from edge.cover.size import survey
from edge.measure.lens import Lens
from edge.sources.frame import Frame, Intrinsics

WIDTH, HEIGHT, FOCAL_PX, ABOVE_M = 424, 320, 400.0, 1.0


def scene(domes, tilt_deg=0, stand_m=0.0, pot_radius_m=0.0):
    """Each dome is x, y, radius and height in metres, and stands `stand_m` above the ground."""
    tilt = np.radians(tilt_deg)
    u, v = np.meshgrid((np.arange(WIDTH) - 211.5) / FOCAL_PX, (np.arange(HEIGHT) - 159.5) / FOCAL_PX)
    rays = np.dstack([u, v * np.cos(tilt) + np.sin(tilt), v * np.sin(tilt) - np.cos(tilt)])
    eye = np.array([0, -ABOVE_M * np.tan(tilt), ABOVE_M])
    depth, mask = -ABOVE_M / rays[..., 2], np.zeros(u.shape, np.uint8)
    for x, y, radius, height in domes:
        to_pot = (stand_m - ABOVE_M) / rays[..., 2]
        on_pot = np.linalg.norm(eye[:2] + rays[..., :2] * to_pot[..., None] - (x, y), axis=2) < pot_radius_m
        depth = np.where(on_pot, np.minimum(to_pot, depth), depth)
        start, way = (eye - (x, y, stand_m)) / (radius, radius, height), rays / (radius, radius, height)
        a, b, c = (way**2).sum(axis=2), way @ start, start @ start - 1
        hit = (-b - np.sqrt((b**2 - a * c).clip(0))) / a
        seen = (b**2 > a * c) & (hit < depth) & (hit < to_pot)
        depth, mask[seen] = np.where(seen, hit, depth), 255
    lens = Intrinsics(FOCAL_PX, FOCAL_PX, 211.5, 159.5)
    return Frame("bed", np.dstack([mask] * 3), None, (depth * 1000).round().astype(np.uint16), 0.001, lens), mask


def measure(frame, mask, **settings):
    return survey(frame, mask, Lens.of(frame, MountSettings()), CoverSettings(**settings))


@pytest.mark.parametrize(("tilt_deg", "x_m"), [(0, 0), (0, 0.25), (20, 0)])
def test_a_dome_has_its_true_size_wherever_the_camera_points(tilt_deg, x_m):
    bed = measure(*scene([(x_m, 0, 0.12, 0.1)], tilt_deg))
    (plant,) = bed.plants
    assert bed.ground.tilt_deg == pytest.approx(tilt_deg, abs=0.3)
    assert plant.sizes["height_mm"] == pytest.approx(100, rel=0.02)
    assert plant.sizes["diameter_mm"] == pytest.approx(240, rel=0.02)
    assert plant.sizes["leaf_area_cm2"] == pytest.approx(np.pi * 12**2, rel=0.07)  # its sheer flank hides its foot
    assert plant.sizes["volume_cm3"] == pytest.approx(2 / 3 * np.pi * 12**2 * 10, rel=0.08)
    assert plant.place_m[0] == pytest.approx(x_m, abs=0.01)


def test_touching_plants_are_measured_apart():
    large, small = measure(*scene([(-0.1, 0, 0.12, 0.12), (0.09, 0, 0.08, 0.06)])).plants
    assert [large.sizes["diameter_mm"], small.sizes["diameter_mm"]] == pytest.approx([240, 160], rel=0.04)
    assert [large.sizes["height_mm"], small.sizes["height_mm"]] == pytest.approx([120, 60], rel=0.03)


def test_a_plant_that_neighbours_hem_in_keeps_only_its_height():
    middle = measure(*scene([(x, 0, 0.11, 0.1) for x in (-0.18, 0, 0.18)])).plants[1]
    assert middle.sizes == pytest.approx({"height_mm": 100}, rel=0.02)
    assert "overlaps" in middle.note


def test_height_counts_from_a_pot_that_shows():
    (plant,) = measure(*scene([(0, 0, 0.08, 0.09)], stand_m=0.15, pot_radius_m=0.11)).plants
    assert plant.sizes["height_mm"] == pytest.approx(90, rel=0.03)


def test_a_hidden_pot_is_not_taken_for_height():
    potted = scene([(0, 0, 0.12, 0.09)], stand_m=0.15, pot_radius_m=0.06)
    (plant,) = measure(*potted).plants
    assert set(plant.sizes) == {"diameter_mm", "leaf_area_cm2"}
    assert "pot_height_mm" in plant.note
    assert measure(*potted, pot_height_mm=150).plants[0].sizes["height_mm"] == pytest.approx(90, rel=0.03)


def test_small_holes_in_the_depth_are_bridged_and_large_ones_are_named():
    frame, mask = scene([(0, 0, 0.12, 0.1)])
    frame.depth[:, 180:195] = 0
    assert measure(frame, mask).plants[0].sizes["diameter_mm"] == pytest.approx(240, rel=0.02)
    frame.depth[:, 180:240] = 0
    (plant,) = measure(frame, mask).plants
    assert (plant.sizes, plant.note) == ({}, "the depth sensor has too few returns on it")


def test_a_plant_lost_in_the_noise_has_no_height():
    frame, mask = scene([(0, 0, 0.08, 0.03)])
    noise = np.random.default_rng(0).normal(0, 20, mask.shape)
    (plant,) = measure(replace(frame, depth=(frame.depth + noise).astype(np.uint16)), mask).plants
    assert set(plant.sizes) == {"diameter_mm", "leaf_area_cm2"}


def test_a_plant_at_the_edge_has_no_size():
    (plant,) = measure(*scene([(0.5, 0, 0.12, 0.1)])).plants
    assert (plant.sizes, plant.note) == ({}, "cut by the picture's edge")


def test_an_unknown_lens_leaves_only_the_height():
    frame, mask = scene([(0, 0, 0.12, 0.1)])
    (plant,) = measure(replace(frame, intrinsics=None), mask).plants
    assert plant.sizes == pytest.approx({"height_mm": 100}, rel=0.02)


def test_a_closed_canopy_lists_no_plants():
    frame, mask = scene([])
    bed = measure(frame, ~mask)
    assert bed.plants == []
    assert "no flat ground" in bed.note
