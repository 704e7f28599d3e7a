"""Recordings as people bring them."""

import json
import os
import shutil
from dataclasses import astuple

import cv2
import numpy as np
import pytest
from PIL import Image
from pytest import approx

from edge.errors import TrusscanError, UsageError
from edge.sources import images
from edge.sources.recording import open_recording

NUMBERS = (1, 2, 10)
CAMERA = {"width": 64, "height": 48, "fx": 60.0, "fy": 61.0, "ppx": 30.0, "ppy": 20.0, "depth_scale": 0.001}
ODOMETRY = "frame,time_s,position_m\n000001,0.0,0.5\n000002,0.1,0.625\n000010,0.25,1.125\n"
COLOUR = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
DEPTH = np.random.default_rng(1).integers(400, 2000, (48, 64), np.uint16)


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "drive"
    for name, pixels in (("color", COLOUR), ("depth", DEPTH)):
        (path / name).mkdir(parents=True)
        for number in NUMBERS:
            cv2.imwrite(str(path / name / f"{number:06}.png"), np.roll(pixels, number))
    (path / "camera.json").write_text(json.dumps(CAMERA))
    (path / "odometry.csv").write_text(ODOMETRY)
    return path


def play(path, **options):
    with open_recording(path, **options) as recording:
        return list(recording), recording.problems


def assert_clean(path):
    frames, problems = play(path)
    assert problems == []
    assert [(frame.time_s, frame.odometry_m) for frame in frames] == [(0, 0.5), (0.1, 0.625), (0.25, 1.125)]
    for frame, number in zip(frames, NUMBERS, strict=True):
        assert np.array_equal(frame.bgr, np.roll(COLOUR, number))
        assert np.allclose(frame.depth * frame.depth_scale_m, np.roll(DEPTH, number) / 1000)
        assert astuple(frame.intrinsics) == approx((60, 61, 30, 20))


def test_a_clean_folder_plays_in_order_and_rgb_only_drops_depth(folder):
    assert_clean(folder)
    assert [frame.depth for frame in play(folder, rgb_only=True)[0]] == [None] * 3


def test_unpadded_upper_case_names_and_stray_files(folder):
    for path in list(folder.glob("*/*.png")):
        path.rename(path.with_name(f"{int(path.stem)}.PNG"))
    for stray in ("color/Thumbs.db", "color/._1.PNG", "color/notes.txt", "depth/.DS_Store", "README"):
        (folder / stray).write_text("stray")
    for path in list(folder.iterdir()):
        path.rename(path.with_name(path.name.upper()))
    assert_clean(folder)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFrame;Time_s;Position_M\r\n1;0;0,5\r\n2;0,1;0,625\r\n10;0,25;1,125\r\n",
        "Row 12, Monday\n\n;;\nFRAME;TIME_S;POSITION_M;\n1;0;0,5;\n;;\n2;0,1;0,625;\n10;0,25;1,125;\n\n",
        'sep=,\nposition (m), frame, time (s), remark\n"1,125",10,"0,25",\n"0,5",1,0,start\n"0,625",2,"0,1",\n',
        "frame\ttime_s\tposition_m\r000001.png\t0\t5E-1\r000002.PNG\t.1\t0.625\rcolor/000010.png\t0.25\t1.125",
        "frame,time_s,position_m\n,[s],[m]\n1,0 s,0.5 m\n2,0.1,0.625m\n10,0.25,1.125\nTotal,0.35,2.25\n",
    ],
    ids=["European Excel", "title and empty rows", "reordered and quoted", "tabs and file names", "units and a total"],
)
def test_odometry_as_a_spreadsheet_saves_it(folder, text):
    (folder / "odometry.csv").write_bytes(text.encode())
    assert_clean(folder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,time_s,position_mm\n1,0,500\n", "position_m"),
        ("frame,time_s,position_m\n1,0,1,0,5\n", "line 2: more cells"),
        ("frame,time_s,position_m\n1,0,half\n", "line 2: position_m is 'half'"),
        ("frame,time_s,position_m\n1,0,50 cm\n", "not a number"),
        ("frame,time_s,position_m\n1,0,inf\n", "not a number"),
        ("frame;time_s;position_m\n1;0;999.5\n2;1;1,000\n", "another decimal mark"),
        ("frame,time_s,position_m\n1,0,0.5\n01,0,0.7\n", "listed twice"),
        ("frame,time_s,position_m\nleft_1,0,0.5\n", "named like a picture"),
    ],
)
def test_ambiguous_odometry_is_refused_with_the_cause(folder, text, cause):
    (folder / "odometry.csv").write_text(text)
    with pytest.raises(UsageError, match=cause):
        play(folder)


