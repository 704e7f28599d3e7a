"""Where a generator's files lie."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from edge.errors import UsageError
from edge.inference.contract import DEPTH_CHANNELS, ORGAN_CHANNELS

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries both folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "models").is_dir() else _PACKAGE.parent
SHIPPED_MODEL = _ROOT / "models"
CALIBRATION_TILES = _ROOT / "calibration"

BRANCHES = "context", "detail"  # the generator's; a small model has one, "small"
INPUTS = {"context": ("image",), "detail": ("tile", "context"), "small": ("image",)}
OUTPUTS = {"context": "context", "detail": "maps", "small": "maps"}
MAP_CHANNELS = DEPTH_CHANNELS + ORGAN_CHANNELS


def model_name(folder: Path, shipped: Path, digest: str) -> str:
    return f"{'shipped' if folder == shipped else folder.name}-{digest[:8]}"


@dataclass(frozen=True)
class Model:
    """A generator's two graphs, or a small model's one, as they are stored."""

    folder: Path
    graphs: dict[str, bytes]  # by branch
    digest: str

    @property
    def name(self) -> str:
        return model_name(self.folder, SHIPPED_MODEL, self.digest)


def load_model(folder: Path | None = None) -> Model:
    folder = (folder or SHIPPED_MODEL).resolve()
    files = {branch: folder / f"{branch}.onnx" for branch in BRANCHES}
    if missing := [file.name for file in files.values() if not file.is_file()]:
        raise UsageError(f"The setting model must name a folder with {' and '.join(missing)}, but {folder} has none.")
    graphs = {branch: file.read_bytes() for branch, file in files.items()}
    return Model(folder, graphs, hashlib.sha256(b"".join(graphs.values())).hexdigest())
