"""Training from the start and fine-tuning, each from its inputs to a model's folder."""

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from edge.config import Config
from edge.errors import UsageError
from edge.inference import contract
from edge.inference.model import CALIBRATION_TILES, SHIPPED_MODEL
from edge.segmenter import Segmenter
from edge.sources.images import find_images, read_image
from edge.training.export import export
from edge.training.fit import once, start_device
from edge.training.labelled import Labelled, read_set
from edge.training.pictures import write_picture
from edge.training.recipe import Recipe
from edge.training.run import Run
from edge.training.scores.methods import Generator
from edge.training.scores.table import score_set
from edge.training.site import label_recordings
from edge.training.weights import WEIGHTS_FILE, Generators

log = logging.getLogger(__name__)

SITE_TILES = 8


def claim(out: Path, *inputs: object) -> Path:
    """The run's work folder. A run resumes only from its own inputs, and overwrites nobody's files."""
    start_device()
    work, mark = out / "work", hashlib.sha256(repr(inputs).encode()).hexdigest()

    def check() -> None:
        if (work / "run.txt").is_file():
            if (work / "run.txt").read_text() != mark:
                raise UsageError(f"{out} holds a run with other inputs or another recipe; name a new folder")
        elif out.exists() and any(out.iterdir()):
            raise UsageError(f"{out} already holds files; name a new or empty folder")
        work.mkdir(parents=True, exist_ok=True)
        (work / "run.txt").write_text(mark)

    once(check)
    return work


def _figures(config: Config, model: Path, frames: Sequence[Labelled]) -> dict[str, float]:
    with Segmenter(config.model_copy(update={"model": model})) as segmenter:
        return score_set(frames, Generator(segmenter, model)).figures


def train_from_nothing(
    recipe: Recipe, heads: Sequence[Labelled], headless: Sequence[Path], work: Path, out: Path
) -> None:
    run = Run(recipe, work, headless)
    pair = run.from_nothing(heads)

    def write() -> None:
        for n, tile in enumerate(run.calibration_tiles()):
            write_picture(out / "calibration" / f"{n:02}.jpg", tile, jpeg_quality=85)
        export(pair, [read_image(path) for path in find_images([out / "calibration"])], out)

    once(write)


def tune(
    config: Config, recipe: Recipe, recordings: Sequence[Path], row_limit_m: float | None, work: Path, out: Path
) -> None:
    """Fine-tunes the configured model. Its own answers stand in for the labels that a depth camera cannot give."""
    start, stage = config.model or SHIPPED_MODEL, recipe.tune
    pair = Generators.load(start / WEIGHTS_FILE)

    def label() -> None:
        with Segmenter(config) as segmenter:
            label_recordings(recordings, segmenter, row_limit_m, work / "learn", work / "check")

    once(label)
    run = Run(recipe.model_copy(update={"rendered_frames": stage.rendered_frames}), work)
    frames = read_set(work / "learn")
    run.refine(pair, "tune", stage, frames)

    def write() -> None:
        spread = frames[:: max(1, len(frames) // SITE_TILES)]
        own = [read_image(frame.colour)[-contract.TILE_PX :, : contract.TILE_PX] for frame in spread]
        export(pair, [*own, *map(read_image, find_images([CALIBRATION_TILES]))], out)
        before, after = (_figures(config, model, read_set(work / "check")) for model in (start, out))
        (out / "scores.json").write_text(json.dumps({"before": before, "after": after}, indent=1))
        log.info("IoU against the sensor, on frames left out: %.3f before, %.3f after", before["iou"], after["iou"])
        if after["iou"] > before["iou"]:
            log.info('To use it, put model = "%s" in the configuration.', out.resolve())
        else:
            log.warning("The tuned model is no better here; keep the one that you have.")

    once(write)
