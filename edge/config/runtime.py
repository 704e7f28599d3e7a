"""Settings of the generator and of the mask that is cut from its depth."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from edge.config.section import Section
from edge.inference.contract import ROW_EDGE

MAX_SQUARE_PX = 13  # five sweeps of this size stay within the 32 px that the morphology kernel looks sideways


def _odd(size_px: int) -> int:
    if size_px % 2 == 0:
        raise ValueError("Input should be odd, so that the square has a centre")
    return size_px


AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
SquarePx = Annotated[int, Field(ge=1, le=MAX_SQUARE_PX), AfterValidator(_odd)]


class MaskSettings(Section):
    """From depth to the mask of the nearest row."""

    threshold: Annotated[Literal["fixed", "otsu", "hsv"], AnyCase] = Field(
        "fixed", description="`fixed` cuts at `level`; `otsu` and the paper's `hsv` band pick a level for each frame."
    )
    level: int = Field(ROW_EDGE, ge=1, le=255, description="Generated depth below this byte is the nearest row.")
    open_px: SquarePx = Field(3, description="The opening's square; anything thinner is lost. Odd, 1 (off) to 13.")
    close_px: SquarePx = Field(3, description="The closing's square; narrower gaps are filled. Odd, 1 (off) to 13.")
    erode_px: SquarePx = Field(1, description="The last erosion's square (the paper's is 3). Odd, 1 (off) to 13.")
    speck_px: int = Field(64, ge=0, le=10**8, description="An island of fewer pixels than this is dropped.")
    fuse_depth: bool = Field(True, description="Use the sensor's depth for the mask, where a frame has it.")


class RuntimeSettings(Section):
    """The keys at the top of the file, above any table."""

    backend: Annotated[Literal["auto", "cpu", "tensorrt"], AnyCase] = Field(
        "auto", description="`cpu`, `tensorrt`, or `auto` for TensorRT where it and a GPU are present."
    )
    model: Path | None = Field(None, description="A folder with context.onnx and detail.onnx; else the shipped model.")
    threads: int | None = Field(None, ge=1, le=256, description="Threads for inference on the CPU; else one a core.")
    engine_cache: Path | None = Field(
        None, description="For engines, compiled kernels and the CPU's graphs; else the user's cache folder."
    )
    mask: MaskSettings = MaskSettings()
