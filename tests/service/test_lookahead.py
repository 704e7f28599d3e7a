from contextlib import closing
from types import SimpleNamespace

import pytest

from edge.service import lookahead
from edge.service.lookahead import Lookahead
from edge.sources.live import Capture, Feed
from tests.broker import until


@pytest.fixture
def line():
    """Frames are numbers, and segmenting one divides by it."""
    feed, segmented = Feed(), []
    segmenter = SimpleNamespace(backend="tensorrt", segment=lambda frame: segmented.append(frame) or 1 / frame)

    def put(*frames):
        for frame in frames:
            feed.put(Capture(0, lambda frame=frame: frame))

    feed.begin()
    with closing(Lookahead(feed, segmenter)) as ahead:
        yield SimpleNamespace(feed=feed, segmenter=segmenter, ahead=ahead, segmented=segmented, put=put)


def test_the_next_frame_is_segmented_before_it_is_asked_for_and_only_that_one(line):
    line.put(1, 2)
    assert line.ahead.take(0).frame == 1
    until(lambda: line.segmented == [1, 2])
    line.put(3, 4)
    assert [line.ahead.take(0).segmentation for _ in range(2)] == [1 / 2, 1 / 4]
    assert (line.segmented, line.feed.dropped) == ([1, 2, 4], 1)


def test_a_slow_start_keeps_the_frame_that_positions_count_from(line):
    line.put(1, 2, 3)
    line.feed.exhausted = True
    assert not line.feed.drained
    assert [line.ahead.take(0).frame for _ in range(2)] == [1, 3]
    assert (line.ahead.take(0), line.feed.drained) == (None, True)


@pytest.mark.parametrize("left_over", [2, 0])
def test_neither_a_frame_nor_an_error_of_one_pass_reaches_the_next(line, left_over):
    line.put(1, left_over)
    line.ahead.take(0)
    until(lambda: left_over in line.segmented)
    line.feed.end()
    line.ahead.discard()
    line.feed.begin()
    line.put(5, 0)
    assert line.ahead.take(0).frame == 5
    with pytest.raises(ZeroDivisionError):
        line.ahead.take(0)


def test_two_cores_that_run_the_network_do_not_work_ahead(line, monkeypatch):
    monkeypatch.setattr(lookahead, "core_count", lambda: 2)
    line.segmenter.backend = "cpu"
    line.put(1, 2)
    with closing(Lookahead(line.feed, line.segmenter)) as serial:
        assert serial.take(0).frame == 1
    assert line.segmented == [1]
