"""Plays a recording folder, or a plain folder of pictures."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median

from edge.errors import TrusscanError, UsageError
from edge.sources.ahead import map_ahead
from edge.sources.frame import Frame
from edge.sources.images import list_images, read_depth, read_header, read_oriented
from edge.sources.layout import by_frame, find_layout, frame_key
from edge.sources.sidecars import CameraFile, Reading, read_camera, read_odometry

SIZE_SAMPLES = 9  # enough headers to outvote a stray picture
MAX_STEP_M, MIN_STEPS = 1.0, 3  # frames a metre apart share nothing; three steps outvote a jump
NO_READING = Reading("", None, None)


class RecordingFolder:
    """Pairs each colour picture with its depth and odometry. `report` is told of each thing that is skipped."""

    def __init__(self, path: Path, rgb_only: bool, report: Callable[[str], None]) -> None:
        layout = find_layout(path)
        self.pictures = list_images(layout.colour)
        if not self.pictures:
            raise UsageError(f"{layout.colour} holds no pictures; a recording folder keeps them in color/")
        self._report = report
        self._camera = read_camera(layout.camera) if layout.camera else CameraFile()
        self.odometry = read_odometry(layout.odometry) if layout.odometry else {}
        self._depths = by_frame(list_images(layout.depth)) if layout.depth and not rgb_only else {}
        self._size_wh = self._usual_size()
        self._check_odometry_unit(path)
        self._report_missing(path)

    def _usual_size(self) -> tuple[int, int] | None:
        sizes: Counter[tuple[int, int]] = Counter()
        for picture in self.pictures[:: max(1, len(self.pictures) // SIZE_SAMPLES)]:
            with suppress(TrusscanError):  # it is named when its turn comes
                sizes[read_header(picture)[0]] += 1
        return sizes.most_common(1)[0][0] if sizes else None

    def _check_odometry_unit(self, path: Path) -> None:
        places = (self.odometry.get(frame_key(picture.name), NO_READING).position_m for picture in self.pictures)
        known = [(number, at) for number, at in enumerate(places) if at is not None]
        steps = [abs(b - a) / (m - n) for (n, a), (m, b) in pairwise(known) if a != b]
        if len(steps) >= MIN_STEPS and median(steps) > MAX_STEP_M:
            raise UsageError(
                f"{path}: position_m in odometry.csv moves {median(steps):.3g} m from one frame to the next; "
                "if it is in centimetres or millimetres, convert it to metres"
            )

    def _report_missing(self, path: Path) -> None:
        keys = {frame_key(picture.name) for picture in self.pictures}
        if self.odometry and keys.isdisjoint(self.odometry):
            raise UsageError(
                f"{path}: no frame in odometry.csv is named like a picture "
                f"(it has {next(iter(self.odometry.values())).name!r}, the first picture is {self.pictures[0].name})"
            )
        listed = {key: reading.name for key, reading in self.odometry.items() if reading.position_m is not None}
        for key, name in ({key: depth.stem for key, depth in self._depths.items()} | listed).items():
            if key not in keys and (key in listed or not listed) and any(map(str.isdigit, key)):
                self._report(f"frame {name} is missing: it has no colour picture")

    def first_time_s(self) -> float | None:
        """The first picture's time in odometry.csv."""
        return self.odometry.get(frame_key(self.pictures[0].name), NO_READING).time_s

    def frames(self) -> Generator[Frame, None, None]:
        """Decodes ahead on a thread."""
        with closing(map_ahead(self._load, self.pictures)) as loaded:
            for frame, problem in loaded:
                if problem:
                    self._report(problem)
                if frame:
                    yield frame

    def _load(self, picture: Path) -> tuple[Frame | None, str]:
        try:
            bgr, orientation = read_oriented(picture)
        except TrusscanError as error:
            return None, f"{error}; the frame is skipped"
        size_wh = bgr.shape[1], bgr.shape[0]
        self._size_wh = self._size_wh or size_wh
        if size_wh != self._size_wh:
            return None, "{} is {}x{}, but the other frames are {}x{}; it is skipped".format(
                picture, *size_wh, *self._size_wh
            )
        key, depth, problem = frame_key(picture.name), None, ""
        try:
            if key in self._depths:
                depth = read_depth(self._depths[key], bgr.shape[:2], orientation)
            elif self._depths:
                problem = f"frame {picture.stem} has no depth picture; its colour is used alone"
        except TrusscanError as error:
            problem = f"{error}; the frame's colour is used alone"
        reading = self.odometry.get(key, NO_READING)
        intrinsics = self._camera.intrinsics(size_wh, orientation)
        frame = Frame(
            picture.stem, bgr, reading.time_s, depth, self._camera.depth_scale, intrinsics, reading.position_m
        )
        return frame, problem
