"""Both generators' weights in one file, at half precision."""

from pathlib import Path

from torch import nn

from edge.training.networks.compact import Compact, Painter
from edge.training.stored import load_weights, save_weights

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
        load_weights(pair, path)
        return pair.eval()
