"""Reads boxes from a COCO file."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, ValidationError

from edge.errors import UsageError
from edge.sources.images import read_header
from edge.sources.small_files import read_text

MAX_CHARS = 200_000_000

Key = int | str


class _Image(BaseModel):
    id: Key
    file_name: str
    width: int | None = None
    height: int | None = None
    scene: Key | None = None


class _Annotation(BaseModel):
    image_id: Key
    category_id: Key
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _Category(BaseModel):
    id: Key
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


@dataclass(frozen=True)
class Boxed:
    """One picture and its boxes."""

    path: Path
    scene: str  # pictures of one scene are near duplicates
    boxes_xyxy: NDArray[np.float32]
    categories: tuple[str, ...]
    unsure: NDArray[np.bool_]  # COCO's crowds: fruit there is neither asked for nor wrong


def _parse(path: Path) -> _File:
    try:
        return _File.model_validate_json(read_text(path, MAX_CHARS))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise UsageError(f"{path} is not a COCO file with boxes: {place}{': ' * bool(place)}{fault['msg']}") from None


def _find(image: _Image, boxes_xyxy: NDArray[np.float32], file: Path) -> Path:
    """Labelling tools name a picture from the file's folder, from `images/` in or beside it, or from their own disk."""
    named = PureWindowsPath(image.file_name)  # splits at either kind of slash
    folders = file.parent, file.parent / "images", file.parent.parent / "images"
    path = next((p for name in (named.as_posix(), named.name) for f in folders if (p := f / name).is_file()), None)
    if path is None:
        raise UsageError(f"{file} names {image.file_name}, which is neither beside it nor in a folder called images.")
    width, height = read_header(path)[0]
    if (image.width or width, image.height or height) != (width, height):
        raise UsageError(
            f"{file} has boxes for {path.name} at {image.width}x{image.height}, but it is {width}x{height} upright."
        )
    if (boxes_xyxy[:, :2] >= (width, height)).any():
        raise UsageError(f"{file} has a box outside {path.name}, which is {width}x{height}.")
    return path


def read_coco(path: Path) -> list[Boxed]:
    """`path` is the file, or a folder that holds `annotations.json`."""
    path = path / "annotations.json" if path.is_dir() else path
    file = _parse(path)
    names = {str(category.id): category.name.strip() for category in file.categories}
    images = {str(image.id): image for image in file.images}
    if len(images) < len(file.images):
        raise UsageError(f"{path} gives two pictures the same id.")
    on: dict[str, list[_Annotation]] = defaultdict(list)
    for n, box in enumerate(file.annotations):
        if str(box.image_id) not in images or str(box.category_id) not in names:
            raise UsageError(f"{path}: annotation {n} names a picture or a category that the file does not list.")
        if min(box.bbox[2:]) < 0:
            raise UsageError(f"{path}: annotation {n} has a negative size; a bbox is x, y, width and height.")
        if min(box.bbox[2:]) > 0:  # a stray click
            on[str(box.image_id)].append(box)
    if not any(max(box.bbox[2:]) > 1 for boxes in on.values() for box in boxes):
        raise UsageError(f"{path} has no box larger than a pixel; a bbox is x, y, width and height in pixels.")
    found = []
    for key, image in images.items():
        boxes = np.array([box.bbox for box in on[key]], np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        scene = image.file_name if image.scene is None else str(image.scene)
        categories = tuple(names[str(box.category_id)] for box in on[key])
        unsure = np.array([box.iscrowd for box in on[key]], bool)
        found.append(Boxed(_find(image, boxes[~unsure], path), scene, boxes, categories, unsure))
    return found
