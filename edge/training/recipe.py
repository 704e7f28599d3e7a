"""The numbers of a training run, as models/recipe.toml gives them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from edge.config import read_toml
from edge.config.section import Section
from edge.errors import UsageError
from edge.inference import contract

CropSide = Annotated[int, Field(ge=2 * contract.CANVAS_STEP_PX, multiple_of=contract.CANVAS_STEP_PX)]


class Stage(Section):
    steps: NonNegativeInt
    rate: PositiveFloat
    real: NonNegativeInt = 0
    headless: NonNegativeInt = 0
    rendered: NonNegativeInt = 0
    cycle_weight: float = Field(0, ge=0)


class TuneStage(Stage):
    rendered_frames: PositiveInt
    crop_hw: tuple[CropSide, CropSide]


class PaperStage(Stage):
    width: PositiveInt


class Recipe(Section):
    seed: NonNegativeInt
    rendered_frames: PositiveInt
    crop_hw: tuple[CropSide, CropSide]
    pretrain: Stage
    adapt: Stage
    cycle: Stage
    tune: TuneStage
    paper: PaperStage


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(read_toml(path))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        raise UsageError(f"{path}: {problems}") from error
