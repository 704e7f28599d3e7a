"""The preflight check: each part is tried for real, and each finding says how to mend it."""

import logging
import queue
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from edge.config import Config
from edge.errors import TrusscanError
from edge.machine import on_jetson
from edge.publish import messages as m
from edge.publish.mqtt import Incoming, Link
from edge.scan.tasks import TaskShelf
from edge.segmenter import Segmenter
from edge.service import clock
from edge.service.archive import MB, state_folder
from edge.service.board import BoardWatch
from edge.small_models import build_small_engines
from edge.sources.frame import Frame
from edge.sources.realsense_camera import Camera
from edge.sources.realsense_device import USB2_ADVICE

log = logging.getLogger(__name__)

Verdict = Literal["ok", "warn", "fail"]
Finding = tuple[Verdict, str]
Trial = Callable[[Config], Finding]

WATCH_CAMERA_S = 1.5
SLOW_SHARE = 0.8  # of the configured frame rate
ECHO_S = 3.0


@dataclass(frozen=True)
class Check:
    name: str
    verdict: Verdict
    text: str


def usual_trials(camera: Camera) -> dict[str, Trial]:
    return {
        "configuration": _configuration,
        "camera": partial(_camera, camera),
        "GPU and engines": _engines,
        "broker": _broker,
        "clock": _clock,
        "disk": _disk,
        "board": _board,
    }


def examine(config: Config, trials: Mapping[str, Trial]) -> Iterator[Check]:
    if config.backend == "auto" and on_jetson():  # here the CPU is no answer, and the error says what is missing
        config = config.model_copy(update={"backend": "tensorrt"})
    for name, trial in trials.items():
        try:
            finding = trial(config)
        except (TrusscanError, OSError) as error:
            finding = "fail", str(error)
        except Exception as error:  # a driver's surprise must not hide the other findings
            log.debug("The check of the %s raised this:", name, exc_info=True)
            finding = "fail", f"{error!r}. `trusscan --verbose doctor` shows where."
        yield Check(name, *finding)


def _configuration(config: Config) -> Finding:
    if config.service.start_at_boot and not (config.service.row and config.service.side):
        return "warn", "The pass at boot has no row or side. Set service.row and service.side."
    return "ok", f"Every setting is known and in range. Topics are under {m.topic(config.mqtt.robot, '')}"


def _camera(camera: Camera, config: Config) -> Finding:
    try:
        camera.open_now()
        began_s, before = time.monotonic(), camera.delivered
        time.sleep(WATCH_CAMERA_S)
        fps = (camera.delivered - before) / (time.monotonic() - began_s)
    finally:
        camera.stop()
    text = f"{camera.name} {camera.serial} on USB {camera.usb or '(unknown)'} gives {fps:.0f} frames a second."
    if camera.problem:
        return "fail", camera.problem
    if camera.usb.startswith("2"):
        return "warn", f"{text} {USB2_ADVICE.format(usb=camera.usb)}"
    if fps < SLOW_SHARE * config.camera.fps:
        return "warn", f"{text} That is below camera.fps: check the cable, and what else shares its USB bus."
    return "ok", text


def _engines(config: Config) -> Finding:
    with Segmenter(config, on_progress=log.info) as segmenter, closing(TaskShelf(config)) as shelf:
        shelf.take(config.tasks)
        segmenter.segment(Frame("blank", np.zeros((config.camera.height, config.camera.width, 3), np.uint8)))
        if segmenter.backend == "tensorrt":
            build_small_engines(config)
            return "ok", f"The engines of {segmenter.model_name} and of the small models agree with their references."
        text = f"The model {segmenter.model_name} runs on the CPU."
        if config.backend == "cpu":
            return "ok", text
        return "warn", f"{text} For a GPU, install trusscan[jetson]; `--backend tensorrt` says what is missing."


def _broker(config: Config) -> Finding:
    """Under MQTT 3.1.1 a broker acknowledges what its ACL discards, so only an echo proves the way."""
    if not config.mqtt.broker:
        return "warn", "No broker is set, so results stay on the robot. Set mqtt.broker."
    topic = m.topic(config.mqtt.robot, "doctor")
    heard: queue.SimpleQueue[Incoming] = queue.SimpleQueue()
    with Link(config.mqtt, subscriptions={topic: 1}, on_message=heard.put) as link:
        began_s = time.monotonic()
        link.publish(topic, secrets.token_hex(4), qos=1)
        try:
            heard.get(timeout=ECHO_S)
        except queue.Empty:
            mend = "Check that its ACL lets mqtt.username read and write there, and that mqtt.robot is right."
            return "fail", f"{link.broker.address} does not pass on a message on {topic}. {mend}"
        return "ok", f"{link.broker.address} passes a message on in {1000 * (time.monotonic() - began_s):.0f} ms."


def _clock(config: Config) -> Finding:
    text = f"It is {clock.now():%Y-%m-%d %H:%M %Z}"
    if doubt := clock.doubt(config.service.trust_clock):
        mend = "Give it a time server (`timedatectl set-ntp true`), or a clock battery and service.trust_clock."
        return "fail", f"{text}, but {doubt}, so records may fall in the wrong week. {mend}"
    return "ok", f"{text}."


def _disk(config: Config) -> Finding:
    folder = state_folder(config.service)
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(b"probe")
    except OSError as error:
        return "fail", f"Cannot write to {folder}: {error.strerror}. Mend its owner, or set service.state_dir."
    free_mb = shutil.disk_usage(existing).free / MB
    text = f"{folder} has {free_mb:.0f} MB free."
    if free_mb < config.service.min_free_mb:
        return "fail", f"{text} That is less than service.min_free_mb: free some space."
    return "ok", text


def _board(_config: Config) -> Finding:
    board = BoardWatch()
    latest = next(iter(board.sample(1)), None)
    if latest is None:
        return "warn" if on_jetson() else "ok", f"No board statistics: {board.note}."
    text = f"{latest.temperature_c} °C, {latest.power_w} W."
    return ("warn", f"{text} It is throttled: improve its cooling.") if latest.throttled else ("ok", text)
