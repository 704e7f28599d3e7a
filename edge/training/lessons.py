"""What one training step does, for the compact CycleGAN and the paper's CycleGAN."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.inference import contract
from edge.training import samples
from edge.training.batches import Diet
from edge.training.losses import Critics, supervised
from edge.training.networks.compact import Compact, Painter, depth_of, halved
from edge.training.networks.paper import paper_generator
from edge.training.recipe import Stage

CYCLE_CROPS = 2  # its colour is a batch's first crops, and its depth the last
ENCODER_RATE = 0.125  # of the stage's; at the full rate it forgets what ImageNet taught it
GAN_GROUP = {"lr": 2e-4, "betas": (0.5, 0.999), "weight_decay": 0.0}


class Lesson(nn.Module):
    """Calling it gives the named losses of one random batch, and leaves a few of its pictures in `shown`."""

    shown: list[Tensor]

    def groups(self, rate: float) -> list[dict[str, Any]]:
        raise NotImplementedError


def mixed_precision(like: Tensor) -> torch.autocast:
    """16 bits, but for a CPU that would only emulate them."""
    native = like.is_cuda or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(like.device.type, torch.bfloat16, enabled=native)


class CompactLesson(Lesson):
    def __init__(self, generator: Compact, painter: Painter, diet: Diet, stage: Stage) -> None:
        super().__init__()
        self.generator, self.painter, self.critics = generator, painter, Critics(1)
        self.diet, self.stage = diet, stage
        for layers in (generator.context.encoder.stem, generator.context.encoder.blocks[0]):
            layers.requires_grad_(not stage.frozen_start)

    def train(self, mode: bool = True) -> "CompactLesson":
        super().train(mode)
        self.generator.train(mode and not self.stage.frozen_norm)
        return self

    def groups(self, rate: float) -> list[dict[str, Any]]:
        own_rates = "context.encoder.", "detail.head."
        body = [value for name, value in self.generator.named_parameters() if not name.startswith(own_rates)]
        return [
            {"params": self.generator.context.encoder.parameters(), "lr": rate * ENCODER_RATE},
            {"params": body, "lr": rate},
            {"params": self.generator.detail.head.parameters(), "lr": rate / contract.LOGIT_GAIN},  # a gain follows it
            {"params": self.painter.parameters(), **GAN_GROUP, "lr": 1e-3},
            {"params": self.critics.parameters(), **GAN_GROUP},
        ]

    def forward(self) -> dict[str, Tensor]:
        batch = self.diet.draw(self.generator.detail.head.weight.device)
        count = len(batch.colour)
        colour = halved(batch.colour[:CYCLE_CROPS])
        depth = batch.planes[-CYCLE_CROPS:, samples.DEPTH, None].nan_to_num(samples.FARTHEST)
        with mixed_precision(colour):
            if not self.stage.cycle_weight:
                maps = self.generator(batch.colour)
                self.shown = [colour, depth_of(maps[:CYCLE_CROPS]).detach()]
                return supervised(maps, batch.planes, self.stage.no_tip_weight)
            painted = self.painter(depth)
            full = functional.interpolate(painted, scale_factor=float(contract.DEPTH_STRIDE), mode="bilinear")
            maps = self.generator(torch.cat([batch.colour, full.float()]).contiguous(memory_format=torch.channels_last))
            generated, returned_depth = depth_of(maps[:CYCLE_CROPS]), depth_of(maps[count:])
            returned_colour = self.painter(generated)
            cycle = self.critics((colour, depth), (painted, generated), (returned_colour, returned_depth))
        cycle["paired colour"] = 5 * functional.l1_loss(painted.float(), halved(batch.colour[-CYCLE_CROPS:]))
        self.shown = [
            picture.detach() for picture in (colour, generated, returned_colour, depth, painted, returned_depth)
        ]
        weighted = {name: self.stage.cycle_weight * loss for name, loss in cycle.items()}
        return supervised(maps[:count], batch.planes, self.stage.no_tip_weight) | weighted


class PaperLesson(Lesson):
    """Unpaired, between squeezed colour frames and the sensor's coloured depth: [N, 3, side, side] in [-1, 1]."""

    def __init__(self, colours: Tensor, depths: Tensor, width: int, batch: int) -> None:
        super().__init__()
        self.generator, self.painter, self.critics = paper_generator(width), paper_generator(width), Critics(3, width)
        self.domains, self.batch = (colours, depths), batch

    def groups(self, rate: float) -> list[dict[str, Any]]:
        return [{"params": self.parameters(), **GAN_GROUP, "lr": rate}]

    def forward(self) -> dict[str, Tensor]:
        drawn = (domain[torch.randint(len(domain), (self.batch,), device=domain.device)] for domain in self.domains)
        colour, depth = (torch.where(torch.rand_like(x[:, :1, :1, :1]) < 0.5, x.flip(3), x) for x in drawn)
        with mixed_precision(colour):
            generated, painted = self.generator(colour), self.painter(depth)
            returned = self.painter(generated), self.generator(painted)
            losses: dict[str, Tensor] = self.critics((colour, depth), (painted, generated), returned)
        self.shown = [picture.detach() for picture in (colour, generated, returned[0], depth, painted, returned[1])]
        return losses
