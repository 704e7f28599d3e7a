import cv2
import numpy as np
import pytest

from edge.inference import contract
from edge.training import paste, samples

torch = pytest.importorskip("torch")
batches = pytest.importorskip("edge.training.batches")
losses = pytest.importorskip("edge.training.losses")


def centre(heat):
    ys, xs = np.indices(heat.shape) * samples.PLANE_STRIDE
    weights = np.nan_to_num(heat).clip(0.3) - 0.3
    return np.array([(xs * weights).sum(), (ys * weights).sum()]) / weights.sum()


def test_labels_turn_zoom_and_mirror_with_the_picture(monkeypatch):
    monkeypatch.setattr(batches, "relight", lambda bgr, _: bgr)
    flower, joint = np.array([700.0, 330]), np.array([620.0, 380])
    bgr, planes = np.zeros((720, 1280, 3), np.uint8), samples.blank_planes()
    cv2.circle(bgr, (700, 330), 6, (255, 0, 0), -1)
    bgr[:, 610:630, 1] = 255
    samples.stamp(planes[contract.FLOWER], flower, 5)
    samples.stamp(planes[contract.TIP], joint, 5)
    planes[contract.WIDTH] = samples.width_bytes(20)
    planes[contract.TRUSS_DX], planes[contract.TRUSS_DY] = samples.signed_bytes(
        (joint - flower) / contract.TRUSS_REACH_PX
    )
    torch.manual_seed(0)
    pool = batches.Pool([samples.Sample(bgr, planes)], (0.8, 1.1))
    batch = batches.Diet([(pool, 8)], (704, 1024)).draw(torch.device("cpu"))
    for colour, crop in zip(batch.colour.numpy(), batch.planes.numpy(), strict=True):
        at, reach = centre(crop[contract.FLOWER]), centre(crop[contract.TIP]) - centre(crop[contract.FLOWER])
        x, y = at.round().astype(int)
        width, dx, dy = crop[contract.WIDTH : contract.ORGAN_CHANNELS, y // 2, x // 2]
        assert colour[0, y, x] > 0.98
        assert np.array([dx, dy]) * contract.TRUSS_REACH_PX == pytest.approx(reach, abs=2)
        stem_px = (colour[1, y] + 1).sum() / 2  # the green stem leans by 17 degrees at most
        assert contract.MID_WIDTH_PX * np.exp(contract.WIDTH_LOG_SPAN * width) == pytest.approx(stem_px, rel=0.04)


def test_a_pool_cuts_its_share_of_crops_about_a_tip():
    planes, rng = samples.blank_planes(), np.random.default_rng(0)
    samples.stamp(planes[contract.TIP], (100, 360), 10)
    frame = samples.Sample(np.zeros((720, 1280, 3), np.uint8), planes)

    def with_a_tip(share):
        pool = batches.Pool([frame], (1, 1), at_a_tip=share)
        heats = (pool.crop(rng, (704, 256)).planes[contract.TIP] for _ in range(20))
        return sum(((heat > samples.FULL / 2) & (heat != samples.UNKNOWN)).any() for heat in heats)

    assert with_a_tip(1) == 20 and with_a_tip(0) < 8


def patch(colour, columns):
    """A frame with a near plant in these columns."""
    near = np.zeros((720, 1280), bool)
    near[:, columns] = True
    planes = samples.blank_planes()
    planes[samples.DEPTH] = samples.depth_plane(near, np.full(near.shape, 0.5))
    return samples.Sample(np.where(near[..., None], np.uint8(colour), np.uint8(60)), planes)


@pytest.mark.parametrize("in_front", [True, False])
def test_a_pasted_plant_covers_only_what_stands_behind_it(in_front):
    crop, plant = patch((20, 20, 160), slice(100, 300)), patch((160, 20, 20), slice(200, 400))
    samples.stamp(plant.planes[contract.TIP], (350, 100), 5)
    (paste.paste_in_front if in_front else paste.paste_behind)(crop, plant, np.random.default_rng(0))
    blue, _, red = crop.bgr[0, [150, 250, 350]].T
    assert list(blue > red) == [False, in_front, True]
    assert list(crop.planes[samples.DEPTH, 0, [75, 125, 175, 225]] < paste.NEAR_BELOW) == [True, True, in_front, False]
    assert crop.planes[contract.TIP].any() == in_front


def test_the_seed_decides_a_batch_and_drawing_leaves_the_samples_as_they_were():
    item = patch((20, 160, 20), slice(500, 700))
    diet, drawn = batches.Diet([(batches.Pool([item], (0.8, 1.2), pasted=1), 4)], (128, 256)), []
    for seed in (1, 2, 1):
        torch.manual_seed(seed)
        drawn.append(diet.draw(torch.device("cpu")).colour)
    assert torch.equal(drawn[0], drawn[2]) and not torch.equal(drawn[0], drawn[1])
    np.testing.assert_array_equal(item.planes, patch((20, 160, 20), slice(500, 700)).planes)


def test_unknown_labels_teach_nothing():
    maps = torch.randn(1, 11, 8, 8, requires_grad=True)
    sum(losses.supervised(maps, torch.full((1, samples.PLANES, 16, 16), torch.nan), 1).values()).backward()
    assert not maps.grad.any()


def test_each_side_of_the_game_learns_only_from_its_own_loss():
    critics = losses.Critics(1, width=4)
    real, made = ([torch.rand(1, channels, 32, 32, requires_grad=True) for channels in (3, 1)] for _ in range(2))
    result = critics(real, made, real)
    result["adversarial"].backward()
    assert all(p.grad is None for p in critics.parameters()) and made[0].grad.any()
    made[0].grad = None
    result["critics"].backward()
    assert all(p.grad is not None for p in critics.parameters()) and made[0].grad is None


def test_a_crop_with_no_tip_pays_for_its_one_false_peak():
    maps, planes = torch.full((2, 11, 32, 32), -1.0), torch.zeros(2, samples.PLANES, 64, 64)
    planes[1, contract.TIP, 10, 10] = 1

    def paid(crop):
        peaked = maps.clone()
        peaked[crop, contract.DEPTH_CHANNELS + contract.TIP, 20:22, 20:22] = 0
        return losses.supervised(peaked, planes, 1)["no tip"]

    assert paid(0) > 0.8 and paid(1) < 0.01
