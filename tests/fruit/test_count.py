"""A pass's fruit count, with drawn fruit and a detector that knows where they are."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge.config import load_config
from edge.fruit.colour import redness
from edge.fruit.detector import Detections
from edge.fruit.model import Kind
from edge.fruit.task import FruitCount
from edge.measure.records import PassInfo
from edge.scan.pipeline import RowScan
from tests.doubles.row import FOCAL, HEIGHT, WIDTH, DrawnPlant, Row, project

RADIUS_M = 0.028
TRUSS = np.array([[0, 0, 0], [0.07, 0, 0.03], [0.14, 0, -0.03], [0.03, 0.07, 0.02], [0.1, 0.07, -0.02]])
NEAR = np.vstack([TRUSS + np.array([x, 0.08, 0.66]) for x in (0.5, 0.95, 1.45)])
BEHIND = np.vstack([TRUSS + np.array([x, -0.25, 1.15]) for x in (0.2, 0.7, 1.2, 1.7)])
FORWARD = np.arange(0, 2, 0.05)


def count(xs_m, depth=True, odometry=True, hidden=lambda n, x_m: False, fruit=(NEAR, BEHIND), settings=None):
    row, rng = Row([DrawnPlant(x) for x in np.arange(-0.4, 2.6, 0.4)]), np.random.default_rng(0)
    frames, centres, boxes = row.drive(xs_m, depth, odometry), np.vstack(fruit), {}
    for frame, x_m in zip(frames, xs_m, strict=True):
        found = []
        for n, (xy, centre) in enumerate(zip(project(centres - (x_m, 0, 0)), centres, strict=True)):
            half = RADIUS_M * FOCAL / centre[2] * np.array([np.hypot(1, (centre[0] - x_m) / centre[2]), 1])
            if 0 < xy[0] < WIDTH and not hidden(n, x_m):
                ellipse = xy.tolist(), (2 * half).tolist(), 0
                cv2.ellipse(frame.bgr, ellipse, (30, 40, 210), cv2.FILLED)
                if depth:
                    cv2.ellipse(frame.depth, ellipse, round(1000 * (centre[2] - 0.88 * RADIUS_M)), cv2.FILLED)
                found.append(np.r_[xy - 1.1 * half, xy + 1.1 * half] + rng.normal(0.5, 0.6, 4))
        boxes[id(frame.bgr)] = np.reshape(found, (-1, 4)).clip(0, (WIDTH, HEIGHT) * 2)

    def detect(bgr, *_, **__):
        found = boxes[id(bgr)]
        return Detections(found, np.full(len(found), 0.8), np.zeros(len(found), int), redness(bgr, found))

    config = load_config(None, settings)
    detector = SimpleNamespace(detect=detect, model=SimpleNamespace(kinds=[Kind(name="tomato", redness=(-0.1, 0.6))]))
    task = SimpleNamespace(begin=lambda lens, travel: FruitCount(config, detector, lens, travel))
    scan = RowScan(config, row, PassInfo(tasks=("fruit",)), None, {"fruit": task})
    parts = [*(scan.feed(frame) for frame in frames), scan.finish()]
    return sorted((found.record for part in parts for found in part.found), key=lambda record: record.position_m or 0)


@pytest.mark.parametrize(("depth", "source"), [(True, "depth"), (False, "motion")])
def test_each_fruit_of_the_nearest_row_is_measured_once(depth, source):
    records, true = count(FORWARD, depth, settings={"mount.height_m": 1.0}), NEAR[NEAR[:, 0].argsort()]
    places = [(record.position_m, 1 - record.height_m, record.distance_m) for record in records]
    np.testing.assert_allclose(places, true, atol=0.01)
    np.testing.assert_allclose([record.diameter_mm for record in records], 2000 * RADIUS_M, rtol=0.06)
    assert {(record.scale_source, record.stage, record.kind) for record in records} == {(source, "ripe", "tomato")}


@pytest.mark.parametrize(
    "xs_m",
    [
        FORWARD[::-1],
        np.r_[FORWARD[:20], [FORWARD[20]] * 6, FORWARD[20:]],
        np.r_[FORWARD[:36], FORWARD[34:4:-2], FORWARD[4:30:2], FORWARD[30:]],
        np.r_[FORWARD[12::-1], FORWARD[1:]],
        FORWARD[::3],
    ],
    ids=["the other way", "a stop", "a long reversal", "backing up first", "few frames"],
)
def test_the_route_does_not_change_the_count(xs_m):
    assert len(count(xs_m)) == len(NEAR)


def test_a_fruit_that_passes_behind_a_leaf_is_counted_once():
    assert len(count(FORWARD, depth=False, hidden=lambda n, x_m: n < 15 and abs(NEAR[n, 0] - x_m) < 0.15)) == len(NEAR)


def test_without_a_scale_fruit_is_counted_and_not_sized():
    records = count(FORWARD, depth=False, odometry=False)
    assert len(records) == len(NEAR)
    assert {(r.diameter_mm, r.position_m, r.scale_source, bool(r.note)) for r in records} == {
        (None, None, "none", True)
    }


def test_a_row_without_fruit_does_not_get_the_next_rows():
    assert count(FORWARD, fruit=[BEHIND]) == []
