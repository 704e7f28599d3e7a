import cv2
import numpy as np
import pytest

from edge.errors import TrusscanError
from edge.sources.realsense_playback import play
from edge.sources.recording import open_recording
from tests.camera import COLOUR_LENS, SoftCamera, rs

SHAPE = (240, 320)
RED = np.full((*SHAPE, 3), (20, 40, 200), np.uint8)
WALL = np.full(SHAPE, 600, np.uint16)


def test_every_frame_comes_once_in_order_with_its_own_depth_and_time(tmp_path):
    path = SoftCamera().save(tmp_path, [(RED + n, WALL + n) for n in range(20)])
    for _ in range(3):
        with open_recording(path) as recording:
            frames = list(recording)
        assert [frame.bgr[0, 0, 0] for frame in frames] == list(range(20, 40))
        assert [frame.depth[120, 160] for frame in frames] == list(range(600, 620))
        assert [frame.time_s for frame in frames] == pytest.approx(np.arange(20) / 30, abs=1e-4)


def test_a_frame_whose_depth_was_lost_gets_no_neighbours_depth(tmp_path):
    path = SoftCamera().save(tmp_path, [(RED, None if n == 2 else WALL + n) for n in range(5)])
    assert [frame.depth is None for frame in play(path)] == [False, False, True, False, False]


@pytest.mark.parametrize(
    ("form", "conversion"),
    [("bgr8", None), ("rgb8", cv2.COLOR_BGR2RGB), ("rgba8", cv2.COLOR_BGR2RGBA), ("yuyv", cv2.COLOR_BGR2YUV_YUYV)],
)
def test_the_streams_format_decides_which_is_red(tmp_path, form, conversion):
    stored = RED if conversion is None else cv2.cvtColor(RED, conversion)
    [frame] = play(SoftCamera(colour_format=form).save(tmp_path, [(stored, WALL)]))
    assert frame.bgr[100, 100].tolist() == pytest.approx([20, 40, 200], abs=2)


def test_the_recordings_depth_unit_and_colour_lens_are_used(tmp_path):
    [frame] = play(SoftCamera(depth_unit=0.0001).save(tmp_path, [(RED, WALL * 10)]))
    assert frame.depth[120, 160] * frame.depth_scale_m == pytest.approx(0.6)
    assert frame.intrinsics == COLOUR_LENS


def test_a_post_deprojects_to_its_true_place_after_alignment(tmp_path):
    depth = np.full(SHAPE, 2000, np.uint16)
    depth[:, 198:203] = 500  # 0.1 m right of the depth sensor, so 0.115 m right of the colour sensor
    [frame] = play(SoftCamera().save(tmp_path, [(RED, depth)]))
    column = np.flatnonzero(frame.depth[120] == 500).mean()
    assert (column - frame.intrinsics.ppx) / frame.intrinsics.fx * 0.5 == pytest.approx(0.115, abs=0.002)


@pytest.mark.parametrize("distortion", [(0, 0, 0, 0, 0), (-0.055, 0.066, 0.0005, 0.0005, -0.021)])
def test_our_alignment_agrees_with_the_sdks(tmp_path, distortion):
    rng = np.random.default_rng(1)
    depth = cv2.resize(rng.integers(400, 2500, (6, 8), np.uint16), (320, 240), interpolation=cv2.INTER_NEAREST)
    depth[100:130, 100:130] = 0
    optics = {"rotation": cv2.Rodrigues(np.array([0.004, -0.013, 0.01]))[0], "distortion": distortion}
    [ours] = play(SoftCamera(**optics).save(tmp_path, [(RED, depth)]))

    camera, syncer = SoftCamera(**optics), rs.syncer()
    camera.create_matcher(rs.matchers.default)
    camera.start_into(syncer=syncer)
    for n in range(10):
        camera.show(RED, depth, n / 30)
        while (both := syncer.try_wait_for_frames(50))[0] and both[1].size() < 2:
            pass
        if both[0]:
            break
    theirs = np.asanyarray(rs.align(rs.stream.color).process(both[1]).get_depth_frame().get_data())
    agree = np.abs(ours.depth.astype(int) - theirs) <= 0.01 * theirs  # the SDK keeps the depth sensor's z
    assert agree.mean() > 0.93
    inside = cv2.dilate(theirs, np.ones((7, 7))) == cv2.erode(theirs, np.ones((7, 7)))
    assert agree[inside].mean() > 0.995


def test_stopping_early_does_not_hang(tmp_path):
    frames = play(SoftCamera().save(tmp_path, [(RED, WALL)] * 30))
    assert next(frames).name == "000001"
    frames.close()


@pytest.mark.parametrize("name", ["empty.bag", "text.db3"])
def test_a_broken_file_is_named(tmp_path, name):
    (tmp_path / name).write_text("" if "empty" in name else "not a recording")
    with pytest.raises(TrusscanError, match=name):
        list(play(tmp_path / name))
