"""The pipeline's thread. It alone starts, feeds and ends passes; other threads hand it commands."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from edge.errors import TrusscanError
from edge.measure.records import Ending, PassInfo
from edge.publish.orders import Command
from edge.scan.run import LISTED_PROBLEMS
from edge.service import clock
from edge.service.live_pass import LivePass, Parts
from edge.service.lookahead import Lookahead
from edge.sources.live import Feed, Replay

log = logging.getLogger(__name__)

IDLE_S = 0.1
LATENCIES = 300  # ten seconds of frames
MAX_UNWRITTEN = 2000  # changes that may wait in memory for a full disk: some 30 MB
LATE_START_S = 5.0  # later than this, the sender may have given up and the robot moved on
MAX_FAILED_PASSES = 3  # in a row; a lost GPU context, say, needs a new process


@dataclass(frozen=True)
class _Order:
    command: Command
    answer: Future[str]


class Scanner:
    def __init__(self, parts: Parts, feed: Feed, on_change: Callable[[], None]) -> None:
        self.problem = ""  # why the last pass failed
        self.frames = 0
        self.latencies_ms: deque[float] = deque(maxlen=LATENCIES)
        self.beat_s = time.monotonic()  # when the loop last came round
        self._parts, self._feed, self._on_change = parts, feed, on_change
        self._ahead = Lookahead(feed, parts.segmenter)
        self._pass: LivePass | None = None
        self._orders: queue.SimpleQueue[_Order] = queue.SimpleQueue()
        self._boot_pass_due = parts.config.service.start_at_boot
        self._failed_passes = 0

    @property
    def current(self) -> PassInfo | None:
        live = self._pass
        return live.info if live else None

    def act(self, command: Command) -> str:
        """For another thread: returns the id of the pass once the command has acted, or raises TrusscanError."""
        if command.action == "start" and command.tasks and not self.current:
            self._open_tasks(command.tasks)
        order = _Order(command, Future())
        self._orders.put(order)
        self._feed.wake()
        return order.answer.result()

    def _open_tasks(self, names: tuple[str, ...]) -> None:
        """On the caller's thread: a first engine build would stall the pipeline's until the watchdog bites."""
        began_s = time.monotonic()
        try:
            self._parts.shelf.take(names)
        except Exception as error:
            log.error("A task cannot run: %s", error, exc_info=not isinstance(error, TrusscanError))
            raise TrusscanError(str(error)) from error
        if time.monotonic() - began_s > LATE_START_S:
            raise TrusscanError("preparing the task's model took too long to start now; it is ready, so start again")

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self.beat_s = time.monotonic()
            self._obey(self._act)
            try:
                self._turn()
            except Exception as error:
                self._fail(error)
            if self._failed_passes >= MAX_FAILED_PASSES:
                raise TrusscanError(f"{MAX_FAILED_PASSES} passes in a row have failed. {self.problem}")
        if self._pass:
            self._end("stopped", "The service was shut down.")
        self._obey(_refuse)
        self._ahead.close()

    def _obey(self, act: Callable[[Command], str]) -> None:
        while not self._orders.empty():
            order = self._orders.get()
            try:
                order.answer.set_result(act(order.command))
            except Exception as error:
                if not isinstance(error, TrusscanError):
                    self._fail(error)
                order.answer.set_exception(TrusscanError(str(error)))

    def _act(self, command: Command) -> str:
        self._boot_pass_due = False
        if command.action == "start":
            return self._start(command)
        if self._pass is None:
            raise TrusscanError("no pass is running")
        return self._end("stopped" if command.action == "stop" else "aborted")

    def _turn(self) -> None:
        if self._boot_pass_due and not self._obstacle():
            at_boot = self._parts.config.service.model_dump(include={"row", "side", "direction"})
            self._act(Command(id="boot", action="start", **at_boot))
        if self._pass is None:
            self._feed.take(IDLE_S)  # only a wait, which a command ends
        elif capture := self._ahead.take(IDLE_S):
            self._pass.feed(capture)
            self.frames += 1
            self.latencies_ms.append(1000 * (time.monotonic() - capture.steady_s))
            if self._parts.outbox.unwritten > MAX_UNWRITTEN:
                raise TrusscanError(self._parts.outbox.problem)
        elif self._feed.drained:
            self._end("completed")

    def _obstacle(self) -> str:
        archive = self._parts.archive
        return self._feed.problem or self._parts.outbox.problem or (archive.problem if archive.full else "")

    def _start(self, command: Command) -> str:
        if running := self.current:
            raise TrusscanError(f"the pass {running.pass_id} of row {running.row} is running; stop it first")
        if obstacle := self._obstacle():
            raise TrusscanError(obstacle)
        info = PassInfo(
            greenhouse=self._parts.config.service.greenhouse if command.greenhouse is None else command.greenhouse,
            time=clock.now(),
            tasks=command.tasks or self._parts.config.tasks,
            **command.model_dump(include={"row", "side", "start_position_m", "direction"}),
        )
        self._feed.begin()
        self._pass, self.problem = LivePass(self._parts, info), ""
        self._ahead.segmenter = self._pass.segmenter
        log.info("Pass %s started: row %r, side %r", info.pass_id, info.row, info.side)
        self._on_change()
        return info.pass_id

    def _end(self, ending: Ending, *notes: str) -> str:
        assert self._pass is not None
        self._feed.end()
        self._feed.wake()
        self._ahead.discard()
        if isinstance(self._feed, Replay):
            notes += tuple(self._feed.problems[:LISTED_PROBLEMS])
            ending = "fault" if self._feed.failed else ending
        live = self._pass
        live.end(ending, list(notes))
        self._pass = None
        if ending != "fault":
            self._failed_passes = 0
        self._on_change()
        return live.info.pass_id

    def _fail(self, error: Exception) -> None:
        log.error("The pass failed: %s", error, exc_info=None if isinstance(error, TrusscanError) else error)
        self.problem = f"The last pass failed: {error}"
        self._failed_passes += 1
        self._feed.end()
        if self._pass:
            self._end("fault", str(error))


def _refuse(_command: Command) -> str:
    raise TrusscanError("the service is shutting down")
