"""What a trained model can tell its own further training: missing labels, and the photos that fool it."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from edge.inference import contract
from edge.inference.cpu_runner import to_floats
from edge.training import real, samples
from edge.training.labelled import BACKGROUND, PLANT, Labelled
from edge.training.lessons import mixed_precision
from edge.training.networks.compact import Compact, depth_of
from edge.training.samples import FULL, HEATS, PLANE_HW, UNKNOWN, Sample

HAZE, PEAK = 0.12, 0.7  # focal training leaves a haze over a heat map, and peaks well below 1
CLOSER_LOOK = 1.25  # a mirrored and an enlarged view err in different places, so their mean is the better answer
# In depth. A near return overrules the model unless that is very sure, and where there is no return the model must be
# fairly sure of a plant. A far return has no vote: a camera that is turned a little sees the row's far end there.
NEAR_VOTE, NO_RETURN_VOTE = -0.55, 0.33
BLIND_COLUMNS = 40  # of a plane: at the left edge, a stereo camera's second eye sees nothing
SHARPENING, REACH = 1.5, 0.6


def _maps(generator: Compact, colour: Tensor) -> Tensor:
    height, width = colour.shape[2:]
    padding = (0, -width % contract.CANVAS_STEP_PX, 0, -height % contract.CANVAS_STEP_PX)
    maps: Tensor = generator(functional.pad(colour, padding, "replicate"))
    return maps[..., : height // contract.MAP_STRIDE, : width // contract.MAP_STRIDE]


def _as_planes(maps: Tensor) -> NDArray[np.float32]:
    return functional.interpolate(maps, PLANE_HW, mode="bilinear")[0].cpu().numpy()


def _sensor_votes(frame: Labelled) -> NDArray[np.floating]:
    """For the columns beside a head's labelled window. Its labels show which returns are the nearest row's."""
    truth, rank = frame.read()[1], frame.sensor_rank()
    if rank is None:
        return np.zeros(PLANE_HW)
    truth, rank = truth[real.HALF], rank[real.HALF]
    plant, background = truth == PLANT, truth == BACKGROUND
    limit = max(
        np.linspace(0, 1.01, 32), key=lambda limit: (rank[plant] < limit).sum() - (rank[background] < limit).sum()
    )
    otherwise = NO_RETURN_VOTE * (np.isnan(rank) & (np.arange(PLANE_HW[1]) >= BLIND_COLUMNS))
    near = cv2.GaussianBlur((rank < limit).astype(np.float32), (0, 0), 1)
    votes = otherwise + near * (NEAR_VOTE - otherwise)
    return np.asarray(votes * ~(plant | background).any(axis=0))


@torch.no_grad()
def filled(frame: Labelled, generator: Compact, device: torch.device) -> Sample:
    """Its unlabelled parts get the model's answer, corrected by the depth camera's."""
    sample = real.labelled_sample(frame)
    colour = torch.from_numpy(to_floats(sample.bgr[None])).to(device)
    mirrored = _maps(generator, colour.flip(3))
    closer = _maps(generator, functional.interpolate(colour, scale_factor=CLOSER_LOOK, mode="bilinear"))
    depth = (_as_planes(depth_of(mirrored).flip(3)) + _as_planes(depth_of(closer)))[0] / 2
    guess = sample.planes.copy()
    if frame.target is None:  # so that it forgets nothing; beside true labels, its guesses would only blunt them
        heat = _as_planes((mirrored[:, contract.DEPTH_CHANNELS :][:, HEATS] * contract.LOGIT_GAIN).sigmoid().flip(3))
        guess[HEATS] = ((heat - HAZE) / (PEAK - HAZE)).clip(0, 1) * FULL
    else:  # a user's recording, with no labelled head, lacks truth only where its sensor failed
        depth = depth + _sensor_votes(frame)
    guess[samples.DEPTH] = samples.signed_bytes((depth * SHARPENING).clip(-REACH, REACH))
    return Sample(sample.bgr, np.where(sample.planes == UNKNOWN, guess, sample.planes))


@torch.no_grad()
def strongest_tip(sample: Sample, generator: Compact, device: torch.device) -> float:
    colour = torch.from_numpy(to_floats(sample.bgr[None])).to(device, memory_format=torch.channels_last)
    with mixed_precision(colour):
        return float(_maps(generator, colour)[0, contract.DEPTH_CHANNELS + contract.TIP].max())
