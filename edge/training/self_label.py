"""Fills the unlabelled parts of a real frame with the model's own answer, so that fine-tuning forgets nothing."""

import numpy as np
import torch
from torch.nn import functional

from edge.inference import contract
from edge.inference.cpu_runner import pad_to_canvas, to_floats
from edge.training import samples
from edge.training.networks.compact import Compact, depth_of
from edge.training.samples import FULL, HEATS, UNKNOWN, Sample

HAZE, PEAK = 0.12, 0.82  # focal training leaves a haze over a heat map, and peaks below 1


@torch.no_grad()
def filled(sample: Sample, generator: Compact, device: torch.device) -> Sample:
    maps = generator(torch.from_numpy(to_floats(pad_to_canvas(sample.bgr)[None])).to(device))
    organs = functional.interpolate(maps[:, contract.DEPTH_CHANNELS :], scale_factor=2.0, mode="bilinear")
    heat = (((organs[0, HEATS] * contract.LOGIT_GAIN).sigmoid() - HAZE) / (PEAK - HAZE)).clamp(0, 1)
    rows, guess = samples.PLANE_HW[0], sample.planes.copy()
    guess[HEATS] = (heat[:, :rows] * FULL).byte().cpu().numpy()
    guess[samples.DEPTH] = samples.signed_bytes(depth_of(maps)[0, 0, :rows].cpu().numpy())
    return Sample(sample.bgr, np.where(sample.planes == UNKNOWN, guess, sample.planes))
