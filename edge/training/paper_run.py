"""Trains the paper's CycleGAN, the baseline: unpaired, on frames squeezed to one tile."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from edge.sources.images import read_image
from edge.training.export import float_graph
from edge.training.fit import fit, once, start_device
from edge.training.labelled import Labelled
from edge.training.lessons import PaperLesson
from edge.training.recipe import Recipe
from edge.training.scores.methods import PAINTER_FILE, PAPER_FILE, squeezed


def train_paper(recipe: Recipe, frames: Sequence[Labelled], work: Path, out: Path) -> None:
    device, stage = start_device(), recipe.paper
    torch.manual_seed(recipe.seed)
    colours, depths = (
        (
            torch.from_numpy(np.stack([squeezed(read_image(path)) for path in paths])).to(device).permute(0, 3, 1, 2)
            - 128.0
        )
        / 128
        for paths in ([frame.colour for frame in frames], [frame.beside("depth_coloured") for frame in frames])
    )
    lesson = PaperLesson(colours, depths, stage.width, stage.real)
    fit(lesson, stage.steps, stage.rate, work / "paper", device)

    def write() -> None:
        for name, network in ((PAPER_FILE, lesson.generator), (PAINTER_FILE, lesson.painter)):
            onnx.save(float_graph(network, {"image": colours[:1].cpu().contiguous()}, "made"), out / name)

    once(write)
