"""Saves what the camera sees, with the robot's odometry, as a recording folder that `scan` replays."""

import csv
import json
import logging
import shutil
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2

from edge.config import Config
from edge.errors import TrusscanError, UsageError
from edge.publish import messages as m
from edge.publish.mqtt import Link
from edge.publish.orders import Odometry
from edge.service import clock
from edge.service.commands import Inbox
from edge.service.odometry import Odometer
from edge.sources.frame import Frame
from edge.sources.realsense_camera import Camera

log = logging.getLogger(__name__)

FORMAT = 1
WRITERS = 3  # a 16-bit PNG takes most of a frame's time on one core
WAITING_FRAMES = 12
JPEG_QUALITY = 95


@dataclass
class Recorded:
    frames: int = 0
    with_odometry: int = 0
    dropped: int = 0


def record(config: Config, camera: Camera, out: Path, seconds: float | None, stopped: Callable[[], bool]) -> Recorded:
    """Whatever ends it, the folder holds a whole recording up to that point."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists and is not an empty folder. Choose another.")
    odometer = Odometer(config.service.odometry_stale_s)
    with ExitStack() as stack:
        if config.mqtt.broker:
            topics = {m.topic(config.mqtt.robot, Odometry.leaf): 0}
            stack.enter_context(Link(config.mqtt, subscriptions=topics, on_message=Inbox(odometer).receive))
        stack.callback(camera.stop)
        camera.open_now()
        (out / "color").mkdir(parents=True)
        if config.camera.depth:
            (out / "depth").mkdir()
        table = csv.writer(stack.enter_context((out / "odometry.csv").open("w", newline="", buffering=1)))
        table.writerow(["frame", "time_s", "position_m"])
        writers = stack.enter_context(ThreadPoolExecutor(WRITERS, "record"))
        writing: deque[Future[None]] = deque()
        done, epoch_s, began_s = Recorded(), clock.unix_s(0), time.monotonic()
        log.info("Recording to %s; Ctrl+C ends it", out)
        camera.begin()
        while not stopped() and (seconds is None or time.monotonic() - began_s < seconds):
            if (capture := camera.take(0.1)) is None:
                continue
            if shutil.disk_usage(out).free < config.service.min_free_mb * 1e6:
                raise TrusscanError(f"The disk is nearly full, so {out} ends after {done.frames} frames.")
            frame, name = capture.develop(), f"{done.frames:06}"
            if not done.frames:
                _describe_camera(out, frame)
            position_m = odometer.position_m(capture.steady_s)
            table.writerow(
                [name, f"{epoch_s + capture.steady_s:.4f}", "" if position_m is None else f"{position_m:.4f}"]
            )
            writing.append(writers.submit(_save, out, name, frame))
            done.frames += 1
            done.with_odometry += position_m is not None
            while writing and (writing[0].done() or len(writing) > WAITING_FRAMES):
                writing.popleft().result()
        done.dropped = camera.dropped
        for job in writing:
            job.result()
    return done


def _describe_camera(out: Path, frame: Frame) -> None:
    height, width = frame.bgr.shape[:2]
    facts = {"format": FORMAT, "width": width, "height": height, "depth_scale": frame.depth_scale_m}
    lens = asdict(frame.intrinsics) if frame.intrinsics else {}
    (out / "camera.json").write_text(json.dumps(facts | lens, indent=2) + "\n")


def _save(out: Path, name: str, frame: Frame) -> None:
    """Depth first: a colour file is what makes a frame."""
    if frame.depth is not None:
        (out / "depth" / f"{name}.png").write_bytes(cv2.imencode(".png", frame.depth)[1].data)
    jpeg = cv2.imencode(".jpg", frame.bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    (out / "color" / f"{name}.jpg").write_bytes(jpeg.data)
