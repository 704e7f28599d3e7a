"""Training the detector from the start, and teaching it another fruit, each from its inputs to a model's folder."""

import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from edge.config import Config
from edge.errors import UsageError
from edge.fruit import contract
from edge.fruit.coco import Boxed, read_coco
from edge.fruit.detector import Detector
from edge.fruit.model import GRAPH_FILE, KINDS_FILE, SHIPPED_DETECTOR, Kind, Kinds, load_fruit_model
from edge.fruit.score import score
from edge.sources.images import find_images, read_image
from edge.training.export_small import export_small
from edge.training.fit import fit, once, start_device
from edge.training.fruit.crops import Crops, Example
from edge.training.fruit.kinds import kind_name, learn_kinds
from edge.training.fruit.lesson import FruitLesson, settle_early_layers, settle_norms
from edge.training.fruit.network import Network
from edge.training.fruit.recipe import FruitRecipe, Schedule
from edge.training.fruit.sets import load_example, split
from edge.training.jobs import claim
from edge.training.stored import read_weights, save_weights
from edge.training.weights import WEIGHTS_FILE

log = logging.getLogger(__name__)

CALIBRATION_CROPS, CALIBRATION_PX = 48, 320


def train_from_imagenet(config: Config, recipe: FruitRecipe, folder: Path, out: Path) -> None:
    """From the recipe's sets, which lie in `folder`, and from rendered tomatoes, which take the first set's kind."""
    from edge.training.simulator.fruit_snapshots import render_fruit_set

    parts = [split(read_coco(folder / labelled.coco), recipe.held_out_share) for labelled in recipe.sets]
    kinds = list({s.kind: Kind(name=s.kind, redness=s.redness) for s in recipe.sets}.values())
    numbers = [[kind.name for kind in kinds].index(labelled.kind) for labelled in recipe.sets]
    fruitless = find_images(folder / name for name in recipe.fruitless)
    work = claim(out, recipe, folder.resolve())
    if not (work / "rendered" / "annotations.json").exists():
        log.info("Rendering %d frames", recipe.rendered_frames)
        once(lambda: render_fruit_set(work / "rendered", recipe.rendered_frames, recipe.seed))
    sets = zip([*(learn for learn, _ in parts), read_coco(work / "rendered")], [*numbers, 0], strict=True)
    crops = Crops(
        [[load_example(picture, [kind] * len(picture.unsure)) for picture in pictures] for pictures, kind in sets],
        [*(labelled.share for labelled in recipe.sets), recipe.rendered_share],
        [Example(read_image(path), np.empty((0, 5), np.float32)) for path in fruitless],
    )
    torch.manual_seed(recipe.seed)
    network = Network(len(kinds))
    network.encoder.load_imagenet()
    settle_early_layers(network, crops, recipe.seed)
    held_out = {str(labelled.coco): check for labelled, (_, check) in zip(recipe.sets, parts, strict=True)}
    _train(config, recipe, recipe.start, network, crops, kinds, held_out, out)


def teach(config: Config, recipe: FruitRecipe, files: Sequence[Path], named: Sequence[str], out: Path) -> None:
    """Fine-tunes the configured detector to the files' fruit. `named` is empty, or has a kind for each file."""
    start = config.fruit.model or SHIPPED_DETECTOR
    known = {kind.name: kind for kind in load_fruit_model(start).kinds}
    weights, sets = read_weights(start / WEIGHTS_FILE), [read_coco(file) for file in files]
    given = {picture.path: name for name, pictures in zip(named, sets, strict=False) for picture in pictures}

    def names(picture: Boxed) -> list[str]:
        return [given.get(picture.path) or kind_name(category) for category in picture.categories]

    parts = [split(pictures, recipe.held_out_share) for pictures in sets]
    learning = [picture for learn, _ in parts for picture in learn]
    kinds = learn_kinds(learning, [names(picture) for picture in learning], known)
    if not kinds:
        raise UsageError(f"{files[0]} has too few pictures with a box to learn from.")
    claim(out, recipe, sets, named, start.resolve())
    number = {kind.name: n for n, kind in enumerate(kinds)}
    examples = [[load_example(p, [number[name] for name in names(p)]) for p in learn] for learn, _ in parts]
    torch.manual_seed(recipe.seed)
    network = Network(len(kinds))
    for name, fresh in network.head.state_dict(prefix="head.").items():
        weights[name] = torch.cat([weights[name][: contract.KINDS], fresh[contract.KINDS :]])
    network.load_state_dict(weights)
    crops = Crops(examples, [len(pictures) ** 0.5 for pictures in examples])
    held_out = {str(file): check for file, (_, check) in zip(files, parts, strict=True)}
    _train(config, recipe, recipe.teach, network, crops, kinds, held_out, out)
    for kind in kinds:
        if kind.redness is None:
            log.warning("%s gets no ripeness: that takes unripe and ripe categories that differ in colour.", kind.name)
    log.info('It finds %s. To use it, put model = "%s" under [fruit].', ", ".join(number), out.resolve())


def _train(
    config: Config,
    recipe: FruitRecipe,
    schedule: Schedule,
    network: Network,
    crops: Crops,
    kinds: list[Kind],
    held_out: Mapping[str, Sequence[Boxed]],
    out: Path,
) -> None:
    lesson = FruitLesson(network, crops, recipe.batch_px)
    fit(lesson, schedule.steps, schedule.rate, out / "work" / "fruit", start_device())
    torch.manual_seed(recipe.seed)
    lesson = FruitLesson(network, crops, recipe.batch_px, settling=True)
    settle_norms(lesson)
    fit(lesson, schedule.settling_steps, schedule.settling_rate, out / "work" / "settling", start_device())

    def write() -> None:
        save_weights(network, out / WEIGHTS_FILE)
        rng = np.random.default_rng(recipe.seed)
        pictures = [crops.draw(rng, CALIBRATION_PX).bgr for _ in range(CALIBRATION_CROPS)]
        export_small(network, contract.GAIN, pictures, out / GRAPH_FILE)
        (out / KINDS_FILE).write_text(Kinds(kinds=kinds).model_dump_json(indent=1) + "\n", encoding="utf-8")
        _report(config, held_out, out)

    once(write)


def _report(config: Config, held_out: Mapping[str, Sequence[Boxed]], out: Path) -> None:
    scores = {}
    with closing(Detector(config.model_copy(update={"fruit": config.fruit.model_copy(update={"model": out})}))) as new:
        for name, pictures in held_out.items():
            if any(len(picture.unsure) for picture in pictures):
                result = score(pictures, new.scored_boxes)
                log.info("On the %d pictures of %s that were left out: %s", len(pictures), name, result)
                scores[name] = {"pictures": len(pictures), **asdict(result)}
    (out / "scores.json").write_text(json.dumps(scores, indent=1) + "\n")
