"""Both generators' weights in one file, at half precision."""

from pathlib import Path

from safetensors.torch import load_file, save
from torch import nn

from edge.errors import UsageError
from edge.training.networks.compact import Compact, Painter

WEIGHTS_FILE = "weights.safetensors"


class Generators(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.generator, self.painter = Compact(), Painter()

    def save(self, path: Path) -> None:
        # Kernels are nearly all of the size; the statistics of normalisation need their full range.
        state = {
            name: (value.half() if value.dim() == 4 else value).contiguous().cpu()
            for name, value in self.state_dict().items()
        }
        path.with_suffix(".part").write_bytes(save(state))
        path.with_suffix(".part").replace(path)

    @classmethod
    def load(cls, path: Path) -> "Generators":
        if not path.is_file():
            raise UsageError(f"There are no weights to start from at {path}")
        pair = cls()
        pair.load_state_dict(load_file(path))
        return pair.eval()
