"""The service on a real Mosquitto and the SDK's software camera, with a scripted scan in place of the real one."""

from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest

from edge.config import load_config
from edge.measure.records import summarise
from edge.scan.results import Finish, Step
from edge.segmenter import Segmentation
from edge.service import archive, clock, live_pass, lookahead, service, uplink
from edge.sources import realsense_camera
from edge.sources.realsense_camera import Camera
from tests.broker import Listener, Mosquitto, Wire, until
from tests.results import plant

START = {"id": "c1", "action": "start", "row": "12", "side": "left"}


class ScriptedScan:
    """Releases a plant at every third frame, and always has one more in view."""

    def __init__(self, rig, _config, _segmenter, info, _mosaic_dir, _tasks):
        self.rig, self.info, self.frames = rig, info, 0

    def feed(self, frame, segmentation):
        self.frames += 1
        self.rig.on_frame(frame)
        plants = () if self.frames % 3 else (plant(self.info, self.frames // 3, self.rig.picture_px),)
        return Step(segmentation, frame.odometry_m, plants, self.rig.target, ())

    def finish(self, ending):
        return Finish(summarise(self.info, [], ending, frames=self.frames), (plant(self.info, 999),), ())


class IdleSegmenter:
    backend, model_name = "cpu", "none"

    def __init__(self, *_, **__):
        pass

    def segment(self, frame):
        mask = np.zeros(frame.bgr.shape[:2], np.uint8)
        return Segmentation(mask, mask[::2, ::2], [])

    def close(self):
        pass


class Rig:
    def __init__(self, stack, folder):
        from tests.camera import SoftCamera

        self.stack, self.state_dir = stack, folder / "state"
        self.on_frame, self.target, self.picture_px = lambda frame: None, None, 32
        self.broker = stack.enter_context(Mosquitto(folder))
        self.wire = stack.enter_context(Wire(self.broker.port))
        self.heard = stack.enter_context(Listener(self.broker.port))
        self.camera = stack.enter_context(SoftCamera())
        self.devices = [self.camera]

    def config(self, settings=None):
        usual = {"mqtt.broker": self.wire.url, "mqtt.robot": "r1", "service.state_dir": self.state_dir}
        return load_config(None, usual | {"service.min_free_mb": 0} | (settings or {}))

    def serve(self, settings=None, ready=True):
        """Starts a service; `ready` waits until it would obey a start."""
        greetings = self.heard["available"].count("online")
        camera = Camera(self.camera.settings(), lambda: self.devices)
        self.service = self.stack.enter_context(service.Service(self.config(settings), camera))
        if ready:
            until(lambda: self.heard["available"].count("online") > greetings and not camera.problem)
        return self.service

    def start(self, **changes):
        ack = self.heard.answer(START | changes)
        assert ack["ok"], ack
        return ack["pass_id"]

    def end(self, action="stop", command_id="end"):
        """The pass's summary."""
        pass_id = self.heard.answer({"id": command_id, "action": action})["pass_id"]
        return until(lambda: [summary for summary in self.heard["passes"] if summary["pass_id"] == pass_id])[0]

    def head_ids(self):
        return {head["id"] for head in self.heard["heads"]}

    def stats(self, condition):
        return until(lambda: [stats for stats in self.heard["stats"][-1:] if condition(stats)])[0]


@pytest.fixture
def rig(tmp_path, monkeypatch):
    for module, name in [(service, "STATS_S"), (service, "WATCHDOG_S"), (archive, "EVERY_S")]:
        monkeypatch.setattr(module, name, 0.05)
    monkeypatch.setattr(realsense_camera, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(lookahead, "CORES_TO_OVERLAP", 1)
    monkeypatch.setattr(uplink, "SUBSCRIBERS_BACK_S", 0)
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path / "timesync")
    monkeypatch.setattr(service, "Segmenter", IdleSegmenter)
    with ExitStack() as stack:
        made = Rig(stack, tmp_path)
        monkeypatch.setattr(live_pass, "RowScan", partial(ScriptedScan, made))
        yield made
