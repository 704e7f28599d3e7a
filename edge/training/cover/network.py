"""A small U-net on the first stages of the ImageNet encoder."""

from torch import Tensor, nn

from edge.training.networks.encoder import Encoder
from edge.training.networks.layers import Conv, Merge


class CoverNet(nn.Module):
    """Four logits at half size, one for each pixel of a 2x2 block: a blade of wheat is only a few pixels wide."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        encoder = Encoder()
        if pretrained:
            encoder.load_imagenet()
        self.stem, self.stages = encoder.stem, encoder.blocks[:3]
        self.merges = nn.ModuleList([Merge(96, 64, 48), Merge(48, 32, 32), Merge(32, 32, 16)])
        self.refines = nn.ModuleList([Conv(48, 48), nn.Sequential(Conv(32, 32), Conv(32, 32)), Conv(16, 16)])
        self.head = nn.Conv2d(16, 4, 3, padding=1)

    def pyramid(self, image: Tensor) -> list[Tensor]:
        """The decoder's features at strides 8, 4 and 2."""
        features = [self.stem(image)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        levels = [features.pop()]
        for merge, refine in zip(self.merges, self.refines, strict=True):
            levels.append(refine(merge(levels[-1], features.pop())))
        return levels[1:]

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.head(self.pyramid(image)[-1])
        return logits
