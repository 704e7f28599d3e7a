"""Fills the unlabelled parts of a real frame with a model's answer."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge.inference import contract
from edge.inference.cpu_runner import to_floats
from edge.training import samples
from edge.training.networks.compact import depth_of
from edge.training.real import HEATS
from edge.training.samples import FULL, UNKNOWN, Sample


@torch.no_grad()
def filled(sample: Sample, model: Callable[[Tensor, Tensor], Tensor], device: torch.device) -> Sample:
    """`model` takes colour and the sensor's plane. Its answers for the frame and its mirror image are averaged."""
    colour = torch.from_numpy(to_floats(sample.bgr[None])).to(device)
    sensor = torch.from_numpy(sample.planes[samples.SENSOR]).to(device)[None, None] / FULL
    extra = -colour.shape[2] % contract.CANVAS_STEP_PX
    colour = functional.pad(colour, (0, 0, 0, extra), "replicate")
    sensor = functional.pad(sensor, (0, 0, 0, extra // samples.PLANE_STRIDE), "replicate")
    maps = model(torch.cat([colour, colour.flip(3)]), torch.cat([sensor, sensor.flip(3)]))
    organs = functional.interpolate(maps[:, contract.DEPTH_CHANNELS :], scale_factor=2.0, mode="bilinear")
    both = torch.cat([(organs * contract.LOGIT_GAIN).sigmoid(), depth_of(maps)], 1)[:, :, : samples.PLANE_HW[0]]
    answer = ((both[0] + both[1].flip(2)) / 2).cpu().numpy()
    guesses = {samples.DEPTH: samples.signed_bytes(answer[samples.DEPTH])}
    # Focal training leaves a haze over a heat map; a pupil should not learn it as signal.
    guesses |= {heat: (FULL * ((answer[heat] - 0.12) / 0.7).clip(0, 1)).astype(np.uint8) for heat in HEATS}
    planes = sample.planes.copy()
    for plane, guess in guesses.items():
        planes[plane] = np.where(planes[plane] == UNKNOWN, guess, planes[plane])
    return Sample(sample.bgr, planes)
