"""The numbers of a training run, as models/recipe.toml gives them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from edge.config.section import Section
from edge.inference import contract
from edge.training.recipe_file import read_numbers

AT_A_TIP_SHARE = 0.8

CropSide = Annotated[int, Field(ge=2 * contract.CANVAS_STEP_PX, multiple_of=contract.CANVAS_STEP_PX)]


class Stage(Section):
    steps: NonNegativeInt
    rate: PositiveFloat
    real: NonNegativeInt = 0
    headless: NonNegativeInt = 0
    rendered: NonNegativeInt = 0
    cycle_weight: float = Field(0, ge=0)
    pasted_share: float = Field(0, ge=0, le=1)  # of the real crops
    tip_share: float = Field(AT_A_TIP_SHARE, ge=0, le=1)  # of the real crops and pasted plants, those cut about a tip
    hardest_share: float = Field(1, gt=0, le=1)  # of the headless photos, those in which it sees most of a tip
    no_tip_weight: float = Field(0, ge=0)
    frozen_norm: bool = False  # a small batch would spoil the statistics of normalisation
    frozen_start: bool = False  # the first three layers get no gradients, which are a quarter of the work
    crop_hw: tuple[CropSide, CropSide] | None = None  # in place of the recipe's


class TuneStage(Stage):
    rendered_frames: PositiveInt


class PaperStage(Stage):
    width: PositiveInt


class Recipe(Section):
    seed: NonNegativeInt
    rendered_frames: PositiveInt
    crop_hw: tuple[CropSide, CropSide]
    pretrain: Stage
    adapt: Stage
    cycle: Stage
    polish: Stage
    widen: Stage
    tune: TuneStage
    paper: PaperStage


def read_recipe(path: Path) -> Recipe:
    return read_numbers(path, Recipe)
