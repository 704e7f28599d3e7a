"""The supervised losses, wherever a label exists, and the cycle's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.inference import contract
from edge.training import samples
from edge.training.networks.compact import depth_of
from edge.training.networks.paper import critic

DEPTH_GAIN = 12.0  # the logit of "nearest row" is -DEPTH_GAIN * depth
CYCLE_WEIGHT = 10.0  # against the adversarial loss, as in the original CycleGAN
WORST_CELLS, QUIET_LOGIT = 4, -1.5  # about one peak, and a heat that is too low for a sure head


def _known(target: Tensor) -> tuple[Tensor, Tensor]:
    return target.nan_to_num(), (~target.isnan()).float()


def _mean(loss: Tensor, weight: Tensor) -> Tensor:
    return (loss * weight).sum() / (weight.sum() + 1)


def _cross_entropy(logit: Tensor, target: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logit, target, reduction="none")


def _worst_false_tips(logit: Tensor, heat: Tensor, known: Tensor) -> Tensor:
    """One false peak makes a false head, yet is lost in a sum over cells: so a crop with no tip pays for its worst."""
    worst = logit.masked_fill(known == 0, -contract.LOGIT_GAIN).flatten(1).topk(WORST_CELLS).values
    tipless = heat.amax((1, 2)) == 0
    return (functional.softplus(worst - QUIET_LOGIT).mean(1) * tipless).mean()


def supervised(maps: Tensor, planes: Tensor, no_tip_weight: float) -> dict[str, Tensor]:
    maps = maps.float().contiguous()
    depth, organs = depth_of(maps)[:, 0], maps[:, contract.DEPTH_CHANNELS :]
    true_depth, known = _known(planes[:, samples.DEPTH])
    near = torch.sigmoid(-DEPTH_GAIN * true_depth) * known
    found = torch.sigmoid(-DEPTH_GAIN * depth) * known
    both, either = (found * near).sum((1, 2)), (found + near - found * near).sum((1, 2))
    losses = {
        "near": 3 * _mean(_cross_entropy(-DEPTH_GAIN * depth, near), known)
        + 2 * (1 - (both + 500) / (either + 500)).mean(),
        "depth": 0.5 * _mean((depth - true_depth).abs(), known),
    }
    target, known = _known(functional.avg_pool2d(planes[:, : contract.ORGAN_CHANNELS], 2))
    for name, channel, weight in (
        ("stem", contract.STEM, 1.5),
        ("tip", contract.TIP, 0.8),
        ("flower", contract.FLOWER, 0.8),
    ):
        logit, heat = organs[:, channel] * contract.LOGIT_GAIN, target[:, channel]
        # Quality focal loss: the many cells that are already right fall silent.
        focal = _cross_entropy(logit, heat) * (logit.sigmoid() - heat) ** 2 * known[:, channel]
        losses[name] = weight * focal.sum() / (heat.sum() + 20 * len(maps))
    if no_tip_weight:
        tip = contract.TIP
        worst = _worst_false_tips(organs[:, tip] * contract.LOGIT_GAIN, target[:, tip], known[:, tip])
        losses["no tip"] = no_tip_weight * worst
    clear = contract.CLEAR
    losses["clear"] = 0.2 * _mean(
        _cross_entropy(organs[:, clear] * contract.LOGIT_GAIN, target[:, clear]), known[:, clear]
    )
    for name, channels, weight in (
        ("width", slice(contract.WIDTH, contract.TRUSS_DX), 2.5),
        ("truss", slice(contract.TRUSS_DX, None), 3.0),
    ):
        losses[name] = weight * _mean(
            (organs[:, channels] - target[:, channels].clamp(-1, 1)).abs(), known[:, channels]
        )
    return losses


class Critics(nn.Module):
    """The two discriminators of a CycleGAN, with least-squares losses."""

    def __init__(self, depth_channels: int, width: int = 32) -> None:
        super().__init__()
        self.colour, self.depth = critic(3, width), critic(depth_channels, width)

    def forward(
        self, real: tuple[Tensor, Tensor], made: tuple[Tensor, Tensor], returned: tuple[Tensor, Tensor]
    ) -> dict[str, Tensor]:
        """Each pair is colour and depth; `returned` has been all the way round. One backward pass serves both sides."""

        def miss(judge: nn.Module, picture: Tensor, wanted: float) -> Tensor:
            return ((judge(picture).float() - wanted) ** 2).mean()  # type: ignore[no-any-return]

        judges = (self.colour, self.depth)
        self.requires_grad_(False)
        fooling = [miss(judge, fake, 1) for judge, fake in zip(judges, made, strict=True)]
        self.requires_grad_(True)
        judging = [
            miss(judge, true, 1) + miss(judge, fake.detach(), 0)
            for judge, true, fake in zip(judges, real, made, strict=True)
        ]
        drift = [functional.l1_loss(back.float(), true) for back, true in zip(returned, real, strict=True)]
        return {
            "adversarial": fooling[0] + fooling[1],
            "cycle": CYCLE_WEIGHT * (drift[0] + drift[1]),
            "critics": (judging[0] + judging[1]) / 2,
        }
