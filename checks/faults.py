"""Seeded faults during passes: no stored head may be lost, and no plant may get two ids.

python checks/faults.py                        # each kind once
python checks/faults.py --faults 120 --tmpfs   # the full run; mounting a small disk needs root
"""

import json
import random
import resource
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path

from _robot import TOPICS, Robot, arguments, begin_pass, end_pass

from tests.broker import Listener, Mosquitto, Wire, until

SAME_PLANT_M = 0.25  # the plants of the bundled drive stand farther apart than this
OVERLAP = 0.3  # the share of faults that a second one joins
KINDS = ("broker_killed", "link_cut", "kill_9", "camera_stall", "full_disk", "clock_jump", "malformed", "oversized")


class Faults:
    """Each method begins a fault, and returns what ends it."""

    def __init__(self, rng, broker, wire, heard, robot, small_disk):
        self.rng, self.broker, self.wire, self.heard, self.robot = rng, broker, wire, heard, robot
        self.small_disk = small_disk

    def broker_killed(self):
        self.broker.kill()
        return self.broker.start

    def link_cut(self):
        how = self.rng.choice(["down", "frozen", "deaf"])
        setattr(self.wire, how, True)
        if how == "down":
            self.wire.cut()
        return lambda: (self.wire.cut(), self.wire.mend())

    def kill_9(self):
        self.robot.kill()
        return self.robot.start

    def camera_stall(self):
        self.robot.tell("stall", "on")
        return lambda: self.robot.tell("stall", "off")

    def full_disk(self):
        if self.small_disk:
            filler = self.small_disk / "filler"
            with filler.open("wb", buffering=0) as file, suppress(OSError):
                while file.write(bytes(65536)):
                    pass
            return filler.unlink
        pid, unlimited = self.robot.process.pid, resource.RLIM_INFINITY
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
        return lambda: resource.prlimit(self.robot.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))

    def clock_jump(self):
        self.robot.tell("clock", self.rng.choice([86400 - time.time(), -3600, 45, 3e8]))
        return lambda: self.robot.tell("clock", 0)

    def malformed(self):
        junk = [self.rng.randbytes(50), "[" * 2000, '{"id":"x","action":"stop","row":{}}', '{"position_m":NaN}', "null"]
        return self._send(junk)

    def oversized(self):
        return self._send([json.dumps({"id": "big", "action": "abort", "row": "x" * self.rng.randint(5000, 5000000)})])

    def _send(self, payloads):
        for payload in payloads:
            self.heard.send(self.rng.choice(["cmd", "odometry"]), payload)
        return lambda: None

    def time_a_stall(self):
        self.heard.state("scanning")
        mend, began_s = self.camera_stall(), time.monotonic()
        self.heard.state("fault")
        noticed_s = time.monotonic() - began_s
        mend()
        return noticed_s


