"""Settings of the generator and of the mask that is cut from its depth."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from edge.config.section import Section
from edge.inference.contract import ROW_EDGE

MAX_ELEMENT_PX = 9  # four sweeps of this size stay within the 32 px that the morphology kernel looks sideways


def _odd(size_px: int) -> int:
    if size_px % 2 == 0:
        raise ValueError("must be odd, so that the square has a centre")
    return size_px


AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
ElementPx = Annotated[int, Field(ge=1, le=MAX_ELEMENT_PX), AfterValidator(_odd)]


class MaskSettings(Section):
    """From depth to the mask of the nearest row. A square of 1 px switches its step off."""

    threshold: Annotated[Literal["fixed", "otsu", "hsv"], AnyCase] = "fixed"
    level: int = Field(ROW_EDGE, ge=1, le=255)
    open_px: ElementPx = 3  # well under the 8 px of a thin stem
    close_px: ElementPx = 3
    erode_px: ElementPx = 1
    speck_px: int = Field(64, ge=0)  # a smaller island than this is dropped
    fuse_depth: bool = True


class RuntimeSettings(Section):
    """The keys at the top of the file, above any table."""

    backend: Annotated[Literal["auto", "cpu", "tensorrt"], AnyCase] = "auto"
    model: Path | None = None  # a folder with context.onnx and detail.onnx; the shipped one if unset
    threads: int | None = Field(None, ge=1, le=256)  # for inference on the CPU
    engine_cache: Path | None = None  # the user's cache folder if unset
    mask: MaskSettings = MaskSettings()
