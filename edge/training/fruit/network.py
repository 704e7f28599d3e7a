"""The detector: MobileNetV4's first stages, a top-down pyramid, and one dense head at stride 8."""

from torch import Tensor, nn

from edge.fruit import contract
from edge.training.networks.encoder import Bottleneck, Encoder
from edge.training.networks.layers import Conv, Merge

PRIOR_LOGIT = -4.5  # about one cell in a hundred holds a fruit


class Network(nn.Module):
    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.wide = Bottleneck(128, 256, 128, (1, 7), 5)  # the encoder reaches farther down than across
        self.to_16 = Merge(128, 96, 96)
        self.at_16 = nn.Sequential(Bottleneck(96, 192, 96, 0, 5), Conv(96, 96))
        self.to_8 = Merge(96, 64, 64)
        self.at_8 = nn.Sequential(Conv(64, 64), Conv(64, 64))
        self.head = nn.Conv2d(64, contract.KINDS + kinds, 3, padding=1)
        assert self.head.bias is not None
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.zeros_(self.head.bias)
        self.head.bias.data[contract.SCORE] = PRIOR_LOGIT

    def early(self) -> nn.Module:
        """The layers down to stride 4. They find edges and colours, and ImageNet's are kept as they are."""
        return nn.Sequential(self.encoder.stem, self.encoder.blocks[0])

    def late(self, at_4: Tensor) -> Tensor:
        at_8 = self.encoder.blocks[1](at_4)
        at_16 = self.encoder.blocks[2](at_8)
        at_16 = self.at_16(self.to_16(self.wide(self.encoder.blocks[3](at_16)), at_16))
        maps: Tensor = self.head(self.at_8(self.to_8(at_16, at_8)))
        return maps

    def forward(self, image: Tensor) -> Tensor:
        return self.late(self.early()(image))
