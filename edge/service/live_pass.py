"""One live pass: frames go through the scan's pipeline, and its results into the outbox and onto the link."""

import logging
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from edge.config import Config
from edge.config.service import TargetSettings
from edge.measure.records import Ending, HeadRecord, PassInfo, PassSummary, iso_week, summarise
from edge.publish import messages as m
from edge.publish.outbox import Outbox
from edge.publish.payloads import LiveMessages, finding_message, head_message, pass_message
from edge.publish.report_table import totals
from edge.scan.pipeline import RowScan
from edge.scan.results import Finish, Step
from edge.scan.tasks import Tally, TaskShelf
from edge.scan.whole_view import WholeView
from edge.segmenter import Segmenter
from edge.service import clock
from edge.service.archive import Archive
from edge.service.lookahead import Segmented
from edge.service.odometry import Odometer
from edge.service.uplink import Uplink
from edge.tasks import extra_tasks, needs_generator

if TYPE_CHECKING:
    from edge.tasks.records import TaskRecord

log = logging.getLogger(__name__)

REPORTED_PLANTS = 2000  # four long rows; a report of more would not fit in memory, so such a pass gets tables only
REPORTED_FINDINGS = 20_000  # the fruit of as many rows

Dated = TypeVar("Dated", HeadRecord, "TaskRecord")


@dataclass(frozen=True)
class Parts:
    """What every pass works with."""

    config: Config
    source: m.SourceKind
    segmenter: Segmenter
    shelf: TaskShelf
    odometer: Odometer
    outbox: Outbox
    archive: Archive
    uplink: Uplink


def to_robot(xyz_m: tuple[float, float, float], mount: TargetSettings) -> list[float]:
    turn = Rotation.from_euler("xyz", [mount.roll_deg, mount.pitch_deg, mount.yaw_deg], degrees=True)
    return (turn.apply(xyz_m) + np.array([mount.x_m, mount.y_m, mount.z_m])).round(4).tolist()


def close_interrupted(outbox: Outbox, archive: Archive) -> None:
    """Ends each pass that a crash left open, with the records that it had stored."""
    for so_far in outbox.passes(ended=False):
        heads = outbox.heads(so_far.pass_id)
        notes = [*so_far.notes, "The service was cut off; what lay beyond the last plant is not covered or counted."]
        tallies = {task: Tally(task, outbox.findings(so_far.pass_id, task)) for task in extra_tasks(so_far.tasks)}
        findings = {task: tally.summary() for task, tally in tallies.items()}
        summary = summarise(so_far, heads, "interrupted", frames=so_far.frames, notes=notes, findings=findings)
        archive.end(pass_message(summary, so_far.source).model_copy(update={"time_trusted": so_far.time_trusted}), None)
        log.warning("Closed the interrupted pass %s with its %d heads", so_far.pass_id, len(heads))


class LivePass:
    def __init__(self, parts: Parts, info: PassInfo) -> None:
        self.info = info
        self._parts, self._frames = parts, 0
        self._clock = clock.PassClock(parts.config.service.trust_clock)
        self.segmenter = parts.segmenter if needs_generator(info.tasks) else WholeView()
        self._live = LiveMessages(parts.config.mqtt, info.pass_id, needs_generator(info.tasks))
        self._tallies = {task: Tally(task) for task in extra_tasks(info.tasks)}
        self._records: list[HeadRecord] = []
        self._writer, mosaic_dir = parts.archive.begin(info.pass_id)
        self._scan = RowScan(parts.config, self.segmenter, info, mosaic_dir, parts.shelf.take(info.tasks))
        parts.outbox.begin_pass(self._summary_message(summarise(info, [], "interrupted"), []))

    def feed(self, capture: Segmented) -> None:
        frame = capture.frame
        if frame.odometry_m is None:  # a recording's own comes first
            frame = replace(frame, odometry_m=self._parts.odometer.position_m(capture.steady_s))
        step = self._scan.feed(frame, capture.segmentation)
        self._frames += 1
        uplink, unix_s = self._parts.uplink, clock.unix_s(capture.steady_s)
        if step.target_xyz_m is not None and uplink.link:
            mount = self._parts.config.target
            place = dict(zip(("x_m", "y_m", "z_m"), to_robot(step.target_xyz_m, mount), strict=True))
            when = {"time": unix_s, "age_s": round(time.monotonic() - capture.steady_s, 4)}
            uplink.send(m.TargetMessage(pass_id=self.info.pass_id, frame_id=mount.frame_id, **place, **when))
        self._store(step)
        if uplink.connected:
            for message in self._live.of_frame(frame, step, unix_s, capture.steady_s):
                uplink.send(message)

    def end(self, ending: Ending, notes: list[str]) -> None:
        """An aborted pass does not report the plants that are still in view."""
        details: dict[str, Any] = {"frames": self._frames}
        try:
            finish = self._scan.finish(ending)
            details = finish.summary.model_dump(exclude={"ending", "heads", "spreads", "findings"})
            if ending != "aborted":
                self._store(finish)
            for message in self._live.of_strips(finish.strips):
                self._parts.uplink.send(message)
        except Exception as error:
            log.exception("The plants in view could not be measured")
            ending, notes = "fault", [*notes, f"The plants in view at the end could not be measured: {error}"]
        findings = {task: tally.summary() for task, tally in self._tallies.items()}
        summary = summarise(self.info, self._records, ending, findings=findings, **details)
        self._parts.archive.end(self._summary_message(summary, notes), self._writer if self._frames else None)
        log.info("Pass %s %s after %d frames. %s", self.info.pass_id, ending, summary.frames, totals(summary))

    def _store(self, results: Step | Finish) -> None:
        if not (results.plants or results.found):
            return
        source, doubt = self._parts.source, self._clock.check(self.info.time)[1]
        plants = [replace(plant, record=self._dated(plant.record)) for plant in results.plants]
        found = [replace(one, record=self._dated(one.record)) for one in results.found]
        messages = [*(head_message(plant, source) for plant in plants), *(finding_message(f, source) for f in found)]
        trusted = [message.model_copy(update={"time_trusted": not doubt}) for message in messages]
        self._parts.outbox.add_records(self.info.pass_id, trusted, self._frames)
        self._records += [plant.record for plant in plants]
        for one in found:
            self._tallies[one.task].add(one.record)
        if len(self._records) > REPORTED_PLANTS or any(t.count > REPORTED_FINDINGS for t in self._tallies.values()):
            self._writer = None
        try:
            if self._writer:
                self._writer.add(plants, found)
        except OSError as error:
            log.warning("The pass %s gets no report: %s", self.info.pass_id, error)
            self._writer = None

    def _dated(self, record: Dated) -> Dated:
        when, doubt = self._clock.check(record.time)
        notes: list[str] = [note for note in record.note.split("; ") if clock.UNSET not in note]  # ours knows more
        note = "; ".join(filter(None, [*notes, doubt and f"time not trusted: {doubt}"]))
        return record.model_copy(update={"time": when, "iso_week": iso_week(when), "note": note})

    def _summary_message(self, summary: PassSummary, notes: list[str]) -> m.PassMessage:
        when, doubt = self._clock.check(summary.time)
        notes = [*summary.notes, *notes, *([f"The time is not trusted: {doubt}."] if doubt else [])]
        changes = {"time": when, "notes": notes, "time_trusted": not doubt}
        return pass_message(summary, self._parts.source).model_copy(update=changes)
