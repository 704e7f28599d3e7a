"""One frame at a time from its file to a subscriber, with a lap at the end of each stage."""

import queue
import time
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge.backends import GpuBackend
from edge.bench.timing import Timing, now_ms
from edge.config import Config
from edge.config.service import MqttSettings
from edge.errors import TrusscanError
from edge.measure.records import PassInfo
from edge.publish.messages import topic
from edge.publish.mqtt import Incoming, Link
from edge.publish.payloads import LiveMessages, head_message
from edge.scan.pipeline import RowScan
from edge.segmenter import Segmenter
from edge.sources.frame import Frame, Intrinsics
from edge.sources.images import read_depth, read_image
from edge.sources.realsense_align import Aligner, View

WHOLE = "frame to subscriber"
D435_DEPTH_WH = 848, 480
ARRIVAL_TIMEOUT_S = 10


class Stopwatch:
    """Laps on the GPU's thread are timed by events on its stream, and the others by the host's clock."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._device = segmenter.processor.device if isinstance(segmenter.processor, GpuBackend) else None
        self._frames: list[dict[str, float]] = []
        self._events: list[tuple[str, Any]] = []

    def start_frame(self) -> None:
        self._frames.append(defaultdict(float))
        self._start_ms = self._last_ms = now_ms()

    def start_on_gpu(self) -> None:
        if self._device:
            self._device.call(self.lap, "")

    def lap(self, stage: str) -> None:
        if self._device and self._device.on_own_thread:
            self._events.append((stage, self._device.driver.Event()))
            self._events[-1][1].record(self._device.stream)
        else:
            self._frames[-1][stage] += now_ms() - self._last_ms
        self._last_ms = now_ms()

    def end_frame(self) -> None:
        self._frames[-1][WHOLE] = now_ms() - self._start_ms
        if self._device:
            self._device.call(self._read_events)

    def _read_events(self) -> None:
        self._events[-1][1].synchronize()
        on_gpu: dict[str, float] = defaultdict(float)
        for (_, before), (stage, event) in pairwise(self._events):
            on_gpu[stage] += event.time_since(before)
        self._events.clear()
        on_host = list(self._frames[-1].items())
        first_after = [stage for stage, _ in on_host].index("heads")
        self._frames[-1] = dict([*on_host[:first_after], *on_gpu.items(), *on_host[first_after:]])

    def timings(self) -> dict[str, Timing]:
        return {
            stage: Timing.of([frame[stage] for frame in self._frames if stage in frame]) for stage in self._frames[0]
        }


def d435_aligner(width: int, height: int) -> Aligner:
    """A typical D435's, to colour of this size."""
    depth = View(*D435_DEPTH_WH, Intrinsics(425, 425, 424, 240))
    focal_px = 1.28 * height
    colour = View(width, height, Intrinsics(focal_px, focal_px, width / 2, height / 2))
    rotation = cv2.Rodrigues(np.array([0.002, -0.012, 0.01]))[0]
    return Aligner(depth, colour, rotation, np.array([0.0148, 0.0003, 0.0004]), 0.001)


def time_stages(
    drive: Path, frames: list[Frame], config: Config, segmenter: Segmenter, mqtt: MqttSettings, scratch: Path
) -> dict[str, Timing]:
    """`frames` are the drive's, for all but their pixels, which are decoded again. With depth if they have it."""
    info, watch = PassInfo(), Stopwatch(segmenter)
    scan, live = RowScan(config, segmenter, info, scratch), LiveMessages(mqtt, info.pass_id)
    height, width = frames[0].bgr.shape[:2]
    align = d435_aligner(width, height)
    arrivals: queue.Queue[Incoming] = queue.Queue()
    subscriber = Link(mqtt, subscriptions={topic(mqtt.robot, "masks"): 0}, on_message=arrivals.put)
    with subscriber, Link(mqtt) as publisher:
        for known in frames:
            unaligned: Any = (
                None if known.depth is None else cv2.resize(known.depth, D435_DEPTH_WH, interpolation=cv2.INTER_NEAREST)
            )
            watch.start_frame()
            frame = replace(known, bgr=read_image(drive / "color" / f"{known.name}.jpg"))
            if unaligned is not None:
                frame = replace(frame, depth=read_depth(drive / "depth" / f"{known.name}.png", (height, width)))
            watch.lap("decode")
            if unaligned is not None:
                align(unaligned)  # a saved pass is aligned already, so this only costs what a camera's frame would
                watch.lap("align")
            watch.start_on_gpu()
            step = scan.feed(frame, segmenter.segment(frame, watch.lap), watch.lap)
            messages = live.of_frame(frame, step, time.time(), time.monotonic())
            messages += [head_message(plant, "recording") for plant in step.plants]
            payloads = [message.encode() for message in messages]
            watch.lap("encode")
            for message, payload in zip(messages, payloads, strict=True):
                publisher.publish(topic(mqtt.robot, message.leaf), payload, message.qos)
            try:
                arrivals.get(timeout=ARRIVAL_TIMEOUT_S)
            except queue.Empty:
                raise TrusscanError(f"A mask did not come back from the broker in {ARRIVAL_TIMEOUT_S} s.") from None
            watch.lap("publish")
            watch.end_frame()
    scan.finish()
    return watch.timings()
