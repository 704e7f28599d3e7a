"""The stages of a training run. Each leaves its result in the run's folder, and is then skipped."""

import copy
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from edge.inference import contract
from edge.training import distil, real
from edge.training.batches import Pool
from edge.training.fit import fit, once, start_device
from edge.training.labelled import Labelled
from edge.training.lessons import CompactLesson, Diet, TeacherLesson
from edge.training.networks.teacher import Teacher
from edge.training.recipe import Recipe, Stage
from edge.training.samples import Sample
from edge.training.weights import Generators

log = logging.getLogger(__name__)

# Rendered frames vary in lens and distance already; real ones must stand in for 848x480 up to 1920x1080.
RENDERED_ZOOM, REAL_ZOOM = (0.8, 1.2), (0.6, 1.35)
CALIBRATION_TILE_COUNT = 16


class Run:
    def __init__(self, recipe: Recipe, work: Path, headless: Sequence[Path] = ()) -> None:
        self.recipe, self.work, self._headless = recipe, work, headless
        self.device = start_device()
        work.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(recipe.seed)

    def from_nothing(self, heads: Sequence[Labelled]) -> Generators:
        pair = self._pretrained()
        return self.train(pair, "adapt", self.recipe.adapt, self._distilled(pair, heads) if heads else [])

    def train(self, pair: Generators, name: str, stage: Stage, frames: Sequence[Sample] = ()) -> Generators:
        lesson = CompactLesson(pair.generator, pair.painter, self._diet(stage, frames, paste=True), stage.cycle_weight)
        fit(lesson, stage.steps, stage.rate, self.work / name, self.device)
        return pair.eval()

    def calibration_tiles(self) -> list[NDArray[np.uint8]]:
        """Rendered tiles in all the kinds of light that training shows."""
        torch.manual_seed(self.recipe.seed)
        batch = Diet([(self.rendered, CALIBRATION_TILE_COUNT, False)], (contract.TILE_PX, contract.TILE_PX)).draw()
        return list((batch.colour * 128 + 128).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy())

    def _pretrained(self) -> Generators:
        path = self.work / "pretrained.safetensors"
        if not path.exists():
            pair = Generators()
            pair.generator.context.encoder.load_imagenet()
            self.train(pair, "pretrain", self.recipe.pretrain)
            once(lambda: pair.save(path))
        return Generators.load(path)

    def _distilled(self, pair: Generators, heads: Sequence[Labelled]) -> list[Sample]:
        """The real frames, labelled all over: the teacher adds the neighbouring plants."""
        folder, stage = self.work / "distilled", self.recipe.teacher
        frames = [] if folder.exists() else [real.labelled_sample(frame) for frame in heads]
        if frames:
            teacher = Teacher(copy.deepcopy(pair.generator), self.recipe.teacher_model)
            fit(
                TeacherLesson(teacher, self._diet(stage, frames, paste=False)),
                stage.steps,
                stage.rate,
                self.work / "teacher",
                self.device,
            )

        def write(out: Path) -> None:
            for frame, sample in zip(heads, frames, strict=True):
                distil.filled(sample, teacher, self.device).save(out / frame.name)

        return _kept(folder, write)

    @cached_property
    def rendered(self) -> Pool:
        def write(out: Path) -> None:
            from edge.training.simulator.snapshots import render_samples

            log.info("Rendering %d frames", self.recipe.rendered_frames)
            render_samples(out, self.recipe.rendered_frames, self.recipe.seed)

        return Pool(_kept(self.work / "rendered", write), self.device, RENDERED_ZOOM)

    def _diet(self, stage: Stage, frames: Sequence[Sample], paste: bool) -> Diet:
        servings = []
        if frames and stage.real:
            servings.append((Pool(frames, self.device, REAL_ZOOM), stage.real, paste))
        if self._headless and stage.headless:
            photos = [real.headless_sample(path) for path in self._headless]
            servings.append((Pool(photos, self.device, REAL_ZOOM), stage.headless, False))
        if stage.rendered:
            servings.append((self.rendered, stage.rendered, False))
        return Diet(servings, self.recipe.crop_hw)


def _kept(folder: Path, write: Callable[[Path], None]) -> list[Sample]:
    """The samples in `folder`, which appears only once `write` has made them all."""

    def make() -> None:
        if not folder.exists():
            folder.with_suffix(".part").mkdir(exist_ok=True)
            write(folder.with_suffix(".part"))
            folder.with_suffix(".part").rename(folder)

    once(make)
    with ThreadPoolExecutor() as executor:
        return list(executor.map(Sample.load, [path.with_suffix("") for path in sorted(folder.glob("*.jpg"))]))
