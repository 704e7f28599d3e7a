"""The detector's loss. Each fruit is given to the cells that find it best, whose scores learn their boxes' overlap."""

import torch
from torch import Tensor
from torch.nn import functional

from edge.fruit import contract
from edge.training.fruit.crops import UNSURE

CELLS_PER_FRUIT = 9
CROWD = 8  # a crop with more fruit than this counts for less a fruit, so that dense ones do not rule the batch
BOX_WEIGHT, KIND_WEIGHT = 2.0, 0.2


def _overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and generalised IoU, of boxes [..., 4] that broadcast."""
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0).prod(-1)
    hull = (torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared
    return shared / union, shared / union - (hull - union) / hull


@torch.no_grad()
def _assign(cells_xy: Tensor, offered: Tensor, logits: Tensor, truth: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each cell of one crop: its target score, its fruit's row of `truth`, and its weight."""
    if not len(truth):
        return torch.zeros_like(logits), logits.new_zeros(len(logits), 5), torch.ones_like(logits)
    centres, halves = (truth[:, None, :2] + truth[:, None, 2:4]) / 2, (truth[:, None, 2:4] - truth[:, None, :2]) / 2
    away = (cells_xy - centres) / halves.clamp(min=0.6 * contract.STRIDE)
    inside, sure = away.abs().amax(-1) < 1, truth[:, 4:] != UNSURE
    overlap = _overlap(offered, truth[:, None, :4])[0]
    fitness = (inside & sure) * logits.sigmoid().sqrt() * overlap**3 * torch.exp(-away.square().sum(-1))
    fitness *= fitness >= fitness.topk(CELLS_PER_FRUIT).values[:, -1:]
    owner = ((fitness > 0) * overlap).argmax(0)
    fitness *= owner == torch.arange(len(truth), device=owner.device)[:, None]
    best = ((fitness > 0) * overlap).amax(1, keepdim=True)
    target = ((fitness / fitness.amax(1, keepdim=True).clamp(min=1e-12)).sqrt() * best).amax(0)
    excused = (inside & ~sure).any(0) & (target == 0)
    return target, truth[owner], ~excused * (CROWD / sure.sum().clamp(min=CROWD)).sqrt()


def detection_loss(maps: Tensor, truths: list[Tensor]) -> dict[str, Tensor]:
    """`maps` [N, channels, h, w]; each crop's truth has rows of x0, y0, x1, y1 and the kind."""
    columns, rows = (torch.arange(n, device=maps.device) for n in (maps.shape[3], maps.shape[2]))
    cells_xy = (torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).flatten(0, 1) + 0.5) * contract.STRIDE
    cells = maps.float().permute(0, 2, 3, 1).flatten(1, 2)
    sizes = contract.MID_SIZE_PX * (contract.SIZE_STEP * cells[..., contract.SIZE].clamp(-12, 12)).exp()
    centres = cells_xy + contract.OFFSET_STEP * cells[..., contract.OFFSET] * sizes
    offered, logits = torch.cat([centres - sizes / 2, centres + sizes / 2], -1), cells[..., contract.SCORE]
    assigned = [_assign(cells_xy, *crop) for crop in zip(offered, logits, truths, strict=True)]
    target, truth, weight = map(torch.stack, zip(*assigned, strict=True))
    score = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    score = score * (logits.sigmoid() - target).abs().clamp(min=1e-6) ** 1.5
    chosen = target > 0
    trust = (target * weight)[chosen]
    total = trust.sum().clamp(min=len(maps))
    kind = functional.cross_entropy(
        cells[chosen][:, contract.KINDS :], truth[chosen][:, 4].long(), reduction="none", label_smoothing=0.02
    )
    return {
        "score": 2 * (score * weight).sum() / total,
        "box": BOX_WEIGHT * ((1 - _overlap(offered[chosen], truth[chosen][:, :4])[1]) * trust).sum() / total,
        "kind": KIND_WEIGHT * (kind * trust).sum() / total,
    }
