"""The one pipeline of a pass, shared by `scan`, `serve`, `demo` and the benchmark."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from edge.config import Config
from edge.errors import TrusscanError
from edge.imaging.canvas import Panels
from edge.inference.cpu_runner import Lap, no_lap
from edge.measure.coverage import Coverage
from edge.measure.lens import Lens
from edge.measure.quality import judge
from edge.measure.records import Ending, Gap, PassInfo, summarise
from edge.measure.sighting import Sighting, one_a_stem
from edge.measure.tracker import Tracker
from edge.measure.travel import Pose, Travel
from edge.mosaic.mosaic import Mosaic, View
from edge.mosaic.sketch import MIN_FRAME_PX, Sketch
from edge.scan.crop_register import CropRegister
from edge.scan.results import Finish, Plant, Step
from edge.scan.target import nearest_tip
from edge.scan.tasks import TaskRun
from edge.scan.whole_view import Segments
from edge.segmenter import Segmentation
from edge.sources.frame import Frame
from edge.tasks import HEADS, tolerated
from edge.tasks.interface import Sight, Task


class RowScan:
    """Feed it the frames in order, from one thread, then finish it. Mosaic chunks go into `mosaic_dir`, if given.

    `tasks` are the open ones that `info.tasks` names, but for heads.
    """

    def __init__(
        self,
        config: Config,
        segmenter: Segments,
        info: PassInfo,
        mosaic_dir: Path | None = None,
        tasks: Mapping[str, Task] | None = None,
    ) -> None:
        self._tasks = TaskRun(info, tasks or {})
        self._config, self._segmenter, self._info, self._mosaic_dir = config, segmenter, info, mosaic_dir
        self._frames = self._registered = 0
        self._first_time_s: float | None = None
        self._reached_m: tuple[float, ...] = ()

    def _begin(self, frame: Frame) -> None:
        if min(frame.bgr.shape[:2]) < MIN_FRAME_PX:
            raise TrusscanError(f"Frame {frame.name} is too small to scan: each side needs {MIN_FRAME_PX} px")
        self._lens = lens = Lens.of(frame, self._config.mount)
        self._travel = Travel(lens, self._config.mount, self._info)
        self._tracker, self._coverage = Tracker(lens), Coverage(lens.field)
        self._mosaic = Mosaic(lens, self._segmenter.new_canvas, self._mosaic_dir, self._travel.position_m)
        self._register = CropRegister(self._config, self._info, lens, self._travel, self._mosaic)
        self._tasks.begin(lens, self._travel)

    def feed(self, frame: Frame, segmentation: Segmentation | None = None, lap: Lap = no_lap) -> Step:
        """`segmentation` is the frame's, if the caller has worked ahead. `lap` hears the name of each stage done."""
        found = segmentation or self._segmenter.segment(frame)
        if not self._frames:
            self._begin(frame)
        elif frame.bgr.shape[1::-1] != self._lens.size_wh:
            raise TrusscanError(f"Frame {frame.name} is {frame.bgr.shape[1::-1]}, in a pass of {self._lens.size_wh}")
        self._frames += 1
        if self._first_time_s is None:
            self._first_time_s = frame.time_s
        elapsed_s = 0.0 if frame.time_s is None or self._first_time_s is None else frame.time_s - self._first_time_s

        sketch = Sketch.of(frame.bgr, found.mask)
        quality, pose = judge(sketch), self._travel.advance(frame, sketch)
        view = View(Panels(frame.bgr, found.depth, found.mask), sketch, [head.stem_xy for head in found.heads], pose)
        strips = self._mosaic.add(view, good=not quality.fault)
        self._registered += pose.registered
        self._coverage.add(frame.name, pose, "" if tolerated(quality.fault, self._info.tasks) else quality.fault)
        if pose.position_m is not None:
            reached = pose.position_m, *self._reached_m
            self._reached_m = min(reached), max(reached)
        lap("mosaic")

        findings = self._tasks.feed(Sight(frame, pose, quality, sketch, found, elapsed_s))
        heads = [*found.heads, *found.faint_heads] if HEADS in self._info.tasks else []
        sightings = one_a_stem([Sighting.of(h, frame, self._lens, pose, quality, sketch, elapsed_s) for h in heads])
        if self._travel.mirrored:
            for sighting in (view for track in self._tracker.tracks for view in track.views.values()):
                sighting.pose = self._travel.mirror(sighting.pose)
        tracks = self._tracker.update(pose, not quality.fault, sightings, frame.bgr, found.mask)
        for track in tracks:
            track.estimate_depth(self._lens, self._config, self._travel.depth_agrees, self._travel.mistimed_m)
            if self._config.mount.distance_m and len(track.views) > 2:
                self._travel.learn_stem(track.parallax(1), track.first.pose, pose)
        target = nearest_tip([track for track in tracks if track.sure], self._lens, self._config)
        plants = self._release(pose)
        lap("measuring")
        return Step(found, pose.position_m, plants, target, tuple(strips), findings)

    def _release(self, pose: Pose | None) -> tuple[Plant, ...]:
        return self._register.review(self._tracker.release(pose), self._tracker.tracks, pose)

    def finish(self, ending: Ending = "completed") -> Finish:
        """Reports the plants that are still in view, and closes the mosaic."""
        if not self._frames:
            return Finish(summarise(self._info, [], ending, findings=self._tasks.summaries()), (), ())
        strips = self._mosaic.complete()
        plants, findings = self._release(None), self._tasks.finish()
        strips += self._mosaic.close()
        gaps = []
        for stretch in self._coverage.stretches:
            ends = stretch.start.position_m, stretch.end.position_m
            metres = [None if end is None else round(end, 3) for end in ends]
            from_m, to_m = metres if None in metres else sorted(metres)  # type: ignore[type-var]
            names = {"first_frame": stretch.first_frame, "last_frame": stretch.last_frame}
            gaps.append(Gap(reason=stretch.reason, from_m=from_m, to_m=to_m, **names))
        notes = [*self._travel.notes(), *self._register.notes(), *self._tasks.notes(), self._mosaic.problem]
        summary = summarise(
            self._info,
            self._register.records,
            ending,
            frames=self._frames,
            frames_registered=self._registered,
            length_m=round(float(np.ptp(self._reached_m)), 3) if self._reached_m else None,
            gaps=gaps,
            findings=self._tasks.summaries(),
            notes=list(filter(None, notes)),
        )
        return Finish(summary, plants, tuple(strips), findings)
