"""Renders frames with a box on each fruit, as a COCO data set: fruiting rows, heads, and rooms with no plant."""

import json
from pathlib import Path

import numpy as np

from edge.training.pictures import write_picture
from edge.training.samples import FRAME_WH
from edge.training.simulator import fruiting, hardware, library, plant, scene
from edge.training.simulator.camera import Camera, photograph
from edge.training.simulator.fruit_labels import Orchard
from edge.training.simulator.render import Renderer, daylight

TRAINING_STREAM = 0x6672  # keeps training seeds apart from every seed that `trusscan simulate` takes
VIEWS_PER_SCENE = 3
SCENES = ("fruiting", "heads", "fruiting", "library", "fruiting", "fruiting", "heads", "fruiting", "room", "fruiting")
LIBRARY_PLANTS = 3
MARGIN = 0.05  # of its size on each side of a fruit, as people draw boxes
LEAST_SHARE, LEAST_PX = 0.15, 10  # a fruit with less in view, or a smaller one, is neither asked for nor forbidden


def _scene(rng: np.random.Generator, kind: str, from_library: list[plant.Plant]) -> scene.Scene:
    distance_m, xs_m = rng.uniform(0.45, 0.95), np.cumsum(rng.uniform(0.3, 0.55, 5)) - 0.8
    if kind == "fruiting":
        return fruiting.fruiting_row(rng, xs_m, distance_m, 1.0)
    if kind == "room":
        return scene.Scene([], hardware.room(rng), distance_m)
    pool, top_m = from_library if kind == "library" else [plant.grow(rng) for _ in range(4)], rng.uniform(0.15, 0.6)
    near = [scene.place(rng, pool[n % len(pool)], (x, distance_m, top_m), n) for n, x in enumerate(xs_m, 1)]
    behind = scene.rows_behind(rng, pool, scene.double_rows(rng, distance_m)[:2], 1.0, top_m, 0.5)
    return scene.Scene(near + behind, hardware.glasshouse(rng, 1.0, distance_m, top_m), distance_m)


def render_fruit_set(out: Path, count: int, seed: int) -> None:
    """Writes `count` pictures and, last, `annotations.json`."""
    rng = np.random.default_rng([TRAINING_STREAM, seed])
    renderer, images = Renderer(FRAME_WH, rng), []
    boxes: list[dict[str, object]] = []
    from_library: list[plant.Plant] = []
    for n in range(count):
        number, turn = divmod(n, VIEWS_PER_SCENE)
        kind = SCENES[number % len(SCENES)]
        if turn == 0:
            if kind == "library" and not from_library:
                from_library = [library.grow(rng) for _ in range(LIBRARY_PLANTS)]
            stage = _scene(rng, kind, from_library)
            orchard = Orchard(stage)
        renderer.stage(stage, daylight(rng, plain=kind == "library" and rng.random() < 0.7))
        eye = np.array([0.45 * turn * (kind != "room"), 0, rng.normal(0, 0.05)])
        camera = Camera(FRAME_WH, rng.uniform(650, 950), eye, *rng.normal(0, [0.08, 0.08, 0.03]))
        view = renderer.view(camera)
        bgr = photograph(view.bgr, rng, rng.uniform(0, 0.8), int(rng.choice([0, 0, 0, 5, 9])), 1.5)
        write_picture(out / f"{n:06}.jpg", bgr, jpeg_quality=88)
        images.append(
            {"id": n, "file_name": f"{n:06}.jpg", "width": FRAME_WH[0], "height": FRAME_WH[1], "scene": number}
        )
        for shown in orchard.shown(camera, view):
            size = shown.box_xyxy[2:] - shown.box_xyxy[:2]
            bbox = np.r_[shown.box_xyxy[:2] - MARGIN * size, (1 + 2 * MARGIN) * size].round(1).tolist()
            unsure = shown.share < LEAST_SHARE or size.max() < LEAST_PX
            boxes.append({"id": len(boxes) + 1, "image_id": n, "category_id": 1, "bbox": bbox, "iscrowd": int(unsure)})
    labels = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "tomato"}]}
    (out / "annotations.json").write_text(json.dumps(labels))
