"""A generator too slow to ship: the compact one, helped by DINOv2 and by the depth camera."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.inference import contract
from edge.training.networks.compact import HINT_CHANNELS, Compact
from edge.training.networks.encoder import IMAGENET_STD
from edge.training.networks.layers import Conv, Residual

HINT_STRIDE = 16
SENSOR_CELL = HINT_STRIDE // contract.DEPTH_STRIDE


class Teacher(nn.Module):
    def __init__(self, generator: Compact, pretrained: str) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.generator, self.backbone = generator, Dinov2Model.from_pretrained(pretrained)
        inputs = 2 * self.backbone.config.hidden_size + 2 * SENSOR_CELL**2
        last = nn.Conv2d(192, HINT_CHANNELS, 1, bias=False)
        nn.init.zeros_(last.weight)  # it starts as good as its pupil
        self.hint = nn.Sequential(Conv(inputs, 192, 1), Residual(192), last)

    def forward(self, colour: Tensor, sensor: Tensor) -> Tensor:
        rows, columns = (side // HINT_STRIDE for side in colour.shape[2:])
        patch = self.backbone.embeddings.patch_embeddings.projection.stride[0]
        rgb = functional.interpolate(colour.flip(1), (rows * patch, columns * patch), mode="bilinear")
        seen = self.backbone((rgb + 0.1) * 0.5 / IMAGENET_STD, output_hidden_states=True)
        middle = self.backbone.layernorm(seen.hidden_states[len(seen.hidden_states) // 2])
        tokens = torch.cat([middle, seen.last_hidden_state], 2)[:, 1:].transpose(1, 2).unflatten(2, (rows, columns))
        returns = functional.pixel_unshuffle(torch.cat([sensor, (sensor > 0.02).float()], 1), SENSOR_CELL)
        half = functional.avg_pool2d(colour, contract.CONTEXT_SHRINK)
        context = self.generator.context(half, self.hint(torch.cat([tokens, returns], 1)))
        maps: Tensor = self.generator.detail(colour, context)
        return maps
