"""Frames that arrive at their own pace and never wait for their reader."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge.errors import TrusscanError
from edge.sources.frame import Frame
from edge.sources.recording import Recording, open_recording

log = logging.getLogger(__name__)

UNTIMED_FPS = 10  # the pace of a recording that has no times
LONGEST_PAUSE_S = 5.0  # a longer one in a recording is a jump of its clock, or not worth the wait


@dataclass(frozen=True)
class Capture:
    """A frame that is converted and aligned only if `develop` is called."""

    steady_s: float  # when it was taken, on time.monotonic()
    develop: Callable[[], Frame]


class Feed:
    """Holds the newest frame. One that is replaced before it was taken, between `begin` and `end`, is counted.

    The first is never replaced, since a pass's positions count from it.
    """

    def __init__(self) -> None:
        self.delivered = self.dropped = 0
        self.problem = ""  # why no frames come
        self.exhausted = False  # no more will come until the next `begin`
        self._wanted = self._begun = False
        self._first: Capture | None = None
        self._newest: Capture | None = None
        self._arrival = threading.Condition()

    def start(self) -> None:
        """Opens the source."""

    def stop(self) -> None:
        """Never waits long for the source."""
        self.end()

    def begin(self) -> None:
        with self._arrival:
            self._wanted, self._begun, self.exhausted = True, False, False

    def end(self) -> None:
        with self._arrival:
            self._wanted, self._first, self._newest = False, None, None

    def put(self, capture: Capture) -> None:
        with self._arrival:
            self.delivered += 1
            if self._wanted and not self._begun:
                self._begun, self._first = True, capture
            elif self._wanted:
                self.dropped += self._newest is not None
                self._newest = capture
            else:
                return
            self._arrival.notify()

    def take(self, timeout_s: float) -> Capture | None:
        with self._arrival:
            if not (self._first or self._newest):
                self._arrival.wait(timeout_s)
            if self._first:
                capture, self._first = self._first, None
                return capture
            newest, self._newest = self._newest, None
            return newest

    @property
    def drained(self) -> bool:
        """The last frame has been taken."""
        with self._arrival:
            return self.exhausted and not (self._first or self._newest)

    def wake(self) -> None:
        """Ends a wait in `take`."""
        with self._arrival:
            self._arrival.notify()


class Replay(Feed):
    """Each `begin` plays a recording once, in place of the camera."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.problems: list[str] = []  # of the latest play
        self.failed = False
        self._ended = threading.Event()
        with open_recording(path) as recording:  # a wrong path is an error now, not at the first command
            if next(iter(recording), None) is None:
                raise TrusscanError(f"{path} holds no frame that can be read")

    def begin(self) -> None:
        recording = open_recording(self.path)
        super().begin()
        self.problems, self.failed, self._ended = recording.problems, False, threading.Event()
        threading.Thread(target=self._play, args=(recording, self._ended), name="replay", daemon=True).start()

    def end(self) -> None:
        with self._arrival:
            self._ended.set()
            super().end()

    def _play(self, recording: Recording, ended: threading.Event) -> None:
        due_s, before, failed = time.monotonic(), None, False
        try:
            with recording:
                for frame in recording:
                    due_s += _interval_s(before, frame)
                    # Frames that were decoded late push the rest back; catching up in a burst would drop them.
                    due_s, before = max(due_s, time.monotonic()), frame
                    ended.wait(due_s - time.monotonic())
                    with self._arrival:
                        if ended.is_set():
                            return
                        self.put(Capture(due_s, partial(lambda same: same, frame)))
        except Exception as error:
            log.error("%s", error, exc_info=not isinstance(error, TrusscanError))
            recording.problems.append(str(error))
            failed = True
        with self._arrival:
            if not ended.is_set():
                self.failed, self.exhausted = failed, True
                self.wake()


def _interval_s(before: Frame | None, frame: Frame) -> float:
    if before is None:
        return 0.0
    if before.time_s is None or frame.time_s is None or frame.time_s <= before.time_s:
        return 1 / UNTIMED_FPS
    return min(frame.time_s - before.time_s, LONGEST_PAUSE_S)
