"""A live RealSense camera that is found, watched, reset and found again.

Any call into the SDK may hang, so each connection runs on a thread of its own that can be left behind.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from edge.config.service import CameraSettings
from edge.errors import TrusscanError
from edge.sources.foreign_clock import ForeignClock
from edge.sources.live import Capture, Feed
from edge.sources.realsense import Rig, depth_scale_m, paired, sdk
from edge.sources.realsense_device import Exposure, by_sensor, choose_device, choose_modes, info, try_option

log = logging.getLogger(__name__)

STARTING = "The camera is starting."
STALL_S = 1.2
USUAL_OPENING_S = 3.0
FIRST_FRAME_S = 8.0  # finding and opening a camera takes seconds after a reset
FIRST_RETRY_S, LAST_RETRY_S = 0.5, 10.0
STEADY_S = 10.0  # a connection that lasted this long resets the back-off
RELEASE_S = 0.5
OLDEST_FRAME_S = 0.5  # an older stamp comes from the SDK's clock model, which a jump of the system clock upsets
MAX_HUNG_THREADS = 6
TICK_S = 0.05


@dataclass
class _Connection:
    began_s: float = field(default_factory=time.monotonic)
    heard_s: dict[str, float] = field(default_factory=dict)  # by stream, once it is open
    device: Any = None  # once it is open
    failure: str = ""
    abandoned: threading.Event = field(default_factory=threading.Event)


class Camera(Feed):
    """`problem` is empty while frames flow. `devices` lists the SDK's devices; by default those plugged in."""

    def __init__(self, settings: CameraSettings, devices: Callable[[], Iterable[Any]] | None = None) -> None:
        super().__init__()
        self.problem = STARTING
        self.name = self.serial = self.usb = ""
        self.reconnects = 0
        self._settings = settings
        self._devices = devices or (lambda: sdk().context().query_devices())
        self._stall_s = max(STALL_S, 3 / settings.fps)
        self._steady_s = 0.0
        self._threads: list[threading.Thread] = []
        self._stopped = threading.Event()
        self._supervisor = threading.Thread(target=self._supervise, name="camera-watch", daemon=True)

    def start(self, patience_s: float = USUAL_OPENING_S) -> None:
        """Waits a little for the first attempt, so that a sound camera is not reported as a fault at every boot."""
        self._supervisor.start()
        deadline_s = time.monotonic() + patience_s
        while self.problem == STARTING and time.monotonic() < deadline_s:
            time.sleep(0.01)

    def open_now(self) -> None:
        """Starts, and waits for the first attempt: a TrusscanError says why no frames come."""
        self.start(patience_s=2 * FIRST_FRAME_S)
        if self.problem:
            raise TrusscanError(self.problem)

    def stop(self) -> None:
        super().stop()
        self._stopped.set()
        if self._supervisor.is_alive():
            self._supervisor.join(RELEASE_S + 2 * TICK_S)

    @property
    def wedged(self) -> bool:
        """So many calls hang that only a new process will help."""
        return sum(thread.is_alive() for thread in self._threads) > MAX_HUNG_THREADS

    def _supervise(self) -> None:
        delay_s = FIRST_RETRY_S
        while not self._stopped.is_set():
            connection = _Connection()
            thread = self._spawn(partial(self._stream, connection))
            while not self._stopped.wait(TICK_S) and not (problem := self._trouble(connection)):
                pass
            with self._arrival:
                connection.abandoned.set()
                if not self._stopped.is_set() and problem != self.problem:
                    self.problem = problem
                    log.warning("%s", problem)
            thread.join(RELEASE_S)
            if connection.device is not None and not self._stopped.is_set():
                self.reconnects += 1
                self._spawn(partial(_quietly, connection.device.hardware_reset))
            if time.monotonic() - connection.began_s > STEADY_S:
                delay_s = FIRST_RETRY_S
            self._stopped.wait(delay_s)
            delay_s = min(2 * delay_s, LAST_RETRY_S)

    def _spawn(self, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=work, name="camera", daemon=True)
        self._threads = [*(other for other in self._threads if other.is_alive()), thread]
        thread.start()
        return thread

    def _trouble(self, connection: _Connection) -> str:
        now_s, heard_s = time.monotonic(), dict(connection.heard_s)
        wanted = ("color", "depth") if self._settings.depth else ("color",)
        silent = [
            kind
            for kind in wanted
            if now_s > (heard_s[kind] + self._stall_s if kind in heard_s else connection.began_s + FIRST_FRAME_S)
        ]
        if connection.failure or not silent:
            return connection.failure
        only_depth = silent == ["depth"] and now_s - heard_s.get("color", 0) < self._stall_s / 2
        what = "depth frames" if only_depth else "frames"
        return f"No {what} come from the camera, so it is being reset. If this repeats, check its cable and power."

    def _stream(self, connection: _Connection) -> None:
        with ExitStack() as cleanup:
            try:
                self._deliver(connection, cleanup)
            except TrusscanError as error:
                connection.failure = str(error)
            except Exception as error:
                mend = "Check its cable, and that no other program, such as the trusscan service, has it open."
                connection.failure = f"The camera failed: {error}. {mend}"

    def _deliver(self, connection: _Connection, cleanup: ExitStack) -> None:
        device = choose_device(self._devices(), self._settings.serial)
        self.name, self.serial = info(device, "name"), info(device, "serial_number")
        self.usb = info(device, "usb_type_descriptor")
        chosen = choose_modes(device, self._settings)
        profiles = [profile for _, profile in chosen]
        rig = Rig(*profiles, *(depth_scale_m(sensor) for sensor, _ in chosen[1:]))
        for sensor, _ in chosen:
            try_option(sensor, "global_time_enabled", 1)  # hardware stamps of both sensors on one clock
        for sensor, _ in chosen[1:]:  # no filter is applied, least of all a temporal one: it smears a moving row
            try_option(sensor, "auto_exposure_limit_toggle", 1)
            try_option(sensor, "auto_exposure_limit", 1000 * self._settings.max_exposure_ms)
        exposure = Exposure(chosen[0][0], self._settings.max_exposure_ms)
        queue = sdk().frame_queue(4)
        for sensor, modes in by_sensor(chosen):
            sensor.open(modes)  # if another program has it, that is no reason for a reset
            cleanup.callback(_quietly, sensor.close)
            connection.device = device
            sensor.start(queue=queue)  # by keyword, so that the SDK's threads never need the GIL
            cleanup.callback(_quietly, sensor.stop)
        clock = ForeignClock()
        for picture, depth in paired(_arrivals(queue, connection), profiles):
            taken_s = max(clock.steady(picture.get_timestamp() / 1000), time.monotonic() - OLDEST_FRAME_S)
            with self._arrival:
                if connection.abandoned.is_set():
                    return
                self._steady_s = taken_s = max(taken_s, self._steady_s + 1e-4)
                if self.problem and (depth is not None or not self._settings.depth):
                    log.info("Frames come from %s %s on USB %s", self.name, self.serial, self.usb)
                    self.problem = ""
                self.put(Capture(taken_s, partial(rig.frame, picture, depth, taken_s)))
            exposure.follow(picture, taken_s)


def _arrivals(queue: Any, connection: _Connection) -> Iterator[Any]:
    while not connection.abandoned.is_set():
        arrived, frame = queue.try_wait_for_frame(int(1000 * TICK_S))
        if arrived:
            connection.heard_s[frame.get_profile().stream_type().name] = time.monotonic()
            yield frame


def _quietly(action: Callable[[], None]) -> None:
    with suppress(RuntimeError):  # a camera that is unplugged refuses everything
        action()
