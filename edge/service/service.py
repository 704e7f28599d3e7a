"""The service as a whole: its threads, its state and statistics, and an orderly end."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import numpy as np

from edge.config import Config
from edge.publish import messages as m
from edge.publish.outbox import Outbox
from edge.scan.tasks import TaskShelf
from edge.segmenter import Segmenter
from edge.service import clock
from edge.service.archive import Archive
from edge.service.board import BoardWatch
from edge.service.commands import Inbox
from edge.service.daemon import exit_if_hung, signals_noted, state_folder
from edge.service.live_pass import Parts, close_interrupted
from edge.service.notify import notify, still_building
from edge.service.odometry import Odometer
from edge.service.scanner import Scanner
from edge.service.uplink import Uplink
from edge.sources.live import Feed, Replay
from edge.sources.realsense_camera import Camera

log = logging.getLogger(__name__)

TICK_S = 0.1
STATS_S = 1.0
RATE_SAMPLES = 3  # rates are averaged over two intervals
WATCHDOG_S = 0.5
STUCK_S = 10.0  # no frame takes this long
# Seconds after `stop` is called; with the goodbye to the broker, it all fits in five.
PASS_ENDED_BY_S, DELIVERED_BY_S = 2.0, 2.5
OPENING_NEWS_S = 5.0


def _open_tasks(shelf: TaskShelf, names: tuple[str, ...]) -> None:
    """A first engine build takes longer than systemd would wait unasked."""
    with ThreadPoolExecutor(1) as opener:
        opening = opener.submit(shelf.take, names)
        while wait([opening], OPENING_NEWS_S).not_done:
            still_building("Preparing the tasks' models")
    opening.result()


class Service:
    """Making it loads the models of the configured tasks; `start` and `stop`, or `with`, run it on threads of its own.

    `source` is a recording to play at each `start`; by default the camera is used. `on_results` is given each
    pass's folder once its files are written. If a part dies, `failed` is set, and the owner should call `stop`.
    """

    def __init__(
        self,
        config: Config,
        source: Path | Feed | None = None,
        source_kind: m.SourceKind | None = None,
        on_results: Callable[[Path], None] | None = None,
    ) -> None:
        self.failed = threading.Event()
        self.feed = Replay(source) if isinstance(source, Path) else source or Camera(config.camera)
        odometer = Odometer(config.service.odometry_stale_s)
        self._inbox, self._board = Inbox(odometer), BoardWatch()
        uplink = Uplink(config.mqtt, self._inbox.receive)
        folder = state_folder(config.service)
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as resources:
            outbox = Outbox(folder / "outbox.sqlite")
            resources.callback(outbox.close)
            archive = Archive(config, outbox, on_results)
            segmenter = Segmenter(config, on_progress=still_building)
            resources.callback(segmenter.close)
            shelf = TaskShelf(config)
            resources.callback(shelf.close)
            _open_tasks(shelf, config.tasks)
            resources.pop_all()
        kind = source_kind or ("recording" if isinstance(self.feed, Replay) else "camera")
        self._parts = Parts(config, kind, segmenter, shelf, odometer, outbox, archive, uplink)
        self._scanner = Scanner(self._parts, self.feed, self._announce)
        self._version, self._started_s = version("trusscan"), time.monotonic()
        self._counts = deque([(self._started_s, 0, 0)], maxlen=RATE_SAMPLES)
        self._threads: dict[str, threading.Thread] = {}
        self._announcing = threading.Lock()
        self._stopping, self._pass_ended, self._done = threading.Event(), threading.Event(), threading.Event()

    def start(self) -> "Service":
        parts = self._parts
        log.info("Robot %s, with its state in %s", parts.config.mqtt.robot, state_folder(parts.config.service))
        if parts.uplink.link is None:
            log.warning("No broker is set, so no command can come; service.start_at_boot starts a pass without one")
        close_interrupted(parts.outbox, parts.archive)
        self.feed.start()
        self._announce()
        self._spawn("pipeline", lambda: self._scanner.run(self._stopping))
        self._spawn("commands", lambda: self._inbox.serve(parts.uplink, parts.outbox, self._scanner.act, self._done))
        self._spawn("courier", lambda: parts.uplink.deliver(parts.outbox, self._done))
        self._spawn("archive", lambda: parts.archive.run(self._pass_ended))
        self._spawn("board", lambda: self._board.run(self._stopping))
        self._spawn("health", self._watch)
        parts.uplink.start()
        notify(READY=1)
        return self

    def stop(self) -> None:
        """Ends the pass, and returns within five seconds whatever hangs. What is unsent stays in the outbox."""
        if self._stopping.is_set():
            return
        parts, began_s = self._parts, time.monotonic()
        notify(STOPPING=1)
        self._stopping.set()
        self.feed.wake()
        pipeline_ended = self._join("pipeline", began_s + PASS_ENDED_BY_S)
        self._pass_ended.set()
        parts.archive.wake()
        self.feed.stop()
        while parts.outbox.depth and parts.uplink.connected and time.monotonic() < began_s + DELIVERED_BY_S:
            time.sleep(0.01)
        self._join("archive", began_s + DELIVERED_BY_S)
        self._done.set()
        parts.outbox.changed.set()
        self._join("courier", time.monotonic() + TICK_S)
        parts.uplink.close()
        parts.outbox.close()
        if pipeline_ended:
            parts.shelf.close()
            parts.segmenter.close()

    def run_as_process(self) -> int:
        """Until a signal. The exit status is 1 if a part died, so that systemd starts the service again."""
        with signals_noted() as signalled, self:
            while not signalled() and not self.failed.wait(TICK_S):
                pass
        status = int(self.failed.is_set())
        exit_if_hung(status, "camera", "pipeline", "archive", "replay", "lookahead_0")
        return status

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def state(self) -> m.StateMessage:
        parts, current = self._parts, self._scanner.current
        faults = (self._hang(), self.feed.problem, parts.outbox.problem, parts.archive.problem, self._scanner.problem)
        reason = next(filter(None, faults), "")
        return m.StateMessage(
            state="fault" if reason else "scanning" if current else "idle",
            reason=reason,
            current_pass=current,
            pass_id=current.pass_id if current else None,
            backend=parts.segmenter.backend,
            model=parts.segmenter.model_name,
            source=parts.source,
            version=self._version,
            tasks=parts.config.tasks,
        )

    def _hang(self) -> str:
        """A fault that only a new process mends."""
        if self.failed.is_set() or time.monotonic() - self._scanner.beat_s > STUCK_S:
            return "The pipeline has stopped; the service needs a restart."
        if isinstance(self.feed, Camera) and self.feed.wedged:
            return "The camera's driver hangs; the service needs a restart."
        return ""

    def _announce(self) -> None:
        with self._announcing:
            state = self.state
            if self._parts.uplink.announce(state):
                notify(STATUS=f"{state.state} {state.reason}")
                if state.reason and state.reason != self.feed.problem:  # the camera logs its own
                    log.warning("%s", state.reason)

    def _watch(self) -> None:
        fed_s = 0.0
        while not self._stopping.wait(TICK_S):
            self._announce()
            now_s = time.monotonic()
            if now_s - fed_s >= WATCHDOG_S and not self._hang():
                fed_s = now_s
                notify(WATCHDOG=1)
            if now_s - self._counts[-1][0] >= STATS_S:
                self._counts.append((now_s, self._scanner.frames, self.feed.delivered))
                if self._parts.uplink.connected:
                    self._parts.uplink.send(self._stats(now_s))

    def _stats(self, now_s: float) -> m.StatsMessage:
        parts, feed = self._parts, self.feed
        span_s, scanned, delivered = np.subtract(self._counts[-1], self._counts[0])
        latency = None
        if scanned:
            p50, p95, p99 = np.percentile(self._scanner.latencies_ms.copy(), [50, 95, 99]).round(1)
            latency = m.Latency(p50=p50, p95=p95, p99=p99)
        camera = m.CameraHealth(ok=not feed.problem, name=parts.source, fps=round(delivered / span_s, 1))
        if isinstance(feed, Camera):
            facts = {key: getattr(feed, key) for key in ("name", "serial", "usb", "reconnects")}
            camera = camera.model_copy(update=facts)
        unsent = parts.uplink.link.dropped if parts.uplink.link else 0
        return m.StatsMessage(
            time=clock.unix_s(now_s),
            uptime_s=round(now_s - self._started_s, 1),
            fps=round(scanned / span_s, 1),
            latency_ms=latency,
            drops=m.Drops(frames=feed.dropped, messages=unsent, refused=self._inbox.refused),
            outbox_depth=parts.outbox.depth,
            disk_free_mb=round(parts.archive.free_mb),
            odometry_ok=parts.odometer.position_m(now_s) is not None,
            camera=camera,
            board=self._board.latest,
            board_note=self._board.note,
        )

    def _spawn(self, name: str, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception:
                if not self._done.is_set():  # one that `stop` left behind finds the outbox closed
                    log.exception("The service's %s thread has died", name)
                    self.failed.set()

        self._threads[name] = threading.Thread(target=guarded, name=name, daemon=True)
        self._threads[name].start()

    def _join(self, name: str, deadline_s: float) -> bool:
        if thread := self._threads.get(name):
            thread.join(max(0, deadline_s - time.monotonic()))
        return thread is None or not thread.is_alive()
