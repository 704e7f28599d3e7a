"""A robot for the fault run and the soak: the real service in a process of its own, on the SDK's software camera.

Each pass drives along the same recording. The process obeys lines on its standard input, and tells on its standard
output which heads it has stored.
"""

import argparse
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.broker import PATIENCE_S, until  # noqa: E402

TOPICS = [f"trusscan/r1/{leaf}" for leaf in ("available", "state", "stats", "heads", "passes", "ack")]


def arguments(description):
    from edge.demo import DRIVE

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("shared", nargs="?", help="not used")
    parser.add_argument("--recording", type=Path, default=DRIVE)
    parser.add_argument("--fps", type=int, default=8, help="the camera's frame rate, which sets the robot's speed")
    return parser


class Robot:
    """The process, seen from outside."""

    def __init__(self, options, folder, state_dir, service_url, odometry_url, settings=""):
        (folder / "robot.toml").write_text(
            f'mqtt = {{broker = "{service_url}", robot = "r1", keepalive_s = 2}}\n'
            f'[service]\nstate_dir = "{state_dir}"\nmin_free_mb = 5\n{settings}'
        )
        self._command = [sys.executable, __file__, folder / "robot.toml", options.recording, options.fps, odometry_url]
        self.made, self.stored, self.driven, self.log = set(), set(), set(), []

    def start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(list(map(str, self._command)), text=True, bufsize=1, **pipes)
        self._reader = threading.Thread(target=self._read, args=(self.process.stdout,), daemon=True)
        self._reader.start()
        return self

    def _read(self, lines):
        for line in lines:
            word, _, rest = line.strip().partition(" ")
            if word in ("made", "stored", "driven"):
                getattr(self, word).add(rest)
            else:
                self.log.append(line.rstrip())

    def tell(self, *words):
        print(*words, file=self.process.stdin)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()

    __enter__ = start

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(*self.log[-40:], sep="\n")


def insist(heard, command):
    """Repeats a command under the same id until it is answered, as an integrator would."""
    for _ in range(4 * PATIENCE_S):
        heard.send("cmd", command)
        for _ in range(50):
            if answers := [ack for ack in heard["ack"] if ack["id"] == command["id"]]:
                return answers[0]
            time.sleep(0.01)
    raise AssertionError(f"{command} was never answered")


def begin_pass(heard):
    """Its id. A refusal, as while the camera is being reset, is tried again."""

    def attempt():
        ack = insist(heard, {"id": f"start-{time.monotonic_ns()}", "action": "start", "row": "1", "side": "left"})
        return ack["pass_id"] if ack["ok"] else time.sleep(0.3)

    return until(attempt, 4 * PATIENCE_S)


def end_pass(heard):
    return insist(heard, {"id": f"stop-{time.monotonic_ns()}", "action": "stop"})


def say(*words):
    os.write(1, f"{' '.join(words)}\n".encode())


def serve(config_file, recording, fps, odometry_url):
    import logging

    from edge.config import load_config
    from edge.config.service import MqttSettings
    from edge.publish.messages import topic
    from edge.publish.mqtt import Link
    from edge.publish.orders import Odometry
    from edge.publish.outbox import Outbox
    from edge.service.service import Service
    from edge.sources.realsense_camera import Camera
    from edge.sources.recording import open_recording
    from tests.camera import SoftCamera

    logging.basicConfig(level=logging.INFO)
    frames, true_time, add_records = list(open_recording(Path(recording))), time.time, Outbox.add_records
    first = frames[0]
    optics = {"lenses": (first.intrinsics,) * 2, "baseline_m": 0, "depth_unit": first.depth_scale_m}
    soft = SoftCamera(size=first.bgr.shape[1::-1], fps=int(fps), **optics)
    camera = Camera(soft.settings(depth=first.depth is not None), lambda: [soft])
    service = Service(load_config(Path(config_file)), camera)
    wheels = Link(MqttSettings(broker=odometry_url)).start()
    drive = {"pass": None, "frame": 0, "stalled": False, "time": true_time()}
    soft.stamp_s = lambda: drive["time"]  # a frame and its odometry are of one instant, however busy the machine is

    def noted(outbox, pass_id, heads, frames):
        for head in heads:
            say("made", head.id)
        add_records(outbox, pass_id, heads, frames)
        for head in () if outbox.problem else heads:
            say("stored", head.id)

    def picture():
        """The robot waits at the row's start between passes, and drives on while its camera is stalled."""
        pass_id = service.state.pass_id
        drive["frame"] = drive["frame"] + 1 if pass_id and pass_id == drive["pass"] else 0
        drive["pass"], drive["time"] = pass_id, true_time()
        if drive["frame"] == len(frames):
            say("driven", pass_id)
        frame = frames[min(drive["frame"], len(frames) - 1)]
        wheels.offer(topic("r1", "odometry"), Odometry(time=drive["time"], position_m=frame.odometry_m).encode())
        return (None, None) if drive["stalled"] else (frame.bgr, frame.depth)

    def obey():
        for line in sys.stdin:
            order, value = line.split()
            if order == "stall":
                drive["stalled"] = value == "on"
            else:  # only this process's idea of the time changes
                time.time = lambda shift_s=float(value): true_time() + shift_s

    Outbox.add_records, soft.picture = noted, picture
    threading.Thread(target=obey, daemon=True).start()
    with soft:
        status = service.run_as_process()
    os._exit(status)


if __name__ == "__main__":
    serve(*sys.argv[1:])
