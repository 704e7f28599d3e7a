#!/usr/bin/env python3
"""Sets trusscan up in .venv, with nothing but Python, and runs it.

python3 run.py demo      or any other trusscan command
python3 run.py test      the tests; further arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
OLDEST_PYTHON = 3, 10
TESTED_TORCH = "torch==2.13.0; platform_machine != 'aarch64'"
EXTRAS = {"test": [".[test]", TESTED_TORCH], "train": [".[train]"], "simulate": [".[simulate]"]}


def step(command: list[object], if_failed: str) -> None:
    if subprocess.call([str(word) for word in command], cwd=ROOT, stdout=sys.stderr):
        sys.exit(if_failed)


def set_up(wanted: list[str]) -> None:
    """Does nothing when the same was installed before, from the same pyproject.toml."""
    digest = hashlib.sha256(repr((ROOT, wanted)).encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{digest[:12]}"
    if stamp.exists() and PYTHON.exists():
        return
    print(f"Setting up {VENV}. This takes a few minutes, once.", file=sys.stderr)
    if not PYTHON.exists() or subprocess.run([PYTHON, "-m", "pip", "-V"], capture_output=True).returncode:
        jetpack = ["--system-site-packages"] if Path("/etc/nv_tegra_release").exists() else []  # for its TensorRT
        step([sys.executable, "-m", "venv", *jetpack, VENV], "On Debian and Ubuntu, install python3-venv first.")
    step([PYTHON, "-m", "pip", "install", "--quiet", "--editable", *wanted], "The installation failed; see above.")
    stamp.touch()


def main(args: list[str]) -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("trusscan needs Python {}.{} or later.".format(*OLDEST_PYTHON))
    if not args:
        sys.exit(__doc__)
    set_up(EXTRAS.get(args[0], ["."]))
    if args[0] == "test":
        os.chdir(ROOT)
    command = [str(PYTHON), "-m", *(["pytest", "-rsfE", *args[1:]] if args[0] == "test" else ["edge", *args])]
    if os.name == "nt":  # which cannot hand a process over
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
