"""Run by a plain installation's Python, away from the checkout: the wheel must be enough for the main commands."""

import importlib.metadata
import importlib.util
import subprocess
import sys
from pathlib import Path

from edge.demo import DRIVE
from edge.inference.model import CALIBRATION_TILES, SHIPPED_MODEL
from edge.kernels import kernel_signatures, kernel_source

top_level = {file.parts[0] for file in importlib.metadata.files("trusscan") if file.parts[0] != ".."}
assert {name for name in top_level if not name.endswith(".dist-info")} == {"edge"}, top_level
assert SHIPPED_MODEL.is_relative_to(Path(sys.prefix).resolve()), SHIPPED_MODEL
for model in (SHIPPED_MODEL, SHIPPED_MODEL / "fruit", SHIPPED_MODEL / "cover"):
    assert all((model / name).is_file() for name in ("weights.safetensors", "recipe.toml", "README.md")), model
assert not importlib.util.find_spec("torch")
assert "sweep_squares" in kernel_signatures(kernel_source())

trusscan = Path(sys.executable).with_name("trusscan")
subprocess.run([trusscan, "segment", CALIBRATION_TILES, "--out", "segmented"], check=True)
assert len(list(Path("segmented").glob("*.mask.png"))) == len(list(CALIBRATION_TILES.glob("*.jpg"))) > 0
subprocess.run([trusscan, "demo", "--once", "--out", "demo"], check=True, timeout=300)
assert len(Path("demo/heads.csv").read_text(encoding="utf-8-sig").splitlines()) > 1
for command in ("fruit", "cover", "net"):
    subprocess.run([trusscan, command, CALIBRATION_TILES, "--out", command], check=True)
    assert len(list(Path(command).glob("*.overlay.jpg"))) == len(list(CALIBRATION_TILES.glob("*.jpg")))
subprocess.run([trusscan, "scan", DRIVE, "--task", "fruit,cover,net", "--out", "tasks"], check=True)
assert {path.stem for path in Path("tasks").glob("*.csv")} == {"fruit", "cover", "net"}
refusal = subprocess.run([trusscan, "simulate", "drive"], capture_output=True, text=True)
assert refusal.returncode == 2 and "[simulate]" in refusal.stderr, refusal.stderr
subprocess.run([sys.executable, "-m", "edge.bench", "--frames", "8"], check=True)
