"""Heads that are no plants of the near row, and weak plants that are."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from edge.measure.gauge import Gauge
from edge.mosaic.motion import Move
from tests.doubles.row import DrawnPlant, Row

XS = [0.6, 1.1, 1.6, 2.1]
NEAR = [DrawnPlant(x) for x in XS]


def moved(head, by_xy):
    return replace(head, tip_xy=head.tip_xy + by_xy, stem_xy=head.stem_xy + by_xy)


@pytest.mark.parametrize(("diameter_mm", "sure_frames", "found"), [(4, 2, False), (4, 3, True), (10, 2, True)])
def test_a_thin_stem_needs_a_third_view(diameter_mm, sure_frames, found):
    """Two heads of the next row, seen once each, are just what one thin head of the near row would be."""
    row = Row([*NEAR, DrawnPlant(3.1, diameter_mm=diameter_mm)])
    scanned = row.scan(row.drive(0.25 * np.arange(11 + sure_frames), depth=False, fps=2))
    assert scanned.column("position_m") == approx(XS + [3.1] * found, abs=0.01)
    assert any("much thinner" in note for note in scanned.summary.notes) != found


def test_a_head_at_another_height_does_not_join_a_track_across_a_long_step():
    row = Row(NEAR)
    frames = row.drive(0.25 * np.arange(11), depth=False, fps=2)
    row.spoil(frames[3], lambda heads: [heads[0], moved(heads[1], (-40, 60))])
    assert row.scan(frames).column("distance_m") == approx([0.7] * 4, abs=0.002)


@pytest.mark.parametrize("leftwards", [False, True])
def test_without_a_scale_the_next_row_beyond_the_row_s_end_is_left_out(leftwards):
    row, xs = Row([*NEAR, DrawnPlant(3.6, z_m=1.3), DrawnPlant(4.0, z_m=1.3)]), np.arange(0, 4.2, 0.1)
    scanned = row.scan(row.drive(xs[::-1] if leftwards else xs, depth=False, odometry=False))
    assert scanned.summary.heads == 4
    assert "much thinner" in scanned.summary.notes[-1]


def test_without_a_scale_neither_a_weak_plant_nor_a_braking_robot_loses_a_record():
    row = Row([*NEAR[:3], DrawnPlant(2.1, diameter_mm=5), DrawnPlant(3.1)])
    xs = np.r_[np.arange(0, 2.6, 0.1), np.arange(2.6, 3.4, 0.04)]
    assert row.scan(row.drive(xs, depth=False, odometry=False)).summary.heads == 5


@pytest.mark.parametrize(("up_m", "whole_frames", "reason"), [(0.22, 0, "one height"), (0.272, 3, "above the picture")])
def test_a_tip_that_slides_along_its_stem_is_no_plant(up_m, whole_frames, reason):
    row = Row([DrawnPlant(0.6, up_m=up_m)])
    frames = row.drive(np.arange(0.25, 1, 0.08))
    for number, frame in enumerate(frames):
        lower = slice(8 * max(number - whole_frames, 0), None)
        row.spoil(
            frame,
            lambda heads, lower=lower: [
                replace(h, stem_xy=h.stem_xy[lower], stem_width_px=h.stem_width_px[lower]) for h in heads
            ],
        )
    scanned = row.scan(frames)
    assert scanned.plants == []
    assert reason in scanned.summary.notes[0]


def test_a_backward_match_across_unregistered_frames_is_not_a_reversal():
    gauge = Gauge()
    for number in range(10):
        gauge.learn(Move(0.1, metres=None), 0.07 * number)
    assert gauge.missed_reversal(Move(-0.1), 0.07, blind_m=0)
    assert not gauge.missed_reversal(Move(-0.6), 0.07, blind_m=0.35)
