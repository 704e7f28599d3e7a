"""One training step of the cover model: crops of photos and of collages, recoloured and relit."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from edge.training.cover.grounds import Picture, warped
from edge.training.cover.network import CoverNet
from edge.training.lessons import Lesson, mixed_precision
from edge.training.lighting import relight

WARPED_SHARE, RECOLOURED_SHARE = 0.6, 0.1
RELIT_EVERY = 6  # `relight` is harsh, and most of a batch should look as photos do
OPPONENT_FROM_BGR = torch.tensor([[1.0, 1, 1], [0, 10, -10], [-6, 3, 3]])
JACCARD_SLACK_PX = 100  # so that a crop with next to no plant does not rule the loss


def recoloured(crop: Picture, rng: np.random.Generator) -> Picture:
    """Its plants turn red, purple or blue, and keep their shading."""
    hsv = cv2.cvtColor(crop[..., :3], cv2.COLOR_BGR2HSV_FULL)
    hsv[..., 0] -= np.uint8(rng.integers(45, 130))
    share = cv2.blur(crop[..., 3], (3, 3))[..., None] / np.float32(255)
    bgr = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL) * np.float32(rng.uniform(0.65, 1))
    return np.dstack([(bgr * share + crop[..., :3] * (1 - share)).astype(np.uint8), crop[..., 3]])


def _crop(picture: Picture, rng: np.random.Generator, side_px: int, photo: bool) -> Picture:
    room = np.array(picture.shape[:2]) - side_px
    if (photo and rng.random() < WARPED_SHARE) or room.min() < 0:
        crop = warped(picture, rng, np.exp(rng.uniform(-0.3, 0.4)), side_px)
    else:
        top, left = rng.integers(0, room + 1)
        crop = np.rot90(picture[top : top + side_px, left : left + side_px], int(rng.integers(4)))
    crop = np.ascontiguousarray(crop[:: rng.choice((-1, 1))])
    if photo and rng.random() < RECOLOURED_SHARE:
        crop = recoloured(crop, rng)
    mix = np.eye(4)
    mix[:3, :3] += (np.eye(3) - 1 / 3) * rng.normal(0, 0.15)  # saturation
    mix[:3] *= np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.025, (3, 1)))  # exposure and white balance
    return np.asarray(cv2.transform(crop, mix), np.uint8)


class Opponent(nn.Module):
    """Holds a first layer's weights for brightness and two colour differences, in place of blue, green and red.

    Those three rise and fall together, so a step on them hardly changes what the layer makes of a faint hue.
    """

    def forward(self, weight: Tensor) -> Tensor:
        return torch.einsum("okyx,kc->ocyx", weight, OPPONENT_FROM_BGR)

    def right_inverse(self, weight: Tensor) -> Tensor:
        return torch.einsum("ocyx,ck->okyx", weight, OPPONENT_FROM_BGR.inverse())


class CoverLesson(Lesson):
    steady = False  # the statistics of normalisation stand still, as they will in use

    def __init__(
        self,
        network: CoverNet,
        photos: Sequence[Picture],
        collages: Sequence[Picture],
        batch: tuple[int, int],
        side_px: int,
    ) -> None:
        """`batch` is the number of crops of photos, and of collages."""
        super().__init__()
        self.network, self._side_px = network, side_px
        self.coarse = nn.Conv2d(48, 1, 1)  # a loss at stride 8 makes the deep layers learn from the first step
        self._sources = [(photos, True)] * batch[0] + [(collages, False)] * batch[1]
        parametrize.register_parametrization(network.stem.conv, "weight", Opponent())

    def trained(self) -> CoverNet:
        parametrize.remove_parametrizations(self.network.stem.conv, "weight")
        return self.network.eval()

    def groups(self, rate: float) -> list[dict[str, Any]]:
        encoder = [*self.network.stem.parameters(), *self.network.stages.parameters()]
        decoder = [value for value in self.parameters() if all(value is not other for other in encoder)]
        return [{"params": encoder, "lr": rate / 6}, {"params": decoder, "lr": rate}]

    def draw(self) -> tuple[Tensor, Tensor]:
        rng = np.random.default_rng(int(torch.randint(1 << 62, ())))
        crops = [_crop(pool[int(rng.integers(len(pool)))], rng, self._side_px, photo) for pool, photo in self._sources]
        for crop in crops[int(rng.integers(min(RELIT_EVERY, len(crops)))) :: RELIT_EVERY]:
            crop[..., :3] = relight(crop[..., :3].copy(), rng)
        batch = torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) / 255
        return (batch[:, :3] * (255 / 128) - 1).contiguous(memory_format=torch.channels_last), batch[:, 3:]

    def forward(self) -> dict[str, Tensor]:
        self.network.train(not self.steady)
        image, truth = self.draw()
        with mixed_precision(image):
            levels = self.network.pyramid(image)
            coarse, logits = self.coarse(levels[0]), self.network.head(levels[-1])
        logits = functional.pixel_shuffle(logits.float(), 2)
        found = logits.sigmoid()
        both, either = (part.sum((1, 2, 3)) for part in (found * truth, found + truth - found * truth))
        self.shown = [image[::3], truth[::3] * 2 - 1, found[::3].detach() * 2 - 1]
        return {
            "pixels": functional.binary_cross_entropy_with_logits(logits, truth),
            "coarse": functional.binary_cross_entropy_with_logits(coarse.float(), functional.avg_pool2d(truth, 8)),
            "jaccard": 1 - ((both + JACCARD_SLACK_PX) / (either + JACCARD_SLACK_PX)).mean(),
        }
