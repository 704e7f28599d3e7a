"""Reads the RealSense SDK's own recordings, `.bag` and `.db3`, as fast as they are asked for."""

import logging
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from edge.errors import TrusscanError
from edge.sources.frame import Frame
from edge.sources.realsense import TO_BGR, Rig, by_sensor, depth_scale_m, paired, sdk, streams

log = logging.getLogger(__name__)

QUEUE_FRAMES = 4
POLL_MS = 20
SILENT_POLLS = 1500  # half a minute without a frame or an end


def play(path: Path, rgb_only: bool = False) -> Generator[Frame, None, None]:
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
        first_ms = None
        with closing(_read(device, chosen)) as frames:
            for picture, depth in paired(frames, [profile for _, profile in chosen]):
                first_ms = picture.get_timestamp() if first_ms is None else first_ms
                yield rig.frame(picture, depth, (picture.get_timestamp() - first_ms) / 1000)
    except RuntimeError as error:
        raise TrusscanError(f"{path} cannot be read as a RealSense recording: {error}") from error


def _read(device: Any, chosen: list[tuple[Any, Any]]) -> Generator[Any, None, None]:
    """The streams' frames as they were stored. The SDK's pipeline would drop some to make whole sets."""
    rs = sdk()
    playback = device.as_playback()
    playback.set_real_time(False)
    playback.pause()  # or the first sensor to start would run past the other's first frame
    queue = rs.frame_queue(QUEUE_FRAMES, keep_frames=True)
    sensors = by_sensor(chosen)
    for sensor, profiles in sensors:
        sensor.open(profiles)
    for sensor, _ in sensors:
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
        for _ in range(QUEUE_FRAMES):
            queue.poll_for_frame()
        for sensor, _ in sensors:
            sensor.stop()