@pytest.mark.parametrize("step", [1.7, 50])
def test_odometry_in_centimetres_or_millimetres_is_refused_but_a_jump_or_sparse_readings_are_not(tmp_path, step):
    def write(places):
        (tmp_path / "odometry.csv").write_text("frame,position_m\n" + "".join(f"{n},{m}\n" for n, m in places.items()))

    for number in range(13):
        cv2.imwrite(str(tmp_path / f"{number}.png"), COLOUR)
    write({n: n * step for n in range(13)})
    with pytest.raises(UsageError, match="convert it to metres"):
        play(tmp_path)
    for places in ({n: 0.05 * n + 100 * (n > 5) for n in range(13)}, {n: 0.3 * n for n in range(0, 13, 4)}):
        write(places)
        assert len(play(tmp_path)[0]) == 13


@pytest.mark.parametrize("ticks", [1, 10**3, 10**6, 10**9])
def test_a_unix_time_in_any_unit_is_read_as_seconds(folder, ticks):
    rows = "".join(f"{n},{(1_750_000_000 + n) * ticks},{n / 10}\n" for n in NUMBERS)
    (folder / "odometry.csv").write_text("frame,time_s,position_m\n" + rows)
    assert [frame.time_s - 1_750_000_000 for frame in play(folder)[0]] == approx(NUMBERS)


def test_times_that_a_spreadsheet_rounded_to_one_value_are_not_used(folder):
    (folder / "odometry.csv").write_text("frame,time_s,position_m\n1,1.75E+09,0\n2,1.75E+09,0.1\n10,1.75E+09,0.2\n")
    assert [frame.time_s for frame in play(folder)[0]] == [None] * 3


def test_times_in_milliseconds_are_refused_but_a_stop_for_each_picture_is_not(tmp_path):
    def write(step_s, step_m):
        rows = "".join(f"{n},{n * step_s},{n * step_m}\n" for n in range(5))
        (tmp_path / "odometry.csv").write_text("frame,time,position\n" + rows)

    for number in range(5):
        cv2.imwrite(str(tmp_path / f"{number}.png"), COLOUR)
    write(33, 0.017)
    with pytest.raises(UsageError, match="milliseconds"):
        play(tmp_path)
    write(30, 0.25)
    assert len(play(tmp_path)[0]) == 5


def test_an_empty_position_keeps_the_time(folder):
    (folder / "odometry.csv").write_text(ODOMETRY.replace("0.625", ""))
    frame = play(folder)[0][1]
    assert (frame.time_s, frame.odometry_m) == (0.1, None)


