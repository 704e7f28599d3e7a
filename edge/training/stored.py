"""A network's weights in one file, at half precision."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from edge.errors import UsageError


def save_weights(network: nn.Module, path: Path) -> None:
    # Kernels are nearly all of the size; the statistics of normalisation need their full range.
    state = {
        name: (value.half() if value.dim() == 4 else value).contiguous().cpu()
        for name, value in network.state_dict().items()
    }
    path.with_suffix(".part").write_bytes(save(state))
    path.with_suffix(".part").replace(path)


def read_weights(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise UsageError(f"There are no weights to start from at {path}")
    try:
        return load_file(path)
    except SafetensorError as error:
        raise UsageError(f"{path} is damaged ({error}); copy it again") from error


def load_weights(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(read_weights(path))
    except RuntimeError as error:
        raise UsageError(
            f"{path} holds another network's weights; name a model of this release, and of the kind being trained"
        ) from error
