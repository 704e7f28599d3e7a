"""Continuous passes: the service's memory, threads and open files must stay flat.

python checks/soak.py                # a short form
python checks/soak.py --minutes 30
"""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
from _robot import TOPICS, Robot, arguments, begin_pass, end_pass

from tests.broker import Listener, Mosquitto, until

FEWEST_PASSES = 4
ALLOWED_GROWTH = {"memory_mib": 15, "threads": 0, "open_files": 0}


def run(options, folder, stack):
    broker = stack.enter_context(Mosquitto(folder))
    heard = stack.enter_context(Listener(broker.port, TOPICS))
    robot = stack.enter_context(Robot(options, folder, folder / "state", broker.url, broker.url, "max_disk_mb = 30"))
    process, samples, began_s = psutil.Process(robot.process.pid), [], time.monotonic()
    while len(samples) < FEWEST_PASSES or time.monotonic() - began_s < 60 * options.minutes:
        pass_id = begin_pass(heard)
        seen = []
        while pass_id not in robot.driven:
            assert robot.process.poll() is None, "the service has ended"
            seen.append((process.memory_info().rss / 2**20, process.num_threads(), process.num_fds()))
            time.sleep(0.25)
        assert end_pass(heard)["ok"]
        samples.append(np.median(seen, axis=0))
    until(lambda: len(heard["passes"]) == len(samples))

    quarters = [np.median(part, axis=0) for part in np.array_split(np.array(samples), 4)]
    disk_mb = sum(file.stat().st_size for file in (folder / "state").rglob("*")) / 1e6
    frames = sum(summary["frames"] for summary in heard["passes"])
    print(f"{(time.monotonic() - began_s) / 60:.1f} min, {len(samples)} passes, {frames} frames", end=", ")
    print(f"{len(heard['heads'])} heads, {disk_mb:.0f} MB of a 30 MB disk budget. Medians of each quarter:")
    failures = []
    for (name, allowed), values in zip(ALLOWED_GROWTH.items(), np.transpose(quarters), strict=True):
        print(f"  {name}: {', '.join(f'{value:.1f}' for value in values)}")
        # The first quarter warms caches up. A few passes are too few to tell a leak from the allocator's noise.
        if values[-1] - values[1] > allowed * (1 if options.minutes else 4):
            failures.append(f"{name} grew")
    return failures + ["heads were lost"] * (robot.made != {head["id"] for head in heard["heads"]})


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=0)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as resources:
        failures = run(parser.parse_args(), Path(scratch), resources)
    raise SystemExit("\n".join(failures) or 0)
