"""Writes the pictures that rendering and training leave on disk."""

from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray


def write_picture(path: Path, picture: NDArray[Any], jpeg_quality: int = 95) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if path.suffix == ".jpg" else []
    cv2.imencode(path.suffix, picture, options)[1].tofile(path)
