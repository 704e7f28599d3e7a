"""Building blocks that run wholly in INT8: batch normalisation folds into each convolution."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Conv(nn.Module):
    """Convolution, batch normalisation and, unless `linear`, ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int | tuple[int, int] = 3,
        stride: int = 1,
        *,
        groups: int = 1,
        linear: bool = False,
    ) -> None:
        super().__init__()
        rows, columns = (size, size) if isinstance(size, int) else size
        padding = (rows // 2, columns // 2) if rows % 2 else (0, 0)
        self.conv = nn.Conv2d(inputs, outputs, size, stride, padding, groups=groups, bias=False)
        self.bn = nn.BatchNorm2d(outputs)
        self.linear = linear

    def forward(self, x: Tensor) -> Tensor:
        if self.conv.groups > 1 and x.is_cpu and x.dtype == torch.bfloat16:
            with torch.autocast("cpu", enabled=False):  # a CPU's 16-bit depthwise gradients are up to 20 times slower
                x = self.bn(self.conv(x.float()).bfloat16())
        else:
            x = self.bn(self.conv(x))
        return x if self.linear else torch.relu_(x)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = nn.Sequential(Conv(channels, channels), Conv(channels, channels, linear=True))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(x + self.body(x))


class Merge(nn.Module):
    """One step up a feature pyramid: coarse features, doubled in size, join the finer ones."""

    def __init__(self, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.coarse = Conv(coarse, outputs, 1, linear=True)
        self.fine = Conv(fine, outputs, 1, linear=True)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return torch.relu_(doubled(self.coarse(coarse)) + self.fine(fine))


def doubled(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # autocast would widen a mere copy to 32 bits
        return functional.interpolate(x, scale_factor=2.0, mode="nearest")
