"""One live pass: frames go through the scan's pipeline, and its results into the outbox and onto the link."""

import logging
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from edge.config import Config
from edge.config.service import TargetSettings
from edge.measure.records import Ending, HeadRecord, PassInfo, PassSummary, iso_week, summarise
from edge.publish import messages as m
from edge.publish.outbox import Outbox
from edge.publish.payloads import LiveMessages, head_message, pass_message
from edge.scan.pipeline import RowScan
from edge.scan.results import Plant
from edge.segmenter import Segmenter
from edge.service import clock
from edge.service.archive import Archive
from edge.service.lookahead import Segmented
from edge.service.odometry import Odometer
from edge.service.uplink import Uplink

log = logging.getLogger(__name__)

REPORTED_PLANTS = 2000  # four long rows; a report of more would not fit in memory, so such a pass gets tables only


@dataclass(frozen=True)
class Parts:
    """What every pass works with."""

    config: Config
    source: m.SourceKind
    segmenter: Segmenter
    odometer: Odometer
    outbox: Outbox
    archive: Archive
    uplink: Uplink


def to_robot(xyz_m: tuple[float, float, float], mount: TargetSettings) -> list[float]:
    turn = Rotation.from_euler("xyz", [mount.roll_deg, mount.pitch_deg, mount.yaw_deg], degrees=True)
    return (turn.apply(xyz_m) + np.array([mount.x_m, mount.y_m, mount.z_m])).round(4).tolist()


def close_interrupted(outbox: Outbox, archive: Archive) -> None:
    """Ends each pass that a crash left open, with the heads that it had stored."""
    for so_far in outbox.passes(ended=False):
        heads = outbox.heads(so_far.pass_id)
        notes = [*so_far.notes, "The service was cut off; what lay beyond the last plant is not covered or counted."]
        summary = pass_message(
            summarise(so_far, heads, "interrupted", frames=so_far.frames, notes=notes), so_far.source
        )
        archive.end(summary.model_copy(update={"time_trusted": so_far.time_trusted}), None)
        log.warning("Closed the interrupted pass %s with its %d heads", so_far.pass_id, len(heads))


class LivePass:
    def __init__(self, parts: Parts, info: PassInfo) -> None:
        self.info = info
        self._parts, self._frames = parts, 0
        self._clock = clock.PassClock(parts.config.service.trust_clock)
        self._live = LiveMessages(parts.config.mqtt, info.pass_id)
        self._records: list[HeadRecord] = []
        self._writer, mosaic_dir = parts.archive.begin(info.pass_id)
        self._scan = RowScan(parts.config, parts.segmenter, info, mosaic_dir)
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
        self._store(step.plants)
        if uplink.connected:
            for message in self._live.of_frame(frame, step, unix_s, capture.steady_s):
                uplink.send(message)

    def end(self, ending: Ending, notes: list[str]) -> None:
        """An aborted pass does not report the plants that are still in view."""
        details: dict[str, Any] = {"frames": self._frames}
        try:
            finish = self._scan.finish(ending)
            details = finish.summary.model_dump(exclude={"ending", "heads", "spreads"})
            self._store(() if ending == "aborted" else finish.plants)
            for message in self._live.of_strips(finish.strips):
                self._parts.uplink.send(message)
        except Exception as error:
            log.exception("The plants in view could not be measured")
            ending, notes = "fault", [*notes, f"The plants in view at the end could not be measured: {error}"]
        summary = summarise(self.info, self._records, ending, **details)
        self._parts.archive.end(self._summary_message(summary, notes), self._writer if self._frames else None)
        log.info("Pass %s %s: %d heads in %d frames", self.info.pass_id, ending, summary.heads, summary.frames)

    def _store(self, plants: tuple[Plant, ...]) -> None:
        for plant in plants:
            when, doubt = self._clock.check(plant.record.time)
            notes = [note for note in plant.record.note.split("; ") if clock.UNSET not in note]  # ours knows more
            note = "; ".join(filter(None, [*notes, doubt and f"time not trusted: {doubt}"]))
            record = plant.record.model_copy(update={"time": when, "iso_week": iso_week(when), "note": note})
            head = head_message(replace(plant, record=record), self._parts.source)
            self._parts.outbox.add_head(head.model_copy(update={"time_trusted": not doubt}), self._frames)
            self._records.append(record)
            self._keep_picture(replace(plant, record=record))

    def _keep_picture(self, plant: Plant) -> None:
        if len(self._records) > REPORTED_PLANTS:
            self._writer = None
        try:
            if self._writer:
                self._writer.add([plant])
        except OSError as error:
            log.warning("The pass %s gets no report: %s", self.info.pass_id, error)
            self._writer = None

    def _summary_message(self, summary: PassSummary, notes: list[str]) -> m.PassMessage:
        when, doubt = self._clock.check(summary.time)
        notes = [*summary.notes, *notes, *([f"The time is not trusted: {doubt}."] if doubt else [])]
        changes = {"time": when, "notes": notes, "time_trusted": not doubt}
        return pass_message(summary, self._parts.source).model_copy(update=changes)
