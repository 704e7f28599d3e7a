"""Opens whatever a pass was saved as."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import cv2

from edge.errors import TrusscanError, UsageError
from edge.sources.folder import RecordingFolder
from edge.sources.frame import Frame
from edge.sources.images import IMAGE_SUFFIXES, check_size
from edge.sources.odometry_file import UNIX_TIMES_S

log = logging.getLogger(__name__)

REALSENSE_SUFFIXES = (".bag", ".db3")
WHOLE_VIDEO = 0.9  # a container's frame count is an estimate when the frame rate varies


class Recording:
    """The frames of one saved pass, in order. What had to be skipped is logged, and listed in `problems`."""

    def __init__(self, path: Path, rgb_only: bool = False) -> None:
        self.path = path
        self.problems: list[str] = []
        self.frame_count: int | None = None
        self.has_odometry = False
        self._dated_file, self._first_time_s = path, None
        self._rgb_only = rgb_only
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        if path.is_dir():
            folder = RecordingFolder(path, rgb_only, self._report)
            self.frame_count, self.has_odometry = len(folder.pictures), bool(folder.odometry)
            self._dated_file, self._first_time_s = folder.pictures[0], folder.first_time_s()
            self._frames = folder.frames()
        elif path.suffix.lower() in REALSENSE_SUFFIXES:
            self._frames = self._realsense_frames()
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            raise UsageError(
                f"{path} is one picture; give a pass's folder, or use `trusscan segment`, `fruit`, `cover` or `net`"
            )
        else:
            video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
            if not video.isOpened():
                raise TrusscanError(f"{path} is not a recording folder, a readable video, a .bag or a .db3")
            check_size(path, int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
            self.frame_count = max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT))) or None
            self._frames = self._video_frames(video)

    @property
    def time(self) -> datetime:
        """When it was recorded: the odometry's time if that is a Unix time, else the first file's date."""
        seconds = self._first_time_s
        if seconds is None or not UNIX_TIMES_S[0] < seconds < UNIX_TIMES_S[1]:
            seconds = self._dated_file.stat().st_mtime
        return datetime.fromtimestamp(seconds, timezone.utc).astimezone()

    def _report(self, problem: str) -> None:
        log.warning("%s", problem)
        self.problems.append(problem)

    def _realsense_frames(self) -> Generator[Frame, None, None]:
        from edge.sources.realsense_playback import play

        yield from play(self.path, self._rgb_only)

    def _video_frames(self, video: cv2.VideoCapture) -> Generator[Frame, None, None]:
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        count = 0
        try:
            while (bgr := video.read()[1]) is not None:
                yield Frame(f"{count:06}", bgr, time_s=video.get(cv2.CAP_PROP_POS_MSEC) / 1000)  # type: ignore[arg-type]
                count += 1
        finally:
            video.release()
        if count < WHOLE_VIDEO * (self.frame_count or 0):
            self._report(f"{self.path} is cut off or damaged: {count} of its {self.frame_count} frames could be read")

    def __iter__(self) -> Iterator[Frame]:
        with closing(self._frames):
            yield from self._frames

    def close(self) -> None:
        """Stops reading ahead."""
        self._frames.close()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_recording(path: Path, rgb_only: bool = False) -> Recording:
    """A recording folder, a folder of pictures, a video, a .bag or a .db3. It plays once."""
    return Recording(path, rgb_only)
