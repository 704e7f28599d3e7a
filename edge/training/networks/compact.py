"""The default generator: a far-seeing context branch at half size, and a short-sighted detail branch for tiles."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.inference import contract
from edge.training.networks.encoder import Bottleneck, Encoder
from edge.training.networks.layers import Conv, Merge, Residual, doubled

CONTEXT_CHANNELS, DETAIL_CHANNELS = 32, 24


class Context(nn.Module):
    """The encoder keeps the half-size picture's resolution in its first layer: coarser features lose the outlines."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(first_stride=1)
        self.mix32 = nn.Sequential(Bottleneck(128, 256, 128, 0, 5), Bottleneck(128, 256, 128, 0, 5))
        self.merge16, self.mix16 = Merge(128, 96, 64), Residual(64)
        self.merge8 = Merge(64, 64, 48)
        self.mix8 = nn.Sequential(Conv(48, 48), Conv(48, CONTEXT_CHANNELS, 1, linear=True))

    def forward(self, image: Tensor) -> Tensor:
        _, at8, at16, at32 = self.encoder(image)
        x = self.mix16(self.merge16(self.mix32(at32), at16))
        context: Tensor = self.mix8(self.merge8(x, at8))
        return context


class Detail(nn.Module):
    """Reaches 4 px, well inside the halo."""

    def __init__(self) -> None:
        super().__init__()
        self.look = Conv(3, CONTEXT_CHANNELS, contract.MAP_STRIDE, contract.MAP_STRIDE, linear=True)
        self.mix = Conv(CONTEXT_CHANNELS, DETAIL_CHANNELS)
        self.head = map_head(DETAIL_CHANNELS)

    def forward(self, tile: Tensor, context: Tensor) -> Tensor:
        maps: Tensor = self.head(self.mix(torch.relu_(self.look(tile) + doubled(context))))
        return maps


class Compact(nn.Module):
    """Colour to the maps of `edge.inference.contract`, untiled."""

    def __init__(self) -> None:
        super().__init__()
        self.context, self.detail = Context(), Detail()

    def forward(self, colour: Tensor) -> Tensor:
        maps: Tensor = self.detail(colour, self.context(halved(colour)))
        return maps


class Painter(nn.Module):
    """The cycle's other generator: depth back to colour, both at half size."""

    def __init__(self) -> None:
        super().__init__()
        self.down2, self.down4 = Conv(1, 32, 3, 2), Conv(32, 48, 3, 2)
        self.deep = nn.Sequential(Conv(48, 64, 3, 2), Residual(64), Residual(64))
        self.merge4, self.merge2 = Merge(64, 48, 48), Merge(48, 32, 32)
        self.mix4 = Conv(48, 48)
        self.out = nn.Sequential(Conv(32, 32), nn.Conv2d(32, 12, 3, padding=1), nn.PixelShuffle(2), nn.Tanh())

    def forward(self, depth: Tensor) -> Tensor:
        at2 = self.down2(depth)
        at4 = self.down4(at2)
        colour: Tensor = self.out(self.merge2(self.mix4(self.merge4(self.deep(at4), at4)), at2))
        return colour


def map_head(inputs: int) -> nn.Conv2d:
    """The last layer, starting from "no organ anywhere", which is nearly always right."""
    head = nn.Conv2d(inputs, contract.DEPTH_CHANNELS + contract.ORGAN_CHANNELS, 1)
    assert head.bias is not None
    nn.init.normal_(head.weight, std=0.01)
    nn.init.zeros_(head.bias)
    with torch.no_grad():
        head.bias[contract.DEPTH_CHANNELS :][[contract.STEM, contract.TIP, contract.FLOWER]] = -0.6
    return head


def halved(pictures: Tensor) -> Tensor:
    """The mean of each 2x2 block, which a CPU gets sooner this way than by pooling."""
    return functional.interpolate(pictures, scale_factor=0.5, mode="bilinear")


def depth_of(maps: Tensor) -> Tensor:
    """[N, 1, H/2, W/2] from the four quarters of each cell."""
    return functional.pixel_shuffle(maps[:, : contract.DEPTH_CHANNELS], contract.MAP_STRIDE // contract.DEPTH_STRIDE)
