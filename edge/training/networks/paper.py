"""The paper's generator, and the PatchGAN critic that both kinds of cycle use."""

from torch import Tensor, nn

PAPER_WIDTH, RESIDUAL_BLOCKS = 64, 8


def _normalised(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.InstanceNorm2d(layer.out_channels), nn.ReLU())


class _Block(nn.Sequential):
    def __init__(self, width: int) -> None:
        first, second = (nn.Conv2d(width, width, 3, padding=1, padding_mode="reflect") for _ in range(2))
        super().__init__(_normalised(first), second, nn.InstanceNorm2d(width))

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = super().forward(x)
        return x + change


def paper_generator(width: int = PAPER_WIDTH) -> nn.Module:
    """Three channels to three, both in [-1, 1]."""
    return nn.Sequential(
        _normalised(nn.Conv2d(3, width, 7, padding=3, padding_mode="reflect")),
        *(_normalised(nn.Conv2d(n * width, 2 * n * width, 3, 2, 1)) for n in (1, 2)),
        *(_Block(4 * width) for _ in range(RESIDUAL_BLOCKS)),
        *(_normalised(nn.ConvTranspose2d(2 * n * width, n * width, 3, 2, 1, 1)) for n in (2, 1)),
        nn.Conv2d(width, 3, 7, padding=3, padding_mode="reflect"),
        nn.Tanh(),
    )


def critic(channels: int, width: int = 32) -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(channels, width, 4, 2, 1), nn.LeakyReLU(0.2)]
    for n in (1, 2):
        layers += [nn.Conv2d(n * width, 2 * n * width, 4, 2, 1), nn.InstanceNorm2d(2 * n * width), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(4 * width, 1, 4, 1, 1))
