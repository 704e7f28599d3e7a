"""Single pictures, each with the depth and the lens that were saved beside it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from edge.errors import TrusscanError
from edge.sources.camera_file import CameraFile, read_camera
from edge.sources.frame import Frame
from edge.sources.images import find_images, list_images, read_depth, read_oriented
from edge.sources.layout import COLOUR_NAMES, Layout, by_frame, find_layout, frame_key

PAIRED_COLOUR = re.compile(rf"(?<![a-z])({'|'.join(COLOUR_NAMES)})(?![a-z])", re.IGNORECASE)  # 12_color, rgb_12


@dataclass(frozen=True)
class Still:
    colour: Path
    depth: Path | None = None
    camera: CameraFile = field(default_factory=CameraFile)

    def read(self) -> tuple[Frame, str]:
        """The upright frame, and why its depth had to be left out, if it had."""
        bgr, orientation = read_oriented(self.colour)
        intrinsics = self.camera.intrinsics((bgr.shape[1], bgr.shape[0]), orientation)
        depth, problem = None, ""
        try:
            if self.depth:
                depth = read_depth(self.depth, bgr.shape[:2], orientation)
        except TrusscanError as error:
            problem = f"{error}; its colour picture is used alone"
        return Frame(self.colour.stem, bgr, None, depth, self.camera.depth_scale, intrinsics), problem


def find_stills(paths: Iterable[Path], with_depth: bool) -> list[Still]:
    """The pictures named and those in the folders named. A depth picture in a folder is not one of them."""
    layout_of, camera_of = cache(find_layout), cache(read_camera)
    listed = cache(lambda folder: by_frame(list_images(folder)))
    paths = [layout_of(path).colour if path.is_dir() else path for path in paths]
    named, stills = set(paths), []
    for picture in find_images(paths):
        folder = picture.absolute().parent
        layout = layout_of(folder.parent if folder.name.casefold() in COLOUR_NAMES else folder)
        camera = layout_of(folder).camera or layout.camera
        depth = _depth_of(picture.absolute(), layout, listed)
        stills.append(Still(picture, depth, camera_of(camera) if camera and with_depth else CameraFile()))
    depths = {still.depth for still in stills}
    stills = [still for still in stills if still.colour in named or still.colour.absolute() not in depths]
    return stills if with_depth else [Still(still.colour) for still in stills]


def _depth_of(picture: Path, layout: Layout, listed: Callable[[Path], dict[str, Path]]) -> Path | None:
    paired_key = frame_key(PAIRED_COLOUR.sub("depth", picture.name)) if PAIRED_COLOUR.search(picture.stem) else ""
    in_depth_folder = listed(layout.depth) if layout.depth and layout.depth != picture.parent else {}
    return (
        listed(picture.parent).get(paired_key)
        or in_depth_folder.get(frame_key(picture.name))
        or in_depth_folder.get(paired_key)
    )
