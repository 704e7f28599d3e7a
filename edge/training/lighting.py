"""Random light, lens and sensor for a batch of pictures."""

import torch
from torch import Tensor
from torch.nn import functional

BLUR_REACH_PX = 6


def uniform(like: Tensor, count: int, low: float, high: float, channels: int = 1) -> Tensor:
    return torch.rand((count, channels, 1, 1), device=like.device) * (high - low) + low


def chance(like: Tensor, count: int, share: float) -> Tensor:
    return uniform(like, count, 0, 1) < share


def _blurred(colour: Tensor) -> Tensor:
    """Softness, and for some pictures motion blur along the row."""
    count = len(colour)
    taps = torch.arange(-BLUR_REACH_PX, BLUR_REACH_PX + 1, device=colour.device)
    sigma = 0.2 + uniform(colour, count, 0, 1) ** 3
    smear_px = uniform(colour, count, 1, 11) * chance(colour, count, 0.25)
    soft = torch.exp(-((taps / sigma) ** 2) / 2)
    across = torch.maximum(soft, ((smear_px + 1) / 2 - taps.abs()).clamp(0, 1))
    planes = functional.pad(colour, (BLUR_REACH_PX, BLUR_REACH_PX, 2, 2), "replicate").contiguous().flatten(0, 1)[None]
    for kernel in (across, soft[..., BLUR_REACH_PX - 2 : BLUR_REACH_PX + 3].transpose(2, 3)):
        kernel = (kernel / kernel.sum((2, 3), keepdim=True))[:, None].expand(-1, 3, -1, -1, -1).flatten(0, 1)
        planes = functional.conv2d(planes, kernel, groups=3 * count)
    return planes.reshape(colour.shape)


def relight(colour: Tensor) -> Tensor:
    """BGR in [0, 1] to the same."""
    count, device = len(colour), colour.device
    strength = uniform(colour, count, 0.2, 1)
    dusk = chance(colour, count, 0.2)

    def factor(spread: float, channels: int = 1) -> Tensor:
        return (uniform(colour, count, -spread, spread, channels) * strength).exp()

    colour = _blurred(colour).clamp(1e-4, 1) ** factor(0.45)
    colour = torch.lerp(colour.mean(1, keepdim=True), colour, factor(0.5))
    colour = torch.lerp(colour, colour.roll(1, 1), factor(0.12, 3) - 1)
    patches = (
        torch.randn((count, 1, 4, 5), device=device) * 0.2 * strength
        + torch.randn((count, 3, 4, 5), device=device) * 0.025
    )
    gain = (
        factor(0.4)
        * factor(0.16, 3)
        * torch.where(dusk, uniform(colour, count, 0.2, 0.65) * uniform(colour, count, 0.75, 1.25, 3), 1.0)
    )
    light = functional.interpolate(patches.exp() * gain, colour.shape[2:], mode="bilinear", align_corners=True)
    veil = uniform(colour, count, -0.04, 0.12) * strength * gain.clamp(max=1)
    noise = uniform(colour, count, 0, 1) ** 2 * torch.where(dusk, 0.035, 0.015)
    return torch.addcmul(torch.addcmul(veil, colour, light), torch.randn_like(colour), noise).clamp(0, 1)
