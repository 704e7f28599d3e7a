"""Runs `trusscan demo --once`, times its first plant, and scores its records against the drive's truth.

python checks/demo_drive.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from edge.demo import DRIVE
from edge.scan.score import SavedPass, score
from edge.scan.truth import read_truth


def main() -> int:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "edge", "demo", "--once", "--port", "0", "--out", out]
        began_s = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
            plants_s = [time.monotonic() - began_s for line in demo.stdout if line.startswith("Plant ")]
        ended_s = time.monotonic() - began_s
        if demo.returncode or not plants_s:
            print(f"The demo gave {len(plants_s)} plants and exit status {demo.returncode}")
            return 1
        saved = SavedPass.model_validate_json(Path(out, "heads.json").read_bytes())
    scored = score([(read_truth(DRIVE, saved.summary), saved.heads)])
    print(f"First plant after {plants_s[0]:.1f} s, exit after {ended_s:.1f} s")
    print(f"Frames scanned: {saved.summary.frames} of {len(list(DRIVE.glob('color/*')))}")
    for name, figures in scored.rows():
        print(f"{name}: {figures}")
    return int(scored.found_once < scored.plants or bool(scored.invented))


if __name__ == "__main__":
    sys.exit(main())
