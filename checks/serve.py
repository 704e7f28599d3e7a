"""`trusscan serve` on a recording folder played at a camera's rate: its frame rate, latency and peak memory.

python checks/serve.py [--recording FOLDER] [--fps 30]
"""

import csv
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from _robot import TOPICS, arguments, begin_pass

from tests.broker import Listener, Mosquitto, Wire, until

PASSES = 4
MOST_MIB = 500


def retimed(recording, folder, fps):
    shutil.copytree(recording, folder)
    rows = list(csv.DictReader((folder / "odometry.csv").read_text().splitlines()))
    lines = [f"{row['frame']},{number / fps},{row['position_m']}\n" for number, row in enumerate(rows)]
    (folder / "odometry.csv").write_text("".join(["frame,time_s,position_m\n", *lines]))
    return len(rows)


def time_sigterm(process, heard, wire):
    """At its slowest: during a pass, with records to send and a link that has silently died."""
    begin_pass(heard)
    wire.frozen = True
    time.sleep(1)
    began_s = time.monotonic()
    process.terminate()
    assert process.wait() == 0
    return time.monotonic() - began_s


def run(options, folder, stack):
    frames = retimed(options.recording, folder / "drive", options.fps)
    broker = stack.enter_context(Mosquitto(folder))
    heard = stack.enter_context(Listener(broker.port, TOPICS))
    wire = stack.enter_context(Wire(broker.port))
    flags = ["--source", folder / "drive", "--broker", wire.url, "--robot", "r1", "--state-dir", folder]
    process = stack.enter_context(subprocess.Popen([sys.executable, "-m", "edge", "serve", *flags]))
    stack.callback(process.terminate)
    until(lambda: heard["available"])
    idle_s = sum(psutil.Process(process.pid).cpu_times()[:2])
    for number in range(PASSES):
        pass_id = begin_pass(heard)
        until(lambda number=number: len(heard["passes"]) > number, 600)
    until((folder / "passes" / pass_id / "pass.json").exists)
    cpu_s = sum(psutil.Process(process.pid).cpu_times()[:2]) - idle_s
    peak_mib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024
    scanned = sum(summary["frames"] for summary in heard["passes"])
    latency = [stats["latency_ms"] for stats in heard["stats"] if stats["latency_ms"]][-1]
    print(f"Scanned {scanned} of {PASSES * frames} frames offered at {options.fps} a second", end=", ")
    print(f"in {1000 * cpu_s / scanned:.0f} ms of CPU time each, decoding and reports included.")
    print(f"Capture to publishing, in ms: {latency}. Peak memory: {peak_mib:.0f} MiB.")
    print(f"SIGTERM during a pass, on a dead link: {time_sigterm(process, heard, wire):.1f} s.")
    return peak_mib < MOST_MIB


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.set_defaults(fps=30)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as resources:
        passed = run(parser.parse_args(), Path(scratch), resources)
    raise SystemExit(0 if passed else f"The service took more than {MOST_MIB} MiB.")
