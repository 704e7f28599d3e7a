"""A taller plant of the second row, which passes behind one of the first."""

from types import SimpleNamespace

import numpy as np

from edge.measure.sighting import Sighting, one_a_stem
from edge.measure.tracker import Tracker

TALL, NEAR = -0.38, -0.14  # the tips' second slopes


def seen(sweep, slope, tip, cut_off=False):
    pose, quality = SimpleNamespace(sweep=sweep, pan=sweep, rise_px=0), SimpleNamespace(sharpness=1, fault="")
    rows = np.linspace(tip, 0.4, 40)
    stem, none = np.c_[np.full(40, slope), rows], np.empty((0, 2))
    return Sighting(pose, quality, sweep, 0.6, cut_off, stem, rows, np.ones(40), None, none, none, None, 1)


def tips_of_tracks(*sightings):
    tracker = Tracker(SimpleNamespace(field=1.4, focal_xy=(900, 900)))
    for sighting in sightings:
        tracker.update(sighting.pose, True, [sighting], None, None)
    return [[view.rows[0] for view in track.views.values()] for track in tracker.tracks]


def test_a_lost_track_does_not_take_over_a_lower_head_that_stands_where_it_would_be():
    assert tips_of_tracks(seen(0, 0.6, TALL), seen(0.1, 0.5, TALL), seen(0.5, 0.1, NEAR)) == [[TALL, TALL], [NEAR]]


def test_a_stem_that_is_followed_keeps_its_track_through_a_wrong_tip():
    assert tips_of_tracks(seen(0, 0.6, TALL), seen(0.1, 0.5, TALL), seen(0.2, 0.4, NEAR)) == [[TALL, TALL, NEAR]]


def test_a_stem_without_a_tip_hides_no_head():
    head = seen(0, 0.1, NEAR)
    assert one_a_stem([seen(0, 0.11, -0.4, cut_off=True), head]) == [head]
