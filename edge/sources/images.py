"""Finds and reads picture files."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns
from numpy.typing import NDArray
from PIL import ExifTags, Image

from edge.errors import TrusscanError, UsageError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 80_000_000  # a 110,000 x 720 panorama; about 240 MB once decoded
MAX_SIDE_PX = 120_000
TIFF_STARTS = (b"II", b"MM")
SENSOR_BITS = (8, 10, 12, 16)  # a machine-vision camera leaves the upper bits of a 16-bit file empty
WIDENED_BYTE = 257  # an 8-bit picture saved as 16-bit holds only multiples of this (or of 256)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # our own limit is lower


def list_images(folder: Path) -> list[Path]:
    """The pictures directly in a folder, in natural name order, without hidden files such as macOS's `._NAME`."""
    files = (p for p in folder.iterdir() if p.suffix.lower() in IMAGE_SUFFIXES and not p.name.startswith("."))
    return natsorted((p for p in files if not p.is_dir()), key=lambda p: (p.stem, p.suffix), alg=ns.IGNORECASE)


def find_images(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the pictures in the folders named, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        pictures = list_images(path) if path.is_dir() else [path]
        if not pictures:
            raise UsageError(f"{path} holds no pictures ({', '.join(sorted(IMAGE_SUFFIXES))})")
        for picture in pictures:
            found.setdefault(picture.resolve(), picture)
    return list(found.values())


def check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise _too_large(path)


def _too_large(path: Path) -> TrusscanError:
    limits = f"{MAX_PIXELS // 1_000_000} megapixels, or {MAX_SIDE_PX:,} px a side"
    return TrusscanError(f"{path} has more than {limits}; cut it into parts")


def read_header(path: Path) -> tuple[tuple[int, int], int]:
    """The upright width and height, and the EXIF orientation (1 to 8). A picture past the limits is refused here."""
    try:
        with Image.open(path) as header:
            width, height = header.size
            check_size(path, width, height)
            # The base class's getexif: a PNG's own would decode the whole picture to look behind it.
            orientation = Image.Image.getexif(header).get(ExifTags.Base.Orientation, 1)
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a picture of 8 or 16 bits, or it is damaged"
        raise TrusscanError(f"{path} cannot be read: {cause}") from error
    orientation = orientation if orientation in range(1, 9) else 1
    turned = orientation >= 5 and header.format != "TIFF"  # Pillow gives a TIFF's size upright
    return (height, width) if turned else (width, height), orientation


def turn_upright(pixels: NDArray, orientation: int) -> NDArray:
    """Applies an EXIF orientation."""
    if orientation >= 5:
        pixels = cv2.transpose(pixels)
    flip = (None, 1, -1, 0)[(orientation - 1) % 4]
    return pixels if flip is None else cv2.flip(pixels, flip)


def _decode(path: Path, flags: int, orientation: int) -> NDArray:
    """The pixels, turned. Decoding from memory makes a cut-off JPEG an error, not a half-grey picture."""
    content = np.fromfile(path, np.uint8)
    pixels = cv2.imdecode(content, flags)
    if pixels is None:
        raise TrusscanError(f"{path} cannot be read: it is cut off, damaged, or not of 8 or 16 bits")
    turned = content[:2].tobytes() in TIFF_STARTS  # OpenCV turns these itself, whatever it is told
    return pixels if turned else turn_upright(pixels, orientation)


def read_oriented(path: Path) -> tuple[NDArray[np.uint8], int]:
    """The upright BGR picture, and the EXIF orientation that made it so."""
    orientation = read_header(path)[1]
    bgr = _decode(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION, orientation)
    if bgr.dtype == np.uint16:
        used_bits = int(bgr.max()).bit_length()
        bgr = (bgr >> (next(bits for bits in SENSOR_BITS if bits >= used_bits) - 8)).astype(np.uint8)
    if bgr.dtype != np.uint8:
        raise TrusscanError(f"{path} holds {bgr.dtype} values; save it with 8 or 16 bits")
    return bgr, orientation


def read_image(path: Path) -> NDArray[np.uint8]:
    """The upright picture as 8-bit BGR, or a TrusscanError that names the file and the cause."""
    return read_oriented(path)[0]


def read_depth(path: Path, colour_hw: tuple[int, ...], colour_orientation: int = 1) -> NDArray[np.uint16]:
    """A sensor's depth picture, upright like its colour picture. Anything that is not true depth is an error."""
    orientation = read_header(path)[1]
    depth = _decode(path, cv2.IMREAD_UNCHANGED, orientation)
    if depth.ndim != 2:
        raise TrusscanError(f"{path} is a coloured picture, not 16-bit depth")
    if depth.dtype != np.uint16:
        raise TrusscanError(f"{path} holds {depth.dtype.itemsize * 8}-bit values, not 16-bit depth")
    sample = depth[::16, ::16]
    if sample.any() and not ((sample % WIDENED_BYTE).any() and (sample % 256).any()):
        raise TrusscanError(f"{path} is an 8-bit picture saved as 16-bit, not depth")
    already_upright = colour_orientation >= 5 and depth.shape == colour_hw and colour_hw[0] != colour_hw[1]
    if orientation == 1 and not already_upright:
        depth = turn_upright(depth, colour_orientation)
    if depth.shape != colour_hw:
        raise TrusscanError(
            f"{path} is {depth.shape[1]}x{depth.shape[0]}, so it is not aligned to its "
            f"{colour_hw[1]}x{colour_hw[0]} colour picture"
        )
    return depth
