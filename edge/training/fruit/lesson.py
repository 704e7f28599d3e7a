"""What one training step of the detector does."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from edge.fruit import contract
from edge.training.fruit.crops import Crops
from edge.training.fruit.loss import detection_loss
from edge.training.fruit.network import Network
from edge.training.lessons import Lesson, mixed_precision
from edge.training.networks.layers import Conv

SIDES_PX = (192, 256, 256, 384)  # small crops hold more fruit for their cost; large ones teach large fruit
SETTLING_SIDES_PX = (288, 352)
SETTLING_BATCHES = 24
ENCODER_RATE, HEAD_RATE = 0.5, 2.0  # times the recipe's
SHOWN_CROPS = 4


def _as_floats(bgr: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(bgr).to(device).permute(0, 3, 1, 2).float().sub_(128).div_(128)


def settle_early_layers(network: Network, crops: Crops, seed: int) -> None:
    """Gives the layers that training leaves alone the statistics of our pictures, in place of ImageNet's."""
    rng, early = np.random.default_rng(seed), network.early().train()
    for layer in early.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        early(_as_floats(np.stack([crops.draw(rng, 192).bgr for _ in range(128)]), torch.device("cpu")))


def settle_norms(lesson: "FruitLesson") -> None:
    """Gives each normalisation the mean statistics of many batches, in place of the last few."""
    norms = [layer for layer in lesson.modules() if isinstance(layer, nn.BatchNorm2d)]
    with torch.no_grad():
        for n in range(1, SETTLING_BATCHES + 1):
            for layer in norms:
                layer.train().momentum = 1 / n
            lesson()


class FruitLesson(Lesson):
    """A `settling` one ends a run as the detector will work: on gentle crops, with its normalisation fixed."""

    def __init__(self, network: Network, crops: Crops, batch_px: int, settling: bool = False) -> None:
        super().__init__()
        self.network, self.crops, self.batch_px, self.settling = network, crops, batch_px, settling
        network.early().requires_grad_(False)

    def train(self, mode: bool = True) -> "FruitLesson":
        return super().train(mode and not self.settling)

    def groups(self, rate: float) -> list[dict[str, Any]]:
        groups = []
        for name, part in self.network.named_children():
            learning = [value for value in part.parameters() if value.requires_grad]
            lr = rate * {"encoder": ENCODER_RATE, "head": HEAD_RATE}.get(name, 1)
            groups.append({"params": [value for value in learning if value.dim() > 1], "lr": lr})
            groups.append({"params": [value for value in learning if value.dim() == 1], "lr": lr, "weight_decay": 0})
        return groups

    def _early(self, x: Tensor) -> Tensor:
        """With normalisation folded in, since these layers have the most pixels."""
        for layer in self.network.early().modules():
            if isinstance(layer, Conv):
                conv, bn = layer.conv, layer.bn
                statistics: tuple[Any, Any] = bn.running_mean, bn.running_var
                folded = fuse_conv_bn_weights(conv.weight, None, *statistics, bn.eps, bn.weight, bn.bias)
                x = functional.conv2d(x, *folded, conv.stride, conv.padding).relu_()
        return x

    def forward(self) -> dict[str, Tensor]:
        rng, device = np.random.default_rng(int(torch.randint(1 << 62, ()))), self.network.head.weight.device
        side_px = int(rng.choice(SETTLING_SIDES_PX if self.settling else SIDES_PX))
        batch = [self.crops.draw(rng, side_px, self.settling) for _ in range(max(2, round(self.batch_px / side_px**2)))]
        colour = _as_floats(np.stack([example.bgr for example in batch]), device)
        with mixed_precision(colour):
            maps = self.network.late(self._early(colour))
        scores = maps.detach()[:SHOWN_CROPS, contract.SCORE, None].float().sigmoid() * 2 - 1
        self.shown = [colour[:SHOWN_CROPS], functional.interpolate(scores, side_px)]
        return detection_loss(maps, [torch.from_numpy(example.boxes).to(device) for example in batch])
