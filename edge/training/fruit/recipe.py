"""The numbers of the detector's training, as models/fruit/recipe.toml gives them."""

from pathlib import Path

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from edge.config.section import Section


class Schedule(Section):
    steps: PositiveInt
    rate: PositiveFloat
    settling_steps: PositiveInt
    settling_rate: PositiveFloat


class LabelledSet(Section):
    kind: str
    coco: Path
    share: PositiveFloat
    redness: tuple[float, float]


class FruitRecipe(Section):
    seed: NonNegativeInt
    batch_px: PositiveInt
    start: Schedule
    teach: Schedule
    held_out_share: float = Field(ge=0, lt=1)
    rendered_frames: PositiveInt
    rendered_share: PositiveFloat
    fruitless: list[Path] = Field(default_factory=list)
    sets: list[LabelledSet] = Field(min_length=1)
