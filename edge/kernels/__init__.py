"""The CUDA kernels' source, and the constants that it shares with Python."""

import re
from importlib.resources import files

from edge.inference import contract

SWEEP_WORDS, SWEEP_ROWS = 8, 32  # a block of sweep_squares: a 1280x720 frame makes 115, enough to fill a GPU
RUNS_PER_WORD = 16  # at most, when set and clear bits alternate

_FILES = ("common.cuh", "tiles.cu", "mask.cu", "blend.cu", "small.cu")
_FROM_CONTRACT = ("TILE_PX", "CONTEXT_STRIDE", "MAP_STRIDE", "DEPTH_CHANNELS", "ORGAN_CHANNELS")


def kernel_source() -> str:
    """One translation unit that includes no header."""
    constants = {name: getattr(contract, name) for name in _FROM_CONTRACT}
    constants |= {"SWEEP_WORDS": SWEEP_WORDS, "SWEEP_ROWS": SWEEP_ROWS, "RUNS_PER_WORD": RUNS_PER_WORD}
    parts = [f"#define {name} {value}" for name, value in constants.items()]
    parts += [f'#line 1 "{name}"\n{(files(__name__) / name).read_text()}' for name in _FILES]
    return "\n".join(parts)


def kernel_signatures(source: str) -> dict[str, str]:
    """Each kernel's parameters, in the letters of the struct module."""
    return {
        name: "".join("P" if "*" in parameter else parameter.strip()[0] for parameter in parameters.split(","))
        for name, parameters in re.findall(r"^KERNEL (\w+)\(([^)]*)\)", source, re.MULTILINE)
    }
