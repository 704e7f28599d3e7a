"""From a folder of labelled photos to a cover model's folder."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from edge.config import Config
from edge.config.cover import CoverSettings
from edge.config.section import Section
from edge.cover.model import GRAPH_FILE, SHIPPED_COVER, PlantMasker, load_cover_model
from edge.errors import UsageError
from edge.inference.small import STEP_PX
from edge.training.cover.collage import collages
from edge.training.cover.grounds import Picture
from edge.training.cover.lesson import CoverLesson
from edge.training.cover.network import CoverNet
from edge.training.cover.photos import Photo, jaccard, read_photos
from edge.training.export_small import export_small
from edge.training.fit import fit
from edge.training.jobs import claim
from edge.training.recipe_file import read_numbers
from edge.training.stored import load_weights, save_weights
from edge.training.weights import WEIGHTS_FILE

log = logging.getLogger(__name__)

COLLAGE_MARGIN_PX = 16  # so that a collage gives many different crops
LOGIT_GAIN = 8  # the graph's output lies in [-1, 1]
CALIBRATION_PICTURES, CALIBRATION_PX = 24, 10 * STEP_PX


class Stage(Section):
    steps: NonNegativeInt
    rate: PositiveFloat
    side_px: int = Field(ge=64, multiple_of=16)
    photo_crops: PositiveInt
    collage_crops: NonNegativeInt


class CoverRecipe(Section):
    seed: NonNegativeInt
    collages: PositiveInt
    validate_every: int = Field(ge=2)
    learn: Stage
    settle: Stage


def export_cover(network: CoverNet, pictures: Sequence[Picture], out: Path) -> None:
    save_weights(network, out / WEIGHTS_FILE)
    room = ((0, CALIBRATION_PX), (0, CALIBRATION_PX), (0, 0))
    tiles = [np.pad(picture[..., :3], room, "symmetric")[:CALIBRATION_PX, :CALIBRATION_PX] for picture in pictures]
    export_small(network, LOGIT_GAIN, tiles, out / GRAPH_FILE)


def _score(model: Path | None, photos: Sequence[Photo]) -> float:
    with closing(PlantMasker(Config(backend="cpu", cover=CoverSettings(model=model)))) as masker:
        return float(np.mean([jaccard(masker(photo.bgr), photo.plant) for photo in photos]))


def train_cover(folder: Path, recipe_file: Path | None, start: Path | None, out: Path) -> None:
    """Trains on the CPU, from ImageNet's weights or from the model in `start`. The same call resumes."""
    recipe = read_numbers(recipe_file or SHIPPED_COVER / "recipe.toml", CoverRecipe)
    photos = [photo for photo in read_photos(folder) if not photo.test]
    if not photos:
        raise UsageError(f"{folder} has only test photos")
    kept_back = photos[recipe.validate_every - 1 :: recipe.validate_every]
    fields = [
        np.dstack([photo.bgr, photo.plant * np.uint8(255)])
        for number, photo in enumerate(photos, 1)
        if number % recipe.validate_every
    ]
    torch.manual_seed(recipe.seed)
    network = CoverNet(pretrained=not start)
    if start:
        load_cover_model(start)
        load_weights(network, start / WEIGHTS_FILE)
    work = claim(out, recipe, [photo.name for photo in photos], start)
    stages = {"settle": recipe.settle} if start else {"learn": recipe.learn, "settle": recipe.settle}
    side_px = max(stage.side_px for stage in stages.values()) + COLLAGE_MARGIN_PX
    pasted = collages(np.random.default_rng(recipe.seed), fields, recipe.collages, side_px)
    for name, stage in stages.items():
        lesson = CoverLesson(network, fields, pasted, (stage.photo_crops, stage.collage_crops), stage.side_px)
        lesson.steady = name == "settle"
        fit(lesson, stage.steps, stage.rate, work / name, torch.device("cpu"))
        network = lesson.trained()
    export_cover(network, [*fields[:: -(-len(fields) // CALIBRATION_PICTURES)], *pasted[:CALIBRATION_PICTURES]], out)
    if kept_back:
        log.info("Mean Jaccard on the %d photos kept out of training: %.3f", len(kept_back), _score(out, kept_back))
    if kept_back and start:
        log.info("Before tuning: %.3f", _score(start, kept_back))
