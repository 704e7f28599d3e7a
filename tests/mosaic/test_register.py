import cv2
import numpy as np
import pytest
from pytest import approx

from edge.mosaic.register import Reference, _search
from edge.mosaic.sketch import Sketch
from tests.doubles.row import BACK_M, FOCAL, DrawnPlant, Row


def sketches(plants, *xs_m):
    row = Row(plants)
    return [Sketch.of(frame.bgr, row.segment(frame).mask) for frame in row.drive(xs_m)]


@pytest.mark.parametrize("step_m", [0, 0.017, -0.1, 0.25])
@pytest.mark.parametrize("prior_px", [0, 150])
def test_it_follows_the_near_plants_whatever_the_prior(step_m, prior_px):
    first, second = sketches([DrawnPlant(0.1)], 0, step_m)
    match = Reference(first).match(second, prior_px)
    assert match.near
    assert np.median(match.to_xy - match.from_xy, axis=0) == approx(
        (-step_m * FOCAL / 0.74, 0), abs=0.02 * FOCAL * abs(step_m) + 0.5
    )


def test_without_near_plants_it_follows_the_rest_and_says_so():
    first, second = sketches([], 0, 0.1)
    match = Reference(first).match(second, 0)
    assert not match.near
    assert np.median(match.to_xy[:, 0] - match.from_xy[:, 0]) == approx(-0.1 * FOCAL / BACK_M, abs=0.5)


def test_unrelated_and_blank_frames_do_not_match():
    first, second = sketches([DrawnPlant(0.1), DrawnPlant(5)], 0, 5)
    assert Reference(first).match(second, 0) is None
    for shape in ((360, 640), (64, 64), (64, 2000)):
        blank = Sketch.of(np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint8))
        assert Reference(blank).match(blank, 0) is None


def test_a_search_among_repeating_holes_takes_the_one_nearest_to_the_prior():
    raft = np.full((120, 460), 220, np.uint8)
    for x in range(30, 460, 60):
        cv2.circle(raft, (x, 60), 4, 30, -1)
    found = _search(raft[:, :400].copy(), raft[:, 25:425].copy(), np.array([[210, 60], [330, 60]], np.float32), -15)
    assert found.tolist() == [[185, 60], [305, 60]]
