"""The stages of a training run. Each leaves its result in the run's folder, and is then skipped."""

import logging
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from edge.inference import contract
from edge.training import real, self_label
from edge.training.batches import Diet, Pool
from edge.training.fit import fit, once, start_device
from edge.training.labelled import Labelled
from edge.training.lessons import CompactLesson
from edge.training.recipe import Recipe, Stage
from edge.training.samples import Sample
from edge.training.weights import Generators

log = logging.getLogger(__name__)

FRAME_ZOOM, HEADLESS_ZOOM = (0.8, 1.25), (0.4, 1.1)  # a wider range hides the size that tells a row from the next
CALIBRATION_TILE_COUNT = 16


class Run:
    def __init__(self, recipe: Recipe, work: Path, headless: Sequence[Path] = ()) -> None:
        self.recipe, self.work, self._headless = recipe, work, headless
        self.device = start_device()
        work.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(recipe.seed)

    def from_nothing(self, heads: Sequence[Labelled]) -> Generators:
        frames = [real.labelled_sample(frame) for frame in heads]
        pair = self._pretrained()
        self.train(pair, "adapt", self.recipe.adapt, frames)
        self.train(pair, "cycle", self.recipe.cycle, frames)
        self.refine(pair, "polish", self.recipe.polish, heads)
        return self.refine(pair, "widen", self.recipe.widen, heads)

    def refine(self, pair: Generators, name: str, stage: Stage, heads: Sequence[Labelled]) -> Generators:
        """Trains a model that is already good, on whole frames: it labels what their truth leaves out."""
        pair.to(self.device)
        return self.train(pair, name, stage, [self_label.filled(frame, pair.generator, self.device) for frame in heads])

    def train(self, pair: Generators, name: str, stage: Stage, frames: Sequence[Sample] = ()) -> Generators:
        servings = []
        if frames and stage.real:
            servings.append((Pool(frames, FRAME_ZOOM, stage.pasted_share, stage.tip_share), stage.real))
        if self._headless and stage.headless:
            servings.append((self._headless_pool(pair, stage.hardest_share), stage.headless))
        if rendered := stage.rendered + (0 if frames else stage.real):
            servings.append((self.rendered, rendered))
        diet = Diet(servings, stage.crop_hw or self.recipe.crop_hw)
        fit(
            CompactLesson(pair.generator, pair.painter, diet, stage),
            stage.steps,
            stage.rate,
            self.work / name,
            self.device,
        )
        return pair.eval()

    def calibration_tiles(self) -> list[NDArray[np.uint8]]:
        """Rendered tiles in all the kinds of light that training shows."""
        torch.manual_seed(self.recipe.seed)
        diet = Diet([(self.rendered, CALIBRATION_TILE_COUNT)], (contract.TILE_PX, contract.TILE_PX))
        return [crop.bgr for crop in diet.crops()]

    def _pretrained(self) -> Generators:
        path = self.work / "pretrained.safetensors"
        if not path.exists():
            pair = Generators()
            pair.generator.context.encoder.load_imagenet()
            self.train(pair, "pretrain", self.recipe.pretrain)
            once(lambda: pair.save(path))
        return Generators.load(path)

    def _headless_pool(self, pair: Generators, hardest_share: float) -> Pool:
        with ThreadPoolExecutor() as executor:
            photos = list(executor.map(real.headless_sample, self._headless))
        if hardest_share < 1:
            photos.sort(key=lambda photo: -self_label.strongest_tip(photo, pair.generator, self.device))
        return Pool(photos[: math.ceil(hardest_share * len(photos))], HEADLESS_ZOOM)

    @cached_property
    def rendered(self) -> Pool:
        folder = self.work / "rendered"

        def render() -> None:
            if folder.exists():
                return
            from edge.training.simulator.snapshots import render_samples

            log.info("Rendering %d frames", self.recipe.rendered_frames)
            render_samples(folder.with_suffix(".part"), self.recipe.rendered_frames, self.recipe.seed)
            folder.with_suffix(".part").rename(folder)

        once(render)
        with ThreadPoolExecutor() as executor:
            frames = list(executor.map(Sample.load, [path.with_suffix("") for path in sorted(folder.glob("*.jpg"))]))
        return Pool(frames, FRAME_ZOOM)
