import cv2
import numpy as np
import pytest

from edge.inference import contract
from edge.measure.heads import find_heads

ROWS, COLUMNS = 180, 320
YS, XS = (np.mgrid[:ROWS, :COLUMNS] + 0.5) * contract.MAP_STRIDE - 0.5


class Drawing:
    """Organ maps as a perfect generator would give them."""

    def __init__(self):
        self.heat = np.zeros((3, ROWS, COLUMNS))
        self.maps = np.zeros((ROWS, COLUMNS, contract.ORGAN_CHANNELS))

    def mark(self, channel, distance_px, sigma_px):
        self.heat[channel] = np.maximum(self.heat[channel], 0.9 * np.exp(-(distance_px**2) / (2 * sigma_px**2)))

    def tip(self, x, y):
        self.mark(contract.TIP, np.hypot(XS - x, YS - y), 10)
        return self

    def stem(self, x, y, lean=0.0, width_px=18.0, hidden=(0, 0)):
        beside = np.abs(XS - x - lean * (YS - y))
        self.mark(contract.STEM, np.where((y <= YS) & ((hidden[0] > YS) | (hidden[1] < YS)), beside, 999), 4)
        self.maps[beside < 12, contract.CLEAR] = 0.5
        self.maps[beside < 12, contract.WIDTH] = np.log(width_px / contract.MID_WIDTH_PX) / contract.WIDTH_LOG_SPAN
        return self

    def flower(self, x, y, joint_xy):
        self.mark(contract.FLOWER, np.hypot(XS - x, YS - y), 5)
        offsets = np.dstack([joint_xy[0] - XS, joint_xy[1] - YS]) / contract.TRUSS_REACH_PX
        at_joint, at_flower = (np.hypot(XS - a, YS - b) < reach for a, b, reach in ((*joint_xy, 44), (x, y, 10)))
        self.maps[at_joint, contract.TRUSS_DX :] = offsets[at_joint]
        self.maps[at_flower, contract.TRUSS_DX :] = offsets[at_flower] + 0.1  # a flower's aim is rough
        return self

    def heads(self):
        heat = self.heat.clip(1e-6)
        self.maps[..., :3] = cv2.merge(list(np.log(heat / (1 - heat)))) / contract.LOGIT_GAIN
        return find_heads((self.maps * 128 + 128).round().clip(0, 255).astype(np.uint8))


def test_a_head_has_its_tip_line_and_width_to_below_a_pixel():
    (head,) = Drawing().tip(601.3, 122.6).stem(601.3, 122.6, lean=0.3, width_px=17.4).heads()
    xs, ys = head.stem_xy.T
    assert head.tip_xy == pytest.approx((601.3, 122.6), abs=0.5)
    assert xs == pytest.approx(601.3 + 0.3 * (ys - 122.6), abs=0.6)
    assert ys[-1] > 715 and np.linalg.norm(np.diff(head.stem_xy, axis=0), axis=1).max() < 20
    assert np.nanmedian(head.stem_width_px) == pytest.approx(17.4, abs=0.15)


def test_a_stem_is_followed_behind_a_leaf_and_has_no_width_there():
    (head,) = Drawing().tip(400, 100).stem(400, 100, lean=-0.2, hidden=(300, 370)).heads()
    ys = head.stem_xy[:, 1]
    assert ys[-1] > 715
    assert np.isnan(head.stem_width_px[(ys > 300) & (ys < 370)]).all()
    assert np.isfinite(head.stem_width_px[ys > 380]).all()


def test_a_stem_without_a_tip_and_a_tip_without_a_stem_are_no_heads():
    assert Drawing().stem(300, 60).tip(900, 200).heads() == []


def test_a_stem_that_leaves_the_top_of_the_picture_is_followed_but_not_sure():
    heads = Drawing().tip(300, 0).stem(300, 0).stem(600, 0).tip(900, 40).stem(900, 0).heads()
    assert [head.sure for head in heads] == [False, False, True]
    assert min(head.confidence for head in heads) > 0.8


def test_two_tips_on_one_stem_are_one_head():
    assert len(Drawing().tip(500, 100).tip(500, 160).stem(500, 100).heads()) == 1


def test_a_flower_belongs_to_the_stem_that_its_truss_joins_not_to_the_nearest():
    drawing = Drawing().tip(500, 100).stem(500, 100).tip(680, 120).stem(680, 120)
    left, right = drawing.flower(620, 380, (500, 400)).flower(1100, 300, (1200, 300)).heads()
    assert left.flowers_xy == pytest.approx(np.array([[620, 380]]), abs=1)
    assert left.trusses_xy == pytest.approx(np.array([[500, 400]]), abs=1)
    assert len(right.flowers_xy) == 0


@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (3, 3), (60, 60)])
def test_any_bytes_of_any_size_give_heads_inside_the_picture(shape):
    organs = np.random.default_rng(1).integers(0, 256, (*shape, contract.ORGAN_CHANNELS), np.uint8)
    inside = np.array(shape[::-1]) * contract.MAP_STRIDE
    assert all((head.stem_xy > -1).all() and (head.stem_xy < inside).all() for head in find_heads(organs))
