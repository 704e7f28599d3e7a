"""A row ten times as long takes at most ten times the time and 1.2 times the memory.

python checks/_long_row.py DRIVE      DRIVE is a rendered drive; the long row is ten of it, end to end
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from edge.scan.score import read_pass
from edge.sources.odometry_file import read_odometry

TIMES = 10


def repeat(drive: Path, times: int, out: Path) -> None:
    readings = list(read_odometry(drive / "odometry.csv").values())
    length_m = readings[-1].position_m * len(readings) / (len(readings) - 1)
    lines = ["frame,position_m"]
    for lap in range(times):
        for reading in readings:
            name = f"{lap}_{reading.name}"
            lines.append(f"{name},{reading.position_m + lap * length_m:.4f}")
            for kind, suffix in (("color", ".jpg"), ("depth", ".png")):
                (out / kind).mkdir(parents=True, exist_ok=True)
                (out / kind / (name + suffix)).symlink_to(drive / kind / (reading.name + suffix))
    (out / "odometry.csv").write_text("\n".join(lines))
    (out / "camera.json").symlink_to(drive / "camera.json")


def cost(drive: Path, times: int) -> tuple[float, float]:
    """Seconds and peak MiB of one whole command."""
    with tempfile.TemporaryDirectory() as scratch:
        row, out = Path(scratch, "row"), Path(scratch, "out")
        repeat(drive, times, row)
        start = time.perf_counter()
        command = subprocess.Popen([sys.executable, "-m", "edge", "scan", row, "--out", out], stdout=subprocess.DEVNULL)
        usage = os.wait4(command.pid, 0)[2]
        seconds, mebibytes, summary = time.perf_counter() - start, usage.ru_maxrss / 1024, read_pass(out).summary
    cpu_s = usage.ru_utime + usage.ru_stime
    print(
        f"{summary.length_m:.0f} m, {summary.heads} plants: {seconds:.1f} s ({cpu_s:.1f} s of CPU), {mebibytes:.0f} MiB"
    )
    return seconds, mebibytes


if __name__ == "__main__":
    short, long = (cost(Path(sys.argv[1]).resolve(), times) for times in (1, TIMES))
    print(f"Time x{long[0] / short[0]:.1f}, memory x{long[1] / short[1]:.2f}")
    sys.exit(long[0] > TIMES * short[0] or long[1] > 1.2 * short[1])
