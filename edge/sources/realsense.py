"""From the RealSense SDK's frames to ours, for the camera and for its recordings."""

import os
from collections import deque
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import TrusscanError
from edge.sources.frame import Frame, Intrinsics
from edge.sources.realsense_align import Aligner, View

# The stream's own format decides which of red and blue comes first.
TO_BGR = {
    "bgr8": None,
    "rgb8": cv2.COLOR_RGB2BGR,
    "bgra8": cv2.COLOR_BGRA2BGR,
    "rgba8": cv2.COLOR_RGBA2BGR,
    "yuyv": cv2.COLOR_YUV2BGR_YUYV,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
}
HELD_FRAMES = 4  # of each stream, while its partner is awaited


def sdk() -> Any:
    """The pyrealsense2 module."""
    os.environ.setdefault("RS2_RUM_CLOUD_ENABLED", "0")  # the SDK's usage reports: a robot sends nothing unasked
    try:
        import pyrealsense2
    except ImportError as error:
        raise TrusscanError(
            f"The RealSense SDK is missing ({error}). Install trusscan[camera], and the system package libusb-1.0-0."
        ) from error
    return pyrealsense2


def streams(device: Any, kind: str) -> list[tuple[Any, Any]]:
    """The sensor and profile of each mode that we can use; `kind` is color or depth. Only 16-bit depth is distance."""
    formats = TO_BGR if kind == "color" else ("z16",)
    return [
        (sensor, profile.as_video_stream_profile())
        for sensor in device.query_sensors()
        for profile in sensor.get_stream_profiles()
        if profile.stream_type().name == kind and profile.format().name in formats
    ]


def depth_scale_m(sensor: Any) -> float:
    """The SDK holds it as a 32-bit float, in which 0.001 is not quite that."""
    return float(f"{sensor.get_option(sdk().option.depth_units):.6g}")


def view_of(profile: Any) -> View:
    lens = profile.get_intrinsics()
    distortion = tuple(lens.coeffs) if "brown_conrady" in lens.model.name else (0, 0, 0, 0, 0)
    return View(profile.width(), profile.height(), Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy), distortion)


class Rig:
    """A colour stream and, perhaps, a depth stream with its unit."""

    def __init__(self, colour: Any, depth: Any = None, depth_scale_m: float = 0.001) -> None:
        self._view, self._depth_scale_m = view_of(colour), depth_scale_m
        self._conversion = TO_BGR[colour.format().name]
        self._aligner: Aligner | None = None
        if depth is not None and view_of(depth) != self._view:  # else it was aligned before it was recorded
            move = depth.get_extrinsics_to(colour)
            rotation = np.reshape(move.rotation, (3, 3), order="F")
            self._aligner = Aligner(view_of(depth), self._view, rotation, np.array(move.translation), depth_scale_m)

    def frame(self, colour: Any, depth: Any, time_s: float) -> Frame:
        """Converts and aligns, so call it only for frames that will be used. The result owns its pixels."""
        pixels = _pixels(colour).view(np.uint8).reshape(self._view.height, self._view.width, -1)
        bgr = pixels.copy() if self._conversion is None else cv2.cvtColor(pixels, self._conversion)
        aligned = None
        if depth is not None:
            aligned = self._aligner(_pixels(depth)) if self._aligner else _pixels(depth).copy()
        # Aligned depth lies in the colour picture, so the colour lens is the one that deprojects it.
        lens = self._view.intrinsics if self._view.intrinsics.fx > 0 else None
        name = f"{colour.get_frame_number():06}"
        return Frame(name, np.asarray(bgr, np.uint8), time_s, aligned, self._depth_scale_m, lens)


def _pixels(frame: Any) -> NDArray:
    return np.asanyarray(frame.get_data())


def paired(frames: Iterator[Any], profiles: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Every colour frame, with the depth frame nearest in time or None. The SDK's syncer would drop some."""
    period_ms = 1000 / max(1, min(profile.fps() for profile in profiles))
    patience = HELD_FRAMES if len(profiles) > 1 else 0
    waiting: deque[Any] = deque()
    depths: deque[Any] = deque(maxlen=HELD_FRAMES)
    for frame in frames:
        (depths if frame.get_profile().stream_type().name == "depth" else waiting).append(frame)
        while len(waiting) > patience or (waiting and depths and _lead_ms(depths[-1], waiting[0]) >= -period_ms / 2):
            yield _with_nearest(waiting.popleft(), depths, period_ms)
    for picture in waiting:
        yield _with_nearest(picture, depths, period_ms)


def _with_nearest(picture: Any, depths: deque[Any], period_ms: float) -> tuple[Any, Any]:
    nearest = min(reversed(depths), key=lambda depth: abs(_lead_ms(depth, picture)), default=None)
    # Unsynchronised sensors are up to half a period apart. A whole one is a neighbouring frame's depth.
    return picture, nearest if nearest is not None and abs(_lead_ms(nearest, picture)) < 0.75 * period_ms else None


def _lead_ms(depth: Any, picture: Any) -> float:
    """Two clocks cannot be compared; the order in the file then decides."""
    if depth.get_frame_timestamp_domain() != picture.get_frame_timestamp_domain():
        return 0.0
    return depth.get_timestamp() - picture.get_timestamp()