def test_another_depth_unit(folder):
    for path in folder.glob("depth/*"):
        cv2.imwrite(str(path), cv2.imread(str(path), cv2.IMREAD_UNCHANGED) * 10)
    (folder / "camera.json").write_text(json.dumps(CAMERA | {"depth_scale": 0.0001}))
    assert_clean(folder)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_rotation_turns_colour_depth_and_lens_alike(folder, orientation):
    exif, undo = Image.Exif(), {6: 8, 8: 6}.get(orientation, orientation)
    exif[0x0112] = orientation
    for number in NUMBERS:
        stored = images.turn_upright(np.roll(COLOUR, number), undo)
        Image.fromarray(stored[..., ::-1]).save(folder / f"color/{number:06}.png", exif=exif)
        cv2.imwrite(str(folder / f"depth/{number:06}.png"), images.turn_upright(np.roll(DEPTH, number), undo))
    centre = np.zeros((48, 64), np.uint8)
    centre[20, 30] = 1
    centre = images.turn_upright(centre, undo)
    (ppy, ppx), (fx, fy) = np.argwhere(centre)[0].tolist(), (61, 60) if orientation >= 5 else (60, 61)
    stored_camera = {"width": centre.shape[1], "height": len(centre), "fx": fx, "fy": fy, "ppx": ppx, "ppy": ppy}
    (folder / "camera.json").write_text(json.dumps(stored_camera))
    assert_clean(folder)
    assert np.array_equal(cv2.imread(str(folder / "color/000001.png")), np.roll(COLOUR, 1))


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        ((DEPTH // 8).astype(np.uint8), "8-bit"),
        ((DEPTH // 8) * 257, "8-bit"),
        (COLOUR, "coloured"),
        (DEPTH[::2, ::2], "not aligned"),
    ],
)
def test_what_is_not_depth_is_never_taken_for_millimetres(folder, pixels, cause):
    cv2.imwrite(str(folder / "depth/000002.png"), pixels)
    frames, (problem,) = play(folder)
    assert [frame.depth is None for frame in frames] == [False, True, False]
    assert "000002.png" in problem and cause in problem


@pytest.mark.parametrize("damage", ["cut", "empty", "deleted", "resized"])
@pytest.mark.parametrize("name", ["000001", "000002"])
def test_a_broken_or_missing_frame_is_named_and_skipped(folder, damage, name):
    path = folder / f"color/{name}.png"
    path.unlink()
    jpeg = cv2.imencode(".jpg", COLOUR[:20] if damage == "resized" else COLOUR)[1].tobytes()
    if damage != "deleted":
        path.with_suffix(".jpg").write_bytes({"cut": jpeg[: len(jpeg) // 2], "empty": b"", "resized": jpeg}[damage])
    frames, (problem,) = play(folder)
    assert len(frames) == 2
    assert name in problem


def test_the_lens_follows_resized_pictures_but_not_cropped_ones(folder):
    (folder / "camera.json").write_text(json.dumps({"Width": 128, "Height": 96, "FX": 120}))
    assert astuple(play(folder)[0][0].intrinsics) == approx((60, 60, 31.5, 23.5))
    (folder / "camera.json").write_text(json.dumps(CAMERA | {"width": 100}))
    with pytest.raises(UsageError, match="100x48"):
        play(folder)


@pytest.mark.parametrize(
    "text",
    [
        '{"imageWidth": 64, "image_height": 48, "fx": 60, "fy": 61, "cx": 30, "cy": 20, "Depth Units": "0.001"}',
        '\ufeff{"fx": 60, "fy": 61, "ppx": 30, "ppy": 20, "depth_scale": null, "coeffs": [0, 0, 0, 0, 0]}',
    ],
)
def test_camera_files_of_other_tools(folder, text):
    (folder / "camera.json").write_text(text, encoding="utf-8")
    assert_clean(folder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"depth_scale": 1000}', "depth_scale is 1000"),
        ("{fx", "JSON"),
        ('{"width": 64, "height": 48, "intrinsic_matrix": [60, 0, 0, 0, 61, 0, 30, 20, 1]}', "no fx"),
        ('{"focal_x": 60}', "no fx"),
        ('{"fx": 60, "depth_scale_mm": 0.1}', "in metres"),
        ('{"fx": 60, "ppx": 30, "cx": 31}', "ppx twice"),
        ('{"fx": 120, "ppx": 63.5, "ppy": 47.5}', "add the width and height"),
    ],
)
def test_a_wrong_camera_file_names_the_fault(folder, text, cause):
    (folder / "camera.json").write_text(text)
    with pytest.raises(UsageError, match=cause):
        play(folder)


def test_a_plain_folder_of_pictures_and_folders_without_any(folder):
    assert [(frame.name, frame.intrinsics) for frame in play(folder / "color")[0]] == [
        (f"{n:06}", None) for n in NUMBERS
    ]
    shutil.rmtree(folder / "color")
    with pytest.raises(UsageError, match="no pictures"):
        play(folder)
    with pytest.raises(TrusscanError, match="readable video"):
        play(folder / "camera.json")


def test_the_date_is_the_odometry_s_unix_time_or_else_the_file_s(folder):
    os.utime(folder / "color/000001.png", (1.7e9, 1.7e9))
    assert open_recording(folder).time.timestamp() == 1.7e9
    (folder / "odometry.csv").write_text("frame,time_s,position_m\n1,1750000000,0\n")
    assert open_recording(folder).time.timestamp() == 1.75e9


def test_a_video_s_times_come_from_its_timestamps(tmp_path):
    pictures = [Image.fromarray(np.roll(COLOUR, n)) for n in range(4)]
    pictures[0].save(tmp_path / "uneven.gif", save_all=True, append_images=pictures[1:], duration=[100, 500, 40, 100])
    assert [frame.time_s for frame in play(tmp_path / "uneven.gif")[0]] == approx([0, 0.1, 0.6, 0.64])


def test_a_cut_off_video_gives_its_frames_and_says_so(tmp_path):
    path = tmp_path / "pass.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (64, 48))
    for _ in range(30):
        video.write(COLOUR)
    video.release()
    assert (len(play(path)[0]), play(path)[1]) == (30, [])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, (problem,) = play(path)
    assert 5 < len(frames) < 20
    assert "cut off" in problem


def test_find_images_lists_each_once_and_an_oversized_picture_is_refused(folder, monkeypatch):
    found = images.find_images([folder / "color/000010.png", folder / "color"])
    assert [path.stem for path in found] == ["000010", "000001", "000002"]
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(TrusscanError, match="megapixels"):
        images.read_image(found[0])
