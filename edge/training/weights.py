"""Both generators' weights in one file, at half precision."""

from pathlib import Path

from torch import nn

from edge.training.networks.compact import Compact, Painter
from edge.training.stored import read_weights, save_weights

WEIGHTS_FILE = "weights.safetensors"


class Generators(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.generator, self.painter = Compact(), Painter()

    def save(self, path: Path) -> None:
        save_weights(self, path)

    @classmethod
    def load(cls, path: Path) -> "Generators":
        pair = cls()
        pair.load_state_dict(read_weights(path))
        return pair.eval()
