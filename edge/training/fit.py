"""The training loop: schedule, checkpoints, progress and sample pictures, on a CPU, a GPU or several."""

import logging
import math
import os
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, distributed

from edge.errors import TrusscanError
from edge.training.lessons import Lesson
from edge.training.pictures import write_picture

log = logging.getLogger(__name__)

REPORT_EVERY_S = 20.0
WARM_UP_SHARE = 0.03


def start_device() -> torch.device:
    """The GPU if there is one; under torchrun, this process's own."""
    device = (
        torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if torch.cuda.is_available() else torch.device("cpu")
    )
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    if distributed.is_torchelastic_launched() and not distributed.is_initialized():
        distributed.init_process_group()
    return device


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def once(work: Callable[[], object]) -> None:
    """Only the first process writes files; the others wait for it."""
    if rank() == 0:
        work()
    if distributed.is_initialized():
        distributed.barrier()


def _share_gradients(lesson: Lesson) -> None:
    gradients = [parameter.grad for parameter in lesson.parameters() if parameter.grad is not None]
    flat = torch.cat([gradient.flatten() for gradient in gradients]) / distributed.get_world_size()
    distributed.all_reduce(flat)
    for gradient, mean in zip(gradients, flat.split([gradient.numel() for gradient in gradients]), strict=True):
        gradient.copy_(mean.view(gradient.shape))


def _save_picture(lesson: Lesson, path: Path) -> None:
    sheet = torch.cat([torch.cat(list(picture.float().expand(-1, 3, -1, -1)), 1) for picture in lesson.shown], 2)
    write_picture(path, (sheet * 128 + 128).clamp(0, 255).byte().permute(1, 2, 0).cpu().numpy())


def fit(lesson: Lesson, steps: int, rate: float, stem: Path, device: torch.device) -> None:
    """Trains in place. A second call resumes from `stem`.pt; `stem`.jpg shows the latest batch."""
    checkpoint = stem.with_suffix(".pt")
    lesson.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(lesson.groups(rate), weight_decay=0.05, betas=(0.9, 0.99), fused=True)
    peaks, done = [group["lr"] for group in optimiser.param_groups], 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device)
        lesson.load_state_dict(saved["lesson"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["done"]
        log.info("%s: resuming after step %d", stem.name, done)
    if distributed.is_initialized():
        for value in lesson.state_dict().values():
            shared = value.contiguous()
            distributed.broadcast(shared, 0)
            value.copy_(shared)
    torch.manual_seed(torch.initial_seed() + 1000 * done + rank() + 1)

    def step() -> dict[str, Tensor]:
        optimiser.zero_grad()
        losses = lesson()
        torch.stack(list(losses.values())).sum().backward()
        if distributed.is_initialized():
            _share_gradients(lesson)
        torch.nn.utils.clip_grad_norm_(lesson.parameters(), 5.0)
        optimiser.step()
        return {name: loss.detach() for name, loss in losses.items()}

    started = reported = time.monotonic()
    for n in range(done + 1, steps + 1):
        share = min(1, n / (WARM_UP_SHARE * steps + 1)) * math.sin(math.pi / 2 * (1 - (n - 1) / steps)) ** 1.5
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * share
        losses = step()
        if rank() == 0 and (n == steps or time.monotonic() - reported > REPORT_EVERY_S):
            if not all(loss.isfinite() for loss in losses.values()):
                raise TrusscanError(f"{stem.name} diverged by step {n}; lower its rate in the recipe")
            reported = time.monotonic()
            pace_s = (reported - started) / (n - done)
            figures = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
            log.info(
                "%s: step %d of %d, %.0f ms each, %.0f s left; %s",
                stem.name,
                n,
                steps,
                pace_s * 1000,
                pace_s * (steps - n),
                figures,
            )
            _save_picture(lesson, stem.with_suffix(".jpg"))
            torch.save(
                {"lesson": lesson.state_dict(), "optimiser": optimiser.state_dict(), "done": n},
                stem.with_suffix(".part"),
            )
            stem.with_suffix(".part").replace(checkpoint)
    lesson.eval()
