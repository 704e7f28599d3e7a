"""A folder of overhead photos with their masks: images/NAME.jpg, masks/NAME.png and perhaps index.csv."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.errors import UsageError
from edge.sources.images import find_images, read_image
from edge.sources.layout import frame_key
from edge.sources.sheet import read_sheet

TEST_SPLIT = "test"


@dataclass(frozen=True)
class Photo:
    name: str
    bgr: NDArray[np.uint8]
    plant: NDArray[np.bool_]
    crop: str
    test: bool


def read_photos(folder: Path) -> list[Photo]:
    """index.csv may give each name a `crop`, and a `split`, where `test` means that it is never trained on."""
    masks = {frame_key(path.name): path for path in find_images([folder / "masks"])}
    listed: dict[str, tuple[str, str]] = {}
    if (index := folder / "index.csv").exists():
        sheet = read_sheet(index, {"name": ("image", "file"), "split": (), "crop": ()}, [("name",), ("split",)])
        crops = sheet.columns.get("crop", [""] * len(sheet.lines))
        rows = zip(sheet.columns["name"], crops, sheet.columns["split"], strict=True)
        listed = {frame_key(name): (crop, split.casefold()) for name, crop, split in rows}
    photos = []
    for path in find_images([folder / "images"]):
        if (key := frame_key(path.name)) not in masks:
            raise UsageError(f"{path} has no mask of the same name in {folder / 'masks'}")
        if listed and key not in listed:
            raise UsageError(f"{index} does not list {path.stem}, so it is unknown whether it may be trained on")
        bgr, mask = read_image(path), read_image(masks[key]).max(axis=2)
        if mask.shape != bgr.shape[:2]:
            raise UsageError(f"{masks[key]} is not the size of {path}")
        crop, split = listed.get(key, ("", ""))
        photos.append(Photo(path.stem, bgr, mask > mask.max() // 2, crop, split == TEST_SPLIT))
    return photos


def jaccard(found: NDArray, truth: NDArray[np.bool_]) -> float:
    """1 when both are empty."""
    either = np.count_nonzero(np.logical_or(found, truth))
    return np.count_nonzero(np.logical_and(found, truth)) / either if either else 1.0
