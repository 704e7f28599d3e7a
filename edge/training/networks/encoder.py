"""The first stages of MobileNetV4-Conv-Small, laid out so that timm's ImageNet weights load by name."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from edge.training.networks.layers import Conv

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
IMAGENET_STD = 0.226

Size = int | tuple[int, int]


class Bottleneck(nn.Sequential):
    """An inverted bottleneck with optional depthwise convolutions of size `start` and `mid`."""

    def __init__(self, inputs: int, hidden: int, outputs: int, start: Size, mid: Size, stride: int = 1) -> None:
        layers: OrderedDict[str, nn.Module] = OrderedDict()
        if start:
            layers["dw_start"] = Conv(inputs, inputs, start, groups=inputs, linear=True)
        layers["pw_exp"] = Conv(inputs, hidden, 1)
        if mid:
            layers["dw_mid"] = Conv(hidden, hidden, mid, stride, groups=hidden)
        layers["pw_proj"] = Conv(hidden, outputs, 1, linear=True)
        super().__init__(layers)
        self.skip = stride == 1

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = super().forward(x)
        return x + y if self.skip else y


class Encoder(nn.Module):
    """Features of 32, 64, 96 and 128 channels at strides 4, 8, 16 and 32, or half those with a `first_stride` of 1."""

    def __init__(self, first_stride: int = 2) -> None:
        super().__init__()
        self.stem = Conv(3, 32, 3, first_stride)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(Conv(32, 32, 3, 2), Conv(32, 32, 1)),
                nn.Sequential(Conv(32, 96, 3, 2), Conv(96, 64, 1)),
                nn.Sequential(
                    Bottleneck(64, 192, 96, 5, 5, 2),
                    *(Bottleneck(96, 192, 96, 0, 3) for _ in range(4)),
                    Bottleneck(96, 384, 96, 3, 0),
                ),
                # Shorter and narrower than the original, so that a column does not depend on where a panorama ends.
                nn.Sequential(
                    Bottleneck(96, 576, 128, 3, 3, 2),
                    Bottleneck(128, 512, 128, (5, 1), (5, 3)),
                    Bottleneck(128, 512, 128, 0, (5, 3)),
                ),
            ]
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [self.stem(image)]
        for stage in self.blocks:
            features.append(stage(features[-1]))
        return features[1:]

    def load_imagenet(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        published = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        ours = {
            name.replace("conv_stem", "stem.conv").replace(".bn1", ".bn").replace("bn1", "stem.bn"): value
            for name, value in published.items()
        }
        # Our input is BGR in [-1, 1]; batch normalisation absorbs the small change of mean.
        ours["stem.conv.weight"] = ours["stem.conv.weight"].flip(1) * 0.5 / IMAGENET_STD
        self.load_state_dict({name: narrowed(ours[name], like) for name, like in self.state_dict().items()})


def narrowed(kernel: Tensor, like: Tensor) -> Tensor:
    """Adds a kernel's outer columns to the outermost ones that `like` has."""
    if kernel.shape == like.shape:
        return kernel
    columns = torch.arange(kernel.shape[3]) - (kernel.shape[3] - like.shape[3]) // 2
    return torch.zeros_like(like).index_add(3, columns.clamp(0, like.shape[3] - 1), kernel.to(like.dtype))
