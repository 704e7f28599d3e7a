import cv2
import numpy as np
import pytest

from edge.inference import contract
from edge.training import samples

torch = pytest.importorskip("torch")
batches = pytest.importorskip("edge.training.batches")
losses = pytest.importorskip("edge.training.losses")


def centre(heat):
    ys, xs = np.indices(heat.shape) * samples.PLANE_STRIDE
    weights = np.nan_to_num(heat).clip(0.3) - 0.3
    return np.array([(xs * weights).sum(), (ys * weights).sum()]) / weights.sum()


def test_labels_turn_zoom_and_mirror_with_the_picture():
    flower, joint = np.array([700.0, 330]), np.array([620.0, 380])
    bgr, planes = np.zeros((720, 1280, 3), np.uint8), samples.blank_planes()
    cv2.circle(bgr, (700, 330), 6, (255, 255, 255), -1)
    samples.stamp(planes[contract.FLOWER], flower, 5)
    samples.stamp(planes[contract.TIP], joint, 5)
    planes[contract.WIDTH] = samples.width_bytes(20)
    planes[contract.TRUSS_DX], planes[contract.TRUSS_DY] = samples.signed_bytes(
        (joint - flower) / contract.TRUSS_REACH_PX
    )
    torch.manual_seed(0)
    batch = batches.Pool([samples.Sample(bgr, planes)], torch.device("cpu"), (0.8, 1.1)).crops(6, (704, 1024))
    for colour, crop in zip(batch.colour.numpy(), batch.planes.numpy(), strict=True):
        at, reach = centre(crop[contract.FLOWER]), centre(crop[contract.TIP]) - centre(crop[contract.FLOWER])
        x, y = at.round().astype(int)
        width, dx, dy = crop[contract.WIDTH : contract.ORGAN_CHANNELS, y // 2, x // 2]
        assert colour[0, y, x] > 0.99
        assert np.array([dx, dy]) * contract.TRUSS_REACH_PX == pytest.approx(reach, abs=2)
        zoom = np.linalg.norm(reach) / np.linalg.norm(joint - flower)
        assert contract.MID_WIDTH_PX * np.exp(contract.WIDTH_LOG_SPAN * width) == pytest.approx(20 * zoom, rel=0.02)


def test_unknown_labels_teach_nothing():
    maps = torch.randn(1, 11, 8, 8, requires_grad=True)
    sum(losses.supervised(maps, torch.full((1, samples.PLANES + 1, 16, 16), torch.nan), 1).values()).backward()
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
    maps, planes = torch.full((2, 11, 32, 32), -1.0), torch.zeros(2, samples.PLANES + 1, 64, 64)
    planes[1, contract.TIP, 10, 10] = 1

    def paid(crop):
        peaked = maps.clone()
        peaked[crop, contract.DEPTH_CHANNELS + contract.TIP, 20:22, 20:22] = 0
        return losses.supervised(peaked, planes, 1)["no tip"]

    assert paid(0) > 0.8 and paid(1) < 0.01
