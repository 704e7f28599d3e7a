"""Draws augmented crops from samples that stay on the device.

Every step is a tensor operation of fixed shape, so a whole training step can be one CUDA graph. NaN means unknown.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from edge.inference import contract
from edge.training import samples
from edge.training.lighting import chance, relight, uniform
from edge.training.samples import HEATS

DEPTH_GAIN = 12.0  # the logit of "nearest row" is -DEPTH_GAIN * depth
NEAR = samples.PLANES  # that probability, as one more plane
SIGNED = (contract.WIDTH, contract.TRUSS_DX, contract.TRUSS_DY, samples.DEPTH)
SECOND_ROW_DEPTH = 0.55
FAR_SHARE, FAR_ZOOM = 0.15, (0.55, 1.0)
SECOND_ROW_SHARE, SECOND_ROW_ZOOM = 0.65, (0.45, 0.7)  # a frame this much smaller stands behind the row


@dataclass(frozen=True)
class Batch:
    colour: Tensor  # [N, 3, H, W] in [-1, 1]
    planes: Tensor  # [N, PLANES + 1, H/2, W/2], in the units of the generator's maps


class Pool:
    """Crops get plants from `cutouts` pasted in front: few real plants make many scenes.

    `paste_shares` gives the share of the crops with at least one pasted plant, with at least two, and so on.
    """

    def __init__(
        self,
        items: Sequence[samples.Sample],
        device: torch.device,
        zoom: tuple[float, float],
        bend_px: float = 0,
        cutouts: Sequence[samples.Sample] = (),
        paste_shares: Sequence[float] = (),
    ) -> None:
        width, height = samples.FRAME_WH
        self.colour = torch.empty((len(items), height, width, 3), dtype=torch.uint8, device=device)
        self.planes = torch.empty((len(items), samples.PLANES, *samples.PLANE_HW), dtype=torch.uint8, device=device)
        for n, item in enumerate(items):
            self.colour[n], self.planes[n] = torch.from_numpy(item.bgr), torch.from_numpy(item.planes)
        self._zoom, self._bend_px, self._paste_shares = zoom, bend_px, paste_shares
        self._cutouts = Pool(cutouts, device, zoom, bend_px) if cutouts else None
        self._signed = torch.tensor([float(n in SIGNED) for n in range(samples.PLANES)], device=device).view(-1, 1, 1)

    def crops(self, count: int, size_hw: tuple[int, int]) -> Batch:
        """Colour is in [0, 1] until `finish`."""
        zoom = uniform(self.colour, count, *self._zoom, channels=2).mean(1, keepdim=True)
        if self._cutouts is None:
            return self._warped(zoom, size_hw)
        zoom = torch.where(chance(zoom, count, FAR_SHARE), uniform(zoom, count, *FAR_ZOOM), zoom)
        draw = uniform(zoom, count, 0, 1)
        second_row = (draw < self._paste_shares[0]) & chance(zoom, count, SECOND_ROW_SHARE)
        batch = self._warped(zoom * torch.where(second_row, uniform(zoom, count, *SECOND_ROW_ZOOM), 1.0), size_hw)
        nothing = torch.full_like(batch.planes, torch.nan)
        nothing[:, HEATS] = nothing[:, NEAR] = 0
        nothing[:, samples.DEPTH] = SECOND_ROW_DEPTH
        # Shrinking sharpens, which a real second row does not show.
        soft = functional.avg_pool2d(batch.colour, 3, 1, 1, count_include_pad=False)
        colour = torch.lerp(batch.colour, soft, second_row * uniform(zoom, count, 0.2, 0.8))
        batch = Batch(colour, torch.where(second_row, nothing, batch.planes))
        for share in self._paste_shares:
            front = self._cutouts._warped(zoom * uniform(zoom, count, 0.9, 1.15), size_hw)
            batch = _pasted(front, batch, draw < share)
        return batch

    def _warped(self, zoom: Tensor, size_hw: tuple[int, int]) -> Batch:
        count, (height, width), (frame_width, frame_height) = len(zoom), size_hw, samples.FRAME_WH
        picked = torch.randint(len(self.colour), (count,), device=zoom.device)
        bend = torch.randn((count, 2, 5, 5), device=zoom.device) * self._bend_px
        angle = uniform(zoom, count, -1, 1) * uniform(zoom, count, 0, 0.3)
        cos, sin, mirror = angle.cos(), angle.sin(), torch.where(chance(zoom, count, 0.5), -1.0, 1.0)
        centre_x = uniform(zoom, count, -1, 1) * ((frame_width - width / zoom).abs() / 2 + 40)
        centre_y = uniform(zoom, count, -1, 1) * ((frame_height - height / zoom).abs() / 2 + 40)
        # As on a canvas, the picture's last row may be repeated down to the edge.
        last_row = height / 2 - uniform(zoom, count, -contract.CANVAS_STEP_PX, contract.CANVAS_STEP_PX).clamp(min=0)

        def grid(stride: int) -> tuple[Tensor, Tensor]:
            x = ((torch.arange(width // stride, device=zoom.device) + 0.5) * stride - width / 2).view(-1, 1) * mirror
            row = ((torch.arange(height // stride, device=zoom.device) + 0.5) * stride - height / 2).view(-1, 1, 1)
            y = torch.minimum(row, last_row)
            source_x, source_y = (cos * x - sin * y) / zoom + centre_x, (sin * x + cos * y) / zoom + centre_y
            shift = functional.interpolate(bend, source_x.shape[1:3], mode="bilinear").permute(0, 2, 3, 1)
            source_x, source_y = source_x + shift[..., :1], source_y + shift[..., 1:]
            return torch.cat([source_x * (2 / frame_width), source_y * (2 / frame_height)], 3), row > last_row

        def sampled(pictures: Tensor, where: Tensor) -> Tensor:
            return functional.grid_sample(pictures, where, padding_mode="reflection", align_corners=False)

        raw = self.planes[picked]
        planes = (raw * ((1 + self._signed) / samples.FULL) - self._signed).masked_fill_(
            raw == samples.UNKNOWN, torch.nan
        )
        where, repeated = grid(samples.PLANE_STRIDE)
        planes = sampled(torch.cat([planes, torch.sigmoid(-DEPTH_GAIN * planes[:, samples.DEPTH, None])], 1), where)
        mirrored = (where.abs().amax(3, keepdim=True) > 1) | repeated
        planes[:, : contract.ORGAN_CHANNELS].masked_fill_(mirrored.permute(0, 3, 1, 2), torch.nan)
        planes[:, contract.WIDTH, None] += zoom.log() / contract.WIDTH_LOG_SPAN
        dx, dy = planes[:, contract.TRUSS_DX, None] * zoom, planes[:, contract.TRUSS_DY, None] * zoom
        planes[:, contract.TRUSS_DX, None] = (cos * dx + sin * dy) * mirror
        planes[:, contract.TRUSS_DY, None] = cos * dy - sin * dx
        return Batch(sampled(self.colour[picked].permute(0, 3, 1, 2) / 255, grid(1)[0]), planes)


def _pasted(front: Batch, behind: Batch, wanted: Tensor) -> Batch:
    """The near plants of `front` before `behind`."""
    cover = front.planes[:, NEAR, None].nan_to_num() * wanted
    alpha = (functional.interpolate(cover, scale_factor=float(samples.PLANE_STRIDE), mode="bilinear") * 3 - 1).clamp(
        0, 1
    )

    def foliage(colour: Tensor) -> Tensor:
        sparse = colour[:, :, ::8, ::8]
        leafy = sparse.amin(1, keepdim=True) < 0.7
        return ((sparse * leafy).sum((2, 3), keepdim=True) + 1) / (leafy.sum((2, 3), keepdim=True) + 3)

    # Matched in colour, so that a change of exposure does not give the outline away.
    gain = foliage(behind.colour) / foliage(front.colour) * uniform(cover, len(cover), 0.85, 1.15)
    planes = torch.where(cover > 0.5, front.planes, behind.planes)
    planes[:, HEATS] = torch.maximum(planes[:, HEATS], front.planes[:, HEATS].nan_to_num() * wanted)
    near = behind.planes[:, NEAR, None]
    planes[:, NEAR, None] = torch.maximum(cover, torch.where(cover > 0.5, near.nan_to_num(), near))
    return Batch(torch.lerp(behind.colour, front.colour * gain, alpha), planes)


def finish(parts: Sequence[Batch]) -> Batch:
    colour = relight(torch.cat([part.colour for part in parts]))
    colour = ((colour * 255 - 128) / 128).contiguous(memory_format=torch.channels_last)
    return Batch(colour, torch.cat([part.planes for part in parts]))
