"""The files that a picture command writes for each picture: their names, and writing them whole."""

import errno
import json
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from edge.errors import TrusscanError

JSON = ".json"
PICTURE_ENDINGS = MASK, DEPTH, OVERLAY = ".mask.png", ".depth.png", ".overlay.jpg"
MAX_JPEG_PX = 65_000  # the format ends at 65,500, so a longer panorama's overlay is shrunk
FOLDER_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOTDIR)


class FolderError(TrusscanError):
    """The folder for the results takes no more files."""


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


def stored_fingerprint(out: Path, name: str) -> str | None:
    """Of the picture, model and settings that earlier results came from; None if no command of ours wrote them."""
    try:
        return json.loads((out / (name + JSON)).read_bytes())["fingerprint"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def is_result(path: Path) -> bool:
    """Whether we wrote this picture, so that results kept beside their sources are not taken for more."""
    names = [path.name.removesuffix(ending) for ending in PICTURE_ENDINGS if path.name.endswith(ending)]
    return any(stored_fingerprint(path.parent, name) for name in names)


def write_results(out: Path, name: str, document: Mapping[str, Any], pictures: Mapping[str, NDArray[Any]]) -> None:
    """The JSON goes first: it is how a second run knows the files of one that was interrupted."""
    contents = {JSON: json.dumps(document, allow_nan=False).encode()}
    contents |= {ending: _encode(ending, pixels) for ending, pixels in pictures.items()}
    write_whole({out / (name + ending): content for ending, content in contents.items()})


def write_whole(contents: Mapping[Path, bytes]) -> None:
    """A full disk leaves all the old files or all the new ones, and a kill never leaves half of one."""
    unfinished = {path: path.with_name(f".{path.name}.part") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished[path].write_bytes(content)
        for path, part in unfinished.items():
            part.replace(path)
    except OSError as error:
        if error.errno in FOLDER_FAULTS:
            raise FolderError(f"{path} cannot be written: {error.strerror}. Choose another --out.") from error
        raise
    finally:
        for part in unfinished.values():
            with suppress(OSError):
                part.unlink()


def _encode(ending: str, pixels: NDArray[Any]) -> bytes:
    height, width = pixels.shape[:2]
    if ending == OVERLAY and (scale := MAX_JPEG_PX / max(height, width)) < 1:
        pixels = cv2.resize(pixels, (math.ceil(width * scale), math.ceil(height * scale)), interpolation=cv2.INTER_AREA)
    done, encoded = cv2.imencode(Path(ending).suffix, pixels)
    if not done:
        raise TrusscanError(f"its {ending[1:]} cannot be encoded at {width}x{height} px")
    return encoded.tobytes()
