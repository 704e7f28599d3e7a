"""Reads the RealSense SDK's own recordings, `.bag` and `.db3`, as fast as they are asked for."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from edge.errors import TrusscanError
from edge.sources.frame import Frame
from edge.sources.realsense import TO_BGR, Rig, depth_scale_m, sdk, streams

log = logging.getLogger(__name__)

QUEUE_FRAMES = 4
POLL_MS = 20
SILENT_POLLS = 1500  # half a minute without a frame or an end
HELD_FRAMES = 4  # of each stream, while its partner is awaited


def play(path: Path, rgb_only: bool = False) -> Iterator[Frame]:
    """Every colour frame in order, with the depth nearest to it in time, aligned. Time counts from the first."""
    try:
        device = sdk().context().load_device(str(path))
        colours, depths = streams(device, "color"), [] if rgb_only else streams(device, "depth")
        if not colours:
            raise TrusscanError(f"{path} holds no colour stream in a format that can be read ({', '.join(TO_BGR)})")
        colour = colours[0][1]
        rig, chosen = Rig(colour), colours[:1]
        if depths:
            try:
                rig, chosen = Rig(colour, depths[0][1], depth_scale_m(depths[0][0])), [colours[0], depths[0]]
            except RuntimeError as error:
                log.warning("The depth in %s is not used, since its calibration is missing: %s", path, error)
        period_ms = 1000 / max(1, min(profile.fps() for _, profile in chosen))
        first_ms = None
        with closing(_read(device, chosen)) as frames:  # type: ignore[type-var]
            for picture, depth in _paired(frames, period_ms, with_depth=len(chosen) > 1):
                first_ms = picture.get_timestamp() if first_ms is None else first_ms
                yield rig.frame(picture, depth, (picture.get_timestamp() - first_ms) / 1000)
    except RuntimeError as error:
        raise TrusscanError(f"{path} cannot be read as a RealSense recording: {error}") from error


def _read(device: Any, chosen: list[tuple[Any, Any]]) -> Iterator[Any]:
    """The streams' frames as they were stored. The SDK's pipeline would drop some to make whole sets."""
    rs = sdk()
    playback = device.as_playback()
    playback.set_real_time(False)
    playback.pause()  # or the first sensor to start would run past the other's first frame
    queue = rs.frame_queue(QUEUE_FRAMES, keep_frames=True)
    sensors: dict[str, tuple[Any, list[Any]]] = {}
    for sensor, profile in chosen:  # a D405 has one sensor for both
        sensors.setdefault(sensor.get_info(rs.camera_info.name), (sensor, []))[1].append(profile)
    for sensor, profiles in sensors.values():
        sensor.open(profiles)
    for sensor, _ in sensors.values():
        sensor.start(queue)
    playback.resume()
    try:
        silent = 0
        while True:
            ended = playback.current_status() == rs.playback_status.stopped
            arrived, frame = queue.try_wait_for_frame(POLL_MS)
            silent = 0 if arrived else silent + 1
            if arrived:
                yield frame
            elif ended:
                return
            elif silent > SILENT_POLLS:
                raise RuntimeError("it stops giving frames before its end")
    finally:
        playback.set_real_time(True)  # the reader no longer waits for room in the queue
        while queue.try_wait_for_frame(POLL_MS)[0] and (silent := silent + 1) < 2 * QUEUE_FRAMES:
            pass
        for sensor, _ in sensors.values():
            sensor.stop()


def _paired(frames: Iterator[Any], period_ms: float, with_depth: bool) -> Iterator[tuple[Any, Any]]:
    waiting: deque[Any] = deque()
    depths: deque[Any] = deque(maxlen=HELD_FRAMES)
    for frame in frames:
        (depths if frame.is_depth_frame() else waiting).append(frame)
        while waiting and (
            not with_depth or len(waiting) > HELD_FRAMES or (depths and _lead_ms(depths[-1], waiting[0]) >= 0)
        ):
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
