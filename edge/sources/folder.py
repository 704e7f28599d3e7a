"""Plays a recording folder, or a plain folder of pictures."""

from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from edge.errors import TrusscanError, UsageError
from edge.sources.ahead import map_ahead
from edge.sources.camera_file import CameraFile, read_camera
from edge.sources.frame import Frame
from edge.sources.images import list_images, read_header
from edge.sources.layout import by_frame, find_layout, frame_key
from edge.sources.odometry_file import Reading, check_units, read_odometry
from edge.sources.stills import Still

SIZE_SAMPLES = 9  # enough headers to outvote a stray picture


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
        if layout.odometry:
            check_units(layout.odometry, [self._reading(picture) for picture in self.pictures])
        self._report_missing(path)

    def _usual_size(self) -> tuple[int, int] | None:
        sizes: Counter[tuple[int, int]] = Counter()
        for picture in self.pictures[:: max(1, len(self.pictures) // SIZE_SAMPLES)]:
            with suppress(TrusscanError):  # it is named when its turn comes
                sizes[read_header(picture)[0]] += 1
        return sizes.most_common(1)[0][0] if sizes else None

    def _reading(self, picture: Path) -> Reading:
        return self.odometry.get(frame_key(picture.name), Reading())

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
        return self._reading(self.pictures[0]).time_s

    def frames(self) -> Generator[Frame, None, None]:
        """Decodes ahead on a thread."""
        with closing(map_ahead(self._load, self.pictures)) as loaded:
            for frame, problem in loaded:
                if problem:
                    self._report(problem)
                if frame:
                    yield frame

    def _load(self, picture: Path) -> tuple[Frame | None, str]:
        still = Still(picture, self._depths.get(frame_key(picture.name)), self._camera)
        try:
            size_wh = read_header(picture)[0]
            self._size_wh = self._size_wh or size_wh
            if size_wh != self._size_wh:
                return None, "{} is {}x{}, but the other frames are {}x{}; it is skipped".format(
                    picture, *size_wh, *self._size_wh
                )
            frame, problem = still.read()
        except UsageError:  # camera.json fits none of the frames
            raise
        except TrusscanError as error:
            return None, f"{error}; the frame is skipped"
        if self._depths and not still.depth:
            problem = f"frame {picture.stem} has no depth picture; its colour is used alone"
        reading = self._reading(picture)
        return replace(frame, time_s=reading.time_s, odometry_m=reading.position_m), problem
