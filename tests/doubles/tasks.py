"""Further tasks with a known answer, in place of the real models, and a drawn drive to run them on."""

import json
import pkgutil
from contextlib import nullcontext
from functools import partial

import cv2

from edge.tasks import EXTRA_TASKS, task_kind
from edge.tasks.interface import Finding
from tests.doubles.row import HEIGHT, LENS, WIDTH

MEASURES = {
    "fruit": lambda n: {"kind": "tomato", "stage": ("ripe", "green")[n % 2], "diameter_mm": 50 + n, "confidence": 1},
    "net": lambda n: {"grade": ("netted", "smooth")[n % 2], "net_percent": 20 + n},
    "cover": lambda n: {"subject": ("stretch", "plant")[n % 2], ("cover_percent", "height_mm")[n % 2]: 40 + n},
}


class Counting:
    """Finds something under the camera at every fourth frame, and always has one more in view."""

    def __init__(self, name, opened, _config):
        self.name, self.closed = name, False
        opened.append(self)

    def begin(self, _lens, _travel):
        self.frames = self.found = 0
        return self

    def feed(self, sight):
        self.frames, self.sight = self.frames + 1, sight
        return [] if self.frames % 4 else self.finish()

    def finish(self):
        self.found += 1
        sight, record = self.sight, task_kind(self.name).record
        measures = record.__bases__[0](position_m=sight.pose.position_m, **MEASURES[self.name](self.found))
        return [Finding(measures, sight.elapsed_s, cv2.imencode(".jpg", sight.frame.bgr[:32, :32])[1].tobytes())]

    def notes(self):
        return [f"A note of {self.name}."]

    def close(self):
        self.closed = True


def stand_in(monkeypatch):
    """The list of the tasks that get opened."""
    opened, resolve = [], pkgutil.resolve_name
    openers = {task_kind(name).opener: partial(Counting, name, opened) for name in EXTRA_TASKS}
    monkeypatch.setattr(pkgutil, "resolve_name", lambda name: openers.get(name) or resolve(name))
    return opened


def drawn_recording(folder, row, xs_m):
    frames = row.drive(xs_m, depth=False)
    (folder / "color").mkdir(parents=True)
    for frame in frames:
        cv2.imwrite(str(folder / "color" / f"{frame.name}.jpg"), frame.bgr)
    (folder / "camera.json").write_text(json.dumps(vars(LENS) | {"width": WIDTH, "height": HEIGHT}))
    lines = [f"{frame.name},{frame.time_s},{frame.odometry_m}" for frame in frames]
    (folder / "odometry.csv").write_text("\n".join(["frame,time_s,position_m", *lines]))
    return folder


def as_generator(row, monkeypatch):
    """The service gets the drawn row's own segmenter."""
    vars(row).update(backend="cpu", model_name="drawn", close=nullcontext)
    monkeypatch.setattr("edge.service.service.Segmenter", lambda *_, **__: row)
