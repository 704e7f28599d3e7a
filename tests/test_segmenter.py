from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.config import load_config
from edge.demo import DRIVE
from edge.errors import TrusscanError
from edge.inference.enlarge import shrunk_wh
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from edge.sources.images import list_images, read_image


@pytest.fixture(scope="module")
def segmenter():
    with Segmenter(load_config(None, {"backend": "cpu"})) as opened:
        yield opened


@pytest.fixture(scope="module")
def frame():
    pictures = list_images(DRIVE / "color")
    return Frame("middle", read_image(pictures[len(pictures) // 2]))


def test_a_small_frame_gives_the_same_plants_in_its_own_pixels(segmenter, frame):
    scale = 2 / 3
    small = cv2.resize(frame.bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    full, found = segmenter.segment(frame), segmenter.segment(Frame("small", small))
    assert (found.mask.shape, found.depth.shape) == ((480, 853), (240, 427))
    expected = cv2.resize(full.mask, (853, 480)) > 127
    assert (expected & (found.mask > 0)).sum() / (expected | (found.mask > 0)).sum() > 0.85
    best = max(full.heads, key=lambda head: head.confidence)
    same = min(found.heads, key=lambda head: np.linalg.norm(head.tip_xy - scale * best.tip_xy))
    assert same.tip_xy == pytest.approx(scale * best.tip_xy, abs=5)
    assert np.nanmedian(same.stem_width_px) == pytest.approx(scale * np.nanmedian(best.stem_width_px), rel=0.1)


def test_a_4k_frame_gives_the_same_heads_in_its_own_pixels(segmenter, frame):
    usual, found = segmenter.segment(frame), segmenter.segment(Frame("4K", frame.bgr.repeat(3, 0).repeat(3, 1)))
    assert (found.mask.shape, found.depth.shape) == ((2160, 3840), (1080, 1920))
    assert (found.mask[1::3, 1::3] != usual.mask).mean() < 0.01
    assert usual.heads
    for head, large in zip(usual.heads, found.heads, strict=True):
        assert large.stem_xy[::3] == pytest.approx(3 * head.stem_xy + 1)
        assert large.stem_width_px[::3] == pytest.approx(3 * head.stem_width_px, nan_ok=True)
        assert np.linalg.norm(np.diff(large.stem_xy, axis=0), axis=1).max() <= 20


@pytest.mark.parametrize("hw", [(1080, 1920), (1920, 1080), (720, 20_000), (1080, 20_000)])
def test_camera_frames_and_panoramas_are_not_shrunk(hw):
    assert shrunk_wh(hw) is None


def test_sensor_depth_changes_the_mask_unless_fusion_is_off(segmenter, frame):
    alone = segmenter.segment(frame).mask
    sensed = np.roll(alone, 3, axis=1)
    with_depth = replace(frame, depth=np.where(sensed, 600, 1500).astype(np.uint16))
    assert (segmenter.segment(with_depth).mask != sensed).mean() < 0.001 < (alone != sensed).mean()
    with Segmenter(load_config(None, {"backend": "cpu", "mask.fuse_depth": False})) as unfused:
        np.testing.assert_array_equal(unfused.segment(with_depth).mask, alone)


@pytest.mark.parametrize(
    ("bgr", "depth"),
    [
        (np.zeros((8, 8), np.uint8), None),
        (np.zeros((0, 8, 3), np.uint8), None),
        (np.zeros((8, 8, 3), np.uint8), np.zeros((4, 4), np.uint16)),
        (np.zeros((8, 8, 3), np.uint8), np.zeros((8, 8), np.uint8)),
    ],
)
def test_pixels_of_the_wrong_shape_or_type_are_refused(segmenter, bgr, depth):
    with pytest.raises(TrusscanError, match=r"odd one: .* must be"):
        segmenter.segment(Frame("odd one", bgr, depth=depth))