def plan(rng, count):
    """Groups of faults that last together; a killed process comes last in its group, and returns first."""
    kinds = [kind for _ in range(-(-count // len(KINDS))) for kind in rng.sample(KINDS, len(KINDS))][:count]
    groups = []
    for kind in kinds:
        if groups and len(groups[-1]) == 1 and groups[-1] != [kind] and rng.random() < OVERLAP:
            groups[-1].append(kind)
        else:
            groups.append([kind])
    return [sorted(group, key=lambda kind: kind == "kill_9") for group in groups]


def run(options, folder, stack):
    rng, state_dir = random.Random(options.seed), folder / "state"
    state_dir.mkdir()
    if options.tmpfs:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", state_dir], check=True)
        stack.callback(subprocess.run, ["umount", state_dir])
    saving = ["persistence true", f"persistence_location {folder}/", "autosave_on_changes true", "autosave_interval 1"]
    broker = stack.enter_context(Mosquitto(folder, *saving))
    wire = stack.enter_context(Wire(broker.port))
    heard = stack.enter_context(Listener(broker.port, TOPICS, persistent=True))
    robot = stack.enter_context(Robot(options, folder, state_dir, wire.url, broker.url, "max_disk_mb = 30"))
    faults = Faults(rng, broker, wire, heard, robot, state_dir if options.tmpfs else None)

    passes, done = [begin_pass(heard)], Counter()
    for group in plan(rng, options.faults):
        if passes[-1] in robot.driven:
            end_pass(heard)
            passes.append(begin_pass(heard))
        time.sleep(rng.uniform(0.2, 2.5))
        mends = []
        for kind in group:
            mends.append(getattr(faults, kind)())
            time.sleep(0 if kind in ("malformed", "oversized", "kill_9") else rng.uniform(0.5, 2.5))
        for mend in reversed(mends):
            mend()
        done.update(group)
        if "kill_9" in group:
            passes.append(begin_pass(heard))
        assert robot.process.poll() is None, f"the service ended after {group}"

    end_pass(heard)
    passes.append(begin_pass(heard))
    until(lambda: passes[-1] in robot.driven, 120)
    noticed_s = faults.time_a_stall()
    began_s = time.monotonic()
    robot.process.terminate()
    status, ended_s = robot.process.wait(), time.monotonic() - began_s
    until(lambda: {summary["pass_id"] for summary in heard["passes"]} >= set(passes))
    print(f"Seed {options.seed}: {done.total()} faults in {len(passes)} passes: {dict(done)}")
    print(f"A stall was published as a fault after {noticed_s:.2f} s. SIGTERM: exit {status} after {ended_s:.2f} s.")
    return judge(heard, robot, passes) + ([f"exit status {status}"] if status else [])


def judge(heard, robot, passes):
    versions, by_pass = defaultdict(set), defaultdict(dict)
    for head in heard["heads"]:
        versions[head["id"]].add(json.dumps(head | {"mask": None, "thumbnail": None}))
        by_pass[head["pass_id"]][head["id"]] = head["position_m"]
    places = {key: sorted(filter(None, heads.values())) for key, heads in by_pass.items()}
    summaries = {json.dumps(summary): summary for summary in heard["passes"]}.values()
    stored = Counter(name.rpartition("-")[0] for name in robot.stored)
    wrong = {
        "stored heads lost": sorted(robot.stored - versions.keys()),
        "plants with two ids": [
            (key, a, b) for key, row in places.items() for a, b in pairwise(row) if b - a < SAME_PLANT_M
        ],
        "passes with more plants than the last, undisturbed one": [
            (key, list(heads.values())) for key, heads in by_pass.items() if len(heads) > len(by_pass[passes[-1]])
        ],
        "ids with two contents": [name for name, contents in versions.items() if len(contents) > 1],
        "passes without exactly one summary": [
            key for key in passes if sum(summary["pass_id"] == key for summary in summaries) != 1
        ],
        "summaries that miscount": [
            summary["pass_id"]
            for summary in summaries
            if not stored[summary["pass_id"]] <= summary["heads"] <= len(by_pass[summary["pass_id"]])
        ],
        "tracebacks": [line for line in robot.log if line.startswith("Traceback")],
    }
    print(f"Heads: {len(robot.made)} made, {len(robot.stored)} stored at once, {len(versions)} received", end=", ")
    print(f"{len(heard['heads']) - len(versions)} repeats. Endings: {dict(Counter(s['ending'] for s in summaries))}")
    print(*(f"{name}: {len(found)}" for name, found in wrong.items()), sep="; ")
    suspects = {key for key, *_ in wrong["plants with two ids"]}
    for head in heard["heads"]:  # beside the undisturbed pass, these tell a repeated plant from a misplaced one
        if suspects and head["pass_id"] in (*suspects, passes[-1]):
            print(*(head[key] for key in ("id", "position_m", "distance_m", "stem_diameter_mm", "confidence", "note")))
    if wrong["tracebacks"]:
        print(*robot.log, sep="\n")
    return [f"{name}: {found}" for name, found in wrong.items() if found] + ["no head was stored"] * (not robot.stored)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--faults", type=int, default=len(KINDS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tmpfs", action="store_true", help="fill a real small disk, not a limit on file size")
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as resources:
        failures = run(parser.parse_args(), Path(scratch), resources)
    raise SystemExit("\n".join(failures) or 0)
