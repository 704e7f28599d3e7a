"""The four files that `segment` writes for each picture."""

import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import TrusscanError
from edge.imaging.cpu_mask import enlarge_depth
from edge.measure.heads import Head
from edge.segmenter import Segmentation

ENDINGS = JSON, MASK, DEPTH, OVERLAY = ".json", ".mask.png", ".depth.png", ".overlay.jpg"
BYTE_TO_16_BITS = 257
MAX_JPEG_PX = 65_000  # the format ends at 65,500, so a longer panorama's overlay is shrunk
BACKGROUND_DIMMING = 0.4
STEM_BGR, TIP_BGR, FLOWER_BGR = (255, 255, 0), (255, 0, 255), (0, 70, 255)
MARK_RADIUS_PX = 14


def result_names(pictures: Sequence[Path]) -> dict[Path, str]:
    """Each picture's NAME: its stem, unless another has the same one, in any letter case."""
    ways: list[Callable[[Path], str]] = [
        lambda path: path.stem,
        lambda path: f"{path.absolute().parent.name}-{path.stem}",
        lambda path: f"{path.stem}-{path.suffix[1:]}",
    ]
    names: dict[Path, str] = {}
    for way in ways:
        wanted = {path: way(path) for path in pictures if path not in names}
        uses = Counter(name.casefold() for name in (*names.values(), *wanted.values()))
        names |= {path: name for path, name in wanted.items() if uses[name.casefold()] == 1}
    taken = {name.casefold() for name in names.values()}
    for path in pictures:
        number = 1
        while path not in names:
            if (name := f"{path.stem}-{number}").casefold() not in taken:
                names[path] = name
                taken.add(name.casefold())
            number += 1
    return {path: names[path] for path in pictures}


def result_files(out: Path, name: str) -> list[Path]:
    return [out / (name + ending) for ending in ENDINGS]


def stored_fingerprint(out: Path, name: str) -> str | None:
    """Of the picture, model and settings that earlier results came from; None if `segment` did not write them."""
    try:
        return json.loads((out / (name + JSON)).read_bytes())["fingerprint"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def is_result(path: Path) -> bool:
    """Whether `segment` wrote this picture, so that results kept beside their sources are not taken for more."""
    names = [path.name.removesuffix(ending) for ending in ENDINGS if path.name.endswith(ending)]
    return any(stored_fingerprint(path.parent, name) for name in names)


def write_results(out: Path, name: str, bgr: NDArray[np.uint8], result: Segmentation, about: dict[str, str]) -> None:
    """The JSON goes first: it is how a second run knows the files of one that was interrupted."""
    height, width = result.mask.shape
    document = {**about, "width": width, "height": height, "heads": [_describe(head) for head in result.heads]}
    _write(out / (name + JSON), json.dumps(document, allow_nan=False).encode())
    depth = np.multiply(enlarge_depth(result.depth, 0, width)[:height], BYTE_TO_16_BITS, dtype=np.uint16)
    for ending, pixels in ((MASK, result.mask), (DEPTH, depth), (OVERLAY, draw_overlay(bgr, result))):
        done, encoded = cv2.imencode(Path(ending).suffix, pixels)
        if not done:
            raise TrusscanError(f"{out / (name + ending)} cannot be encoded at {width}x{height} px")
        _write(out / (name + ending), encoded.tobytes())


def _write(path: Path, content: bytes) -> None:
    """A full disk or a kill leaves the old file or the new one, never half of one."""
    unfinished = path.with_name(f".{path.name}.part")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _describe(head: Head) -> dict[str, Any]:
    return {
        "tip_xy": head.tip_xy.round(2).tolist(),
        "stem_xy": head.stem_xy.round(2).tolist(),
        "stem_width_px": [width if math.isfinite(width) else None for width in head.stem_width_px.round(2).tolist()],
        "flowers_xy": head.flowers_xy.round(2).tolist(),
        "confidence": round(float(head.confidence), 3),
    }


def draw_overlay(bgr: NDArray[np.uint8], result: Segmentation) -> NDArray[Any]:
    """The nearest row in its own colours on a dimmed background, with each head's stem, tip and open flowers."""
    overlay = cv2.convertScaleAbs(bgr, alpha=BACKGROUND_DIMMING)
    cv2.copyTo(bgr, result.mask, overlay)
    for head in result.heads:
        cv2.polylines(overlay, [head.stem_xy.round().astype(np.int32)], False, STEM_BGR, 2, cv2.LINE_AA)
        for colour, (x, y) in [(TIP_BGR, head.tip_xy), *((FLOWER_BGR, xy) for xy in head.flowers_xy)]:
            cv2.circle(overlay, (round(x), round(y)), MARK_RADIUS_PX, colour, 2, cv2.LINE_AA)
    if (scale := MAX_JPEG_PX / max(bgr.shape)) < 1:
        size = [math.ceil(side * scale) for side in bgr.shape[1::-1]]
        return cv2.resize(overlay, size, interpolation=cv2.INTER_AREA)
    return overlay
