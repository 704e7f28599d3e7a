"""A D435 made of the RealSense SDK's own software device; for tests and checks."""

import threading
import time

import numpy as np
import pytest

from edge.config.service import CameraSettings
from edge.sources.frame import Intrinsics

rs = pytest.importorskip("pyrealsense2", reason="the RealSense SDK or libusb is not installed", exc_type=ImportError)

SIZE = (320, 240)
COLOUR_LENS, DEPTH_LENS = Intrinsics(400, 400, 162, 118), Intrinsics(200, 200, 160, 120)
BYTES_A_PIXEL = {"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "yuyv": 2, "z16": 2}


class SoftCamera:
    """Stands in for the SDK's device, and passes on all but `hardware_reset`, which it counts.

    `show` injects one pair of frames. As a context manager it repeats `picture()` at its frame rate.
    """

    def __init__(
        self,
        *,
        serial="001234",
        usb="3.2",
        size=SIZE,
        fps=30,
        colour_format="bgr8",
        depth_unit=0.001,
        lenses=(COLOUR_LENS, DEPTH_LENS),
        baseline_m=0.015,
        rotation=None,
        distortion=(0, 0, 0, 0, 0),
    ):
        self.resets, self.stalled, self.number = 0, False, 0
        self.size, self.fps, self.depth_unit = size, fps, depth_unit
        self.picture = lambda: (np.full((*size[::-1], 3), 110, np.uint8), np.full(size[::-1], 600, np.uint16))
        self.stamp_s = time.time
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.depth, self.colour = self.device.add_sensor("Stereo Module"), self.device.add_sensor("RGB Camera")
        self.depth.add_read_only_option(rs.option.depth_units, depth_unit)
        self._option(rs.option.exposure, 1, 10000, 156)
        self._option(rs.option.gain, 0, 128, 64)
        self._option(rs.option.enable_auto_exposure, 0, 1, 1)
        self._colour_mode = self._mode(self.colour, rs.stream.color, colour_format, lenses[0], distortion)
        self._depth_mode = self._mode(self.depth, rs.stream.depth, "z16", lenses[1], (0,) * 5)
        move = rs.extrinsics()
        move.rotation = (np.eye(3) if rotation is None else rotation).ravel("F").tolist()
        move.translation = [baseline_m, 0, 0]
        self._depth_mode.register_extrinsics_to(self._colour_mode, move)
        self._off = threading.Event()

    def __getattr__(self, name):
        return getattr(self.device, name)

    def hardware_reset(self):
        self.resets += 1

    def settings(self, **changes):
        width, height = self.size
        sizes = {"width": width, "height": height, "depth_width": width, "depth_height": height}
        return CameraSettings(**sizes | {"fps": self.fps} | changes)

    def _option(self, option, least, most, default):
        limits = rs.option_range()
        limits.min, limits.max, limits.default, limits.step = least, most, default, 1
        self.colour.add_option(option, limits, True)

    def _mode(self, sensor, kind, form, lens, distortion):
        intrinsics = rs.intrinsics()
        intrinsics.width, intrinsics.height = self.size
        intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy = lens.fx, lens.fy, lens.ppx, lens.ppy
        intrinsics.model, intrinsics.coeffs = rs.distortion.inverse_brown_conrady, list(distortion)
        stream = rs.video_stream()
        stream.type, stream.index, stream.uid, stream.fps = kind, 0, kind.value, self.fps
        stream.width, stream.height = self.size
        stream.fmt, stream.bpp, stream.intrinsics = getattr(rs.format, form), BYTES_A_PIXEL[form], intrinsics
        return sensor.add_video_stream(stream).as_video_stream_profile()

    def show(self, colour, depth, stamp_s):
        self.number += 1
        for sensor, mode, pixels in ((self.depth, self._depth_mode, depth), (self.colour, self._colour_mode, colour)):
            if pixels is not None:
                frame = rs.software_video_frame()
                frame.bpp = BYTES_A_PIXEL[mode.format().name]
                frame.stride = frame.bpp * self.size[0]
                frame.pixels = np.ascontiguousarray(pixels)
                frame.timestamp, frame.domain = 1000 * stamp_s, rs.timestamp_domain.hardware_clock
                frame.frame_number, frame.profile, frame.depth_units = self.number, mode, self.depth_unit
                sensor.on_video_frame(frame)

    def start_into(self, device=None, **sink):
        """Opens both sensors, as an application would, into a `queue` or a `syncer`."""
        sensors = (device or self.device).query_sensors()
        for sensor in sensors:
            sensor.open(sensor.get_stream_profiles()[0])
            sensor.start(**sink)
        return sensors

    def save(self, folder, pairs):
        """Records (colour, depth) pairs with the SDK's recorder, in this SDK's format."""
        path = folder / ("pass.db3" if hasattr(rs.context, "convert_bag_to_db3") else "pass.bag")
        recorder, queue = rs.recorder(str(path), self.device), rs.frame_queue(4)
        sensors = self.start_into(recorder, queue=queue)
        for index, (colour, depth) in enumerate(pairs):
            self.show(colour, depth, 50 + index / self.fps)
            time.sleep(0.01)
        for sensor in sensors:
            sensor.stop()
            sensor.close()
        return path

    def _run(self):
        while not self._off.wait(1 / self.fps):
            if not self.stalled:
                self.show(*self.picture(), self.stamp_s())

    def __enter__(self):
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._off.set()
        self._thread.join()
