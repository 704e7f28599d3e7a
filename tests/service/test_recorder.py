import numpy as np
import pytest

from edge.config import load_config
from edge.errors import TrusscanError, UsageError
from edge.service.recorder import record
from edge.sources.realsense_camera import Camera
from edge.sources.recording import open_recording
from tests.broker import Listener, Mosquitto
from tests.camera import COLOUR_LENS, SoftCamera


@pytest.mark.parametrize("with_odometry", [True, False])
def test_a_recording_replays_as_the_camera_saw_it(tmp_path, with_odometry):
    out = tmp_path / "row"
    with Mosquitto(tmp_path) as broker, Listener(broker.port) as robot, SoftCamera(depth_unit=0.0005) as soft:
        soft.picture = lambda: (np.full((240, 320, 3), (60, 110, 160), np.uint8), np.full((240, 320), 1234, np.uint16))
        config = load_config(None, {"mqtt.broker": broker.url if with_odometry else None, "mqtt.robot": "r1"})

        def enough():
            robot.send("odometry", {"position_m": 3.25})
            return len(list(out.glob("color/*"))) >= 12

        done = record(config, Camera(soft.settings(), lambda: [soft]), out, None, enough)
    with open_recording(out) as recording:
        frames = list(recording)
    assert len(frames) == done.frames
    assert (np.diff([frame.time_s for frame in frames]) > 0).all()
    assert {frame.odometry_m for frame in frames} - {None} == ({3.25} if with_odometry else set())
    last = [frame for frame in frames if frame.depth is not None][-1]
    assert last.bgr[9, 9].tolist() == pytest.approx([60, 110, 160], abs=2)
    assert last.depth[120, 160] * last.depth_scale_m == pytest.approx(0.617)
    assert last.intrinsics == COLOUR_LENS


def test_an_earlier_recording_is_not_overwritten_and_no_camera_leaves_no_folder(tmp_path):
    config = load_config()
    with pytest.raises(TrusscanError, match="No RealSense camera"):
        record(config, Camera(config.camera, list), tmp_path / "new", 1, bool)
    assert not (tmp_path / "new").exists()
    (tmp_path / "camera.json").write_text("{}")
    with pytest.raises(UsageError, match="not an empty folder"):
        record(config, Camera(config.camera, list), tmp_path, 1, bool)
