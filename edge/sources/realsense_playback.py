"""Reads the RealSense SDK's own recordings, `.bag` and `.db3`, as fast as they are asked for."""

import heapq
import logging
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

from edge.errors import TrusscanError
from edge.sources.frame import Frame
from edge.sources.realsense import TO_BGR, Rig, depth_scale_m, paired, sdk, streams

log = logging.getLogger(__name__)

QUEUE_FRAMES = 2
POLL_MS = 20
SILENT_POLLS = 1500  # half a minute without a frame or an end


def play(path: Path, rgb_only: bool = False) -> Generator[Frame, None, None]:
    """Every colour frame in order, with the depth nearest to it in time, aligned. Time counts from the first."""
    try:
        device = _load(path)
        colours, depths = streams(device, "color"), [] if rgb_only else streams(device, "depth")
        if not colours:
            raise TrusscanError(f"{path} holds no colour stream in a format that can be read ({', '.join(TO_BGR)})")
        profiles = [colours[0][1]]
        rig = Rig(*profiles)
        if depths:
            try:
                rig = Rig(colours[0][1], depths[0][1], depth_scale_m(depths[0][0]))
                profiles.append(depths[0][1])
            except RuntimeError as error:
                log.warning("The depth in %s is not used, since its calibration is missing: %s", path, error)
        with ExitStack() as stack:
            readers = [stack.enter_context(closing(_read(path, p.stream_type().name))) for p in reversed(profiles)]
            first_ms = None
            for picture, depth in paired(_in_time_order(readers), profiles):
                first_ms = picture.get_timestamp() if first_ms is None else first_ms
                yield rig.frame(picture, depth, (picture.get_timestamp() - first_ms) / 1000)
    except RuntimeError as error:
        raise TrusscanError(f"{path} cannot be read as a RealSense recording: {error}") from error


def _load(path: Path) -> Any:
    return sdk().context().load_device(str(path))


def _read(path: Path, kind: str) -> Generator[Any, None, None]:
    """One stream's frames, none lost.

    Each stream has a player of its own: one player runs past the second sensor's first frames while that starts,
    and holding it with `pause` and `resume` can deadlock.
    """
    rs, device = sdk(), _load(path)
    playback = device.as_playback()
    playback.set_real_time(False)
    sensor, profile = streams(device, kind)[0]
    queue = rs.frame_queue(QUEUE_FRAMES, keep_frames=True)
    sensor.open(profile)
    sensor.start(queue=queue)  # by keyword, or the SDK takes it for a Python callback, which needs the GIL
    ended = False
    try:
        silent = 0
        while not ended or not silent:
            ended = silent > 0 and playback.current_status() == rs.playback_status.stopped
            arrived, frame = queue.try_wait_for_frame(POLL_MS)
            silent = 0 if arrived else silent + 1
            if arrived:
                yield frame
            elif silent > SILENT_POLLS:
                raise RuntimeError("it stops giving frames before its end")
    finally:
        if not ended:
            _halt(playback, sensor, queue)


def _halt(playback: Any, sensor: Any, queue: Any) -> None:
    """Stopping waits for the frames on their way, which wait for room in the queue."""
    playback.set_real_time(True)
    stopper = threading.Thread(target=sensor.stop, name="playback-stop", daemon=True)
    stopper.start()
    while stopper.is_alive():
        queue.try_wait_for_frame(1)


def _in_time_order(readers: list[Generator[Any, None, None]]) -> Iterator[Any]:
    """Streams that were stamped by different clocks are taken to have begun together."""
    firsts = [(first, reader) for reader in readers if (first := next(reader, None)) is not None]
    origins_ms = {first.get_frame_timestamp_domain(): first.get_timestamp() for first, _ in firsts}
    return heapq.merge(
        *(chain([first], reader) for first, reader in firsts),
        key=lambda frame: frame.get_timestamp() - origins_ms.get(frame.get_frame_timestamp_domain(), 0),
    )
