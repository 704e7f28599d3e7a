from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from edge.measure.slip import Slip
from tests.doubles.row import Row, some_plants

STEP_M = 0.05


def driven_m(sensed_m, wheel_m):
    slip = Slip()
    steps = [slip.follow(sensed, wheel) for sensed, wheel in zip(sensed_m, wheel_m, strict=True)]
    return sum(wheel if step is None else step for step, wheel in zip(steps, wheel_m, strict=True))


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("share", [0.05, 0.1, 0.3])
@pytest.mark.parametrize("wheel_unit", [1, 0.95])
def test_a_slip_is_taken_back_on_the_wheel_s_own_scale(share, way, wheel_unit):
    sensed = np.full(200, way * STEP_M)
    wheel = wheel_unit * sensed + np.diff(np.random.default_rng(0).normal(0, 0.001, 201))
    wheel[60:140] *= 1 + share
    assert driven_m(sensed, wheel) == approx(way * wheel_unit * 10, abs=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_mistimed_readings_and_wrong_matches_are_no_slip(seed):
    rng = np.random.default_rng(seed)
    wheel = STEP_M + np.diff(rng.uniform(-0.02, 0.02, 401) * (rng.random(401) < 0.25))
    sensed = STEP_M * np.where(rng.random(400) < 0.05, rng.uniform(-1, 0.5, 400), 1)
    assert driven_m(sensed, wheel) == approx(wheel.sum())


@pytest.fixture(scope="module")
def driven():
    row = Row(some_plants(8))
    return row, row.drive(np.arange(0, row.plants[-1].x_m + 0.6, 0.07))


def test_a_slipping_wheel_shifts_no_plant_and_costs_no_millimetres(driven):
    row, frames = driven
    scanned = row.scan([replace(f, odometry_m=f.odometry_m + 0.15 * np.clip(f.odometry_m - 1.5, 0, 2)) for f in frames])
    assert scanned.column("position_m") == approx([plant.x_m for plant in row.plants], abs=0.04)
    assert scanned.column("stem_diameter_mm") == approx([plant.diameter_mm for plant in row.plants], abs=0.1)
    assert scanned.summary.notes == ["The odometry jumped or slipped (1x); the pictures bridged it."]


def test_a_wheel_that_counts_long_throughout_is_named(driven):
    row, frames = driven
    scanned = row.scan([replace(frame, odometry_m=1.06 * frame.odometry_m) for frame in frames[:30]])
    assert "counts 1.06 m for each metre" in scanned.summary.notes[0]
