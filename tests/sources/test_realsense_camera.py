import threading
import time

import numpy as np
import pytest

from edge.errors import TrusscanError
from edge.sources import realsense_camera
from edge.sources.realsense import Rig
from edge.sources.realsense_camera import STALL_S, Camera
from edge.sources.realsense_device import Exposure, choose_device, choose_modes
from tests.broker import until
from tests.camera import COLOUR_LENS, SoftCamera, rs


@pytest.fixture
def soft():
    with SoftCamera(depth_unit=0.00025) as device:
        yield device


@pytest.fixture
def watch(soft, monkeypatch):
    """Starts a Camera on these devices."""
    monkeypatch.setattr(realsense_camera, "FIRST_RETRY_S", 0.05)
    cameras = []

    def start(devices):
        cameras.append(Camera(soft.settings(), lambda: devices))
        cameras[-1].start()
        cameras[-1].begin()
        return cameras[-1]

    yield start
    for camera in cameras:
        camera.stop()


def test_frames_carry_the_devices_unit_and_the_colour_lens(soft, watch):
    camera = watch([soft])
    frame = until(lambda: camera.take(1)).develop()
    assert frame.depth[120, 160] * frame.depth_scale_m == pytest.approx(0.15)
    assert frame.intrinsics == COLOUR_LENS
    assert (camera.problem, camera.serial, camera.usb) == ("", "001234", "3.2")


def test_depth_is_not_smeared_over_time(soft, watch):
    colour, depth = soft.picture()
    soft.picture = lambda: (colour + soft.number % 2, depth + 10 * (soft.number % 2))
    camera = watch([soft])
    frames = [until(lambda: camera.take(1)).develop() for _ in range(8)]
    pairs = {(frame.bgr[0, 0, 0], frame.depth[120, 160]) for frame in frames if frame.depth is not None}
    assert pairs and pairs <= {(110, 600), (111, 610)}


def test_frames_that_nobody_takes_are_dropped_counted_and_never_aligned(soft, watch, monkeypatch):
    developed = []
    monkeypatch.setattr(Rig, "frame", lambda _rig, colour, *_: developed.append(colour.get_frame_number()))
    camera = watch([soft])
    until(lambda: camera.dropped >= 10)
    camera.take(1)  # the first is kept
    camera.take(1).develop()
    assert len(developed) == 1
    assert developed[0] > 10


def test_time_never_runs_backwards_when_the_hardware_clock_wraps(soft, watch):
    soft.stamp_s = lambda: soft.number % 5 * 900.0
    camera = watch([soft])
    captures = [(until(lambda: camera.take(1)).steady_s, time.monotonic()) for _ in range(12)]
    taken, seen = np.transpose(captures)
    assert (np.diff(taken) > 0).all()
    assert (taken <= seen + 0.01).all()


def test_a_stall_is_noticed_and_the_camera_is_reset_and_found_again(soft, watch):
    camera = watch([soft])
    until(lambda: not camera.problem)
    soft.stalled = True
    assert "No frames come from the camera" in until(lambda: camera.problem)
    assert STALL_S < 1.5  # checks/faults.py times it
    until(lambda: soft.resets)
    soft.stalled = False
    until(lambda: not camera.problem)
    assert camera.reconnects >= 1


def test_depth_that_stops_alone_is_a_fault_too(soft, watch):
    camera = watch([soft])
    until(lambda: not camera.problem)
    colour, _ = soft.picture()
    soft.picture = lambda: (colour, None)
    assert "frames come from the camera" in until(lambda: camera.problem)


def test_a_stop_that_hangs_blocks_neither_the_next_camera_nor_shutdown(soft, watch, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(rs.sensor, "stop", lambda _sensor: released.wait())
    devices = [soft]
    camera = watch(devices)
    until(lambda: not camera.problem)
    with SoftCamera() as after_reset:
        soft.stalled, devices[:] = True, [after_reset]
        until(lambda: soft.resets and not camera.problem)
        camera.stop()
    assert sum(thread.name == "camera" for thread in threading.enumerate()) >= 2
    released.set()


def test_with_no_camera_it_says_so_and_keeps_looking(soft, watch):
    devices = []
    camera = watch(devices)
    until(lambda: "No RealSense camera is found" in camera.problem)
    devices.append(soft)
    assert until(lambda: camera.take(1))


def test_on_usb_2_the_message_names_the_cable_and_the_modes_on_offer():
    soft = SoftCamera(usb="2.1", fps=15)
    with pytest.raises(TrusscanError, match=r"no colour mode 320x240@30.*USB 2.1.*cable and port.*320x240@15"):
        choose_modes(soft, soft.settings(fps=30))


def test_the_serial_number_chooses_among_several():
    first, second = SoftCamera(serial="0011"), SoftCamera(serial="0022")
    assert choose_device([first, second], "0022") is choose_device([first, second], "22") is second
    with pytest.raises(TrusscanError, match=r"Several cameras .*0011, 0022"):
        choose_device([first, second], None)
    with pytest.raises(TrusscanError, match="serial number 33; found 0011"):
        choose_device([first], "33")


@pytest.mark.parametrize("light", [0.8, 2, 12, 40])
def test_exposure_stays_short_and_gain_makes_up_for_dusk(light):
    soft, queue = SoftCamera(), rs.frame_queue(1)
    soft.start_into(queue=queue)
    exposure = Exposure(soft.colour, longest_ms=4)
    for step in range(30):
        tenths_ms, gain = soft.colour.get_option(rs.option.exposure), soft.colour.get_option(rs.option.gain)
        assert tenths_ms <= 40
        level = min(255, light * tenths_ms * 2 ** (gain / 32))
        soft.show(np.full((240, 320, 3), level, np.uint8), None, step)
        exposure.follow(queue.wait_for_frame(), step)
    assert level == pytest.approx(Exposure.TARGET, abs=Exposure.TOLERANCE + 1)
    assert (gain > 0) == (light * 40 < Exposure.TARGET - Exposure.TOLERANCE)
    assert soft.colour.get_option(rs.option.enable_auto_exposure) == 0
