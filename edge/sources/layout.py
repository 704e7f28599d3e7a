"""Where a recording folder keeps its parts, and which files belong to one frame."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from edge.sources.images import IMAGE_SUFFIXES

COLOUR_NAMES = ("color", "colour", "rgb")
CAMERA_NAMES = ("camera.json", "intrinsics.json")


@dataclass(frozen=True)
class Layout:
    colour: Path  # the folder itself, when it is a plain folder of pictures
    depth: Path | None
    camera: Path | None
    odometry: Path | None


def find_layout(folder: Path) -> Layout:
    """Names count in any letter case."""
    entries = {entry.name.casefold(): entry for entry in folder.iterdir()}

    def first(*names: str, is_dir: bool) -> Path | None:
        return next((entries[name] for name in names if name in entries and entries[name].is_dir() == is_dir), None)

    return Layout(
        colour=first(*COLOUR_NAMES, is_dir=True) or folder,
        depth=first("depth", is_dir=True),
        camera=first(*CAMERA_NAMES, is_dir=False),
        odometry=first("odometry.csv", is_dir=False),
    )


def frame_key(name: str) -> str:
    """A frame's name without what a spreadsheet or a copy changes: case, leading zeros, folder and extension."""
    name = re.split(r"[/\\]", name.strip("'").casefold())[-1]
    stem, dot, suffix = name.rpartition(".")
    if dot + suffix in IMAGE_SUFFIXES:
        name = stem
    name = re.sub(r"^(\d+)[.,]0+$", r"\1", name)
    return re.sub(r"(?<![\d.])0+(?=\d)", "", name)


def by_frame(pictures: Iterable[Path]) -> dict[str, Path]:
    """By `frame_key`. Where a preview lies beside the real depth under the same name, the PNG wins."""
    return {frame_key(path.name): path for path in sorted(pictures, key=lambda path: path.suffix.lower() == ".png")}
