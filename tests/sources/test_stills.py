"""Single pictures in every form, and what lies beside them."""

import json
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.errors import TrusscanError
from edge.sources.images import read_depth, read_image
from edge.sources.stills import find_stills

BGR = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
DEPTH = np.random.default_rng(1).integers(400, 2000, (48, 64), np.uint16)


def save(path, pixels):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), pixels)
    return path


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("factor", [1, 4, 16, 256, 257])
def test_a_16_bit_file_gives_the_same_picture_however_many_bits_it_uses(tmp_path, factor, suffix):
    np.testing.assert_array_equal(read_image(save(tmp_path / f"x{suffix}", BGR.astype(np.uint16) * factor)), BGR)


def test_grey_and_alpha_become_colour_and_floats_are_refused(tmp_path):
    np.testing.assert_array_equal(read_image(save(tmp_path / "grey.png", BGR[..., 0])), BGR[..., [0, 0, 0]])
    np.testing.assert_array_equal(read_image(save(tmp_path / "alpha.png", BGR[..., [0, 1, 2, 0]])), BGR)
    for pixels in (BGR, BGR[..., 0]):
        with pytest.raises(TrusscanError, match="8 or 16 bits"):
            read_image(save(tmp_path / "float.tif", pixels.astype(np.float32)))


@pytest.mark.parametrize("name", ["x.png", "x.tif"])
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_picture_is_turned_once_whatever_its_name_says(tmp_path, kind, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(BGR[..., ::-1])).save(tmp_path / name, kind, exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / name), BGR)
    Image.fromarray(np.rot90(DEPTH)).save(tmp_path / name, kind, exif=exif)
    np.testing.assert_array_equal(read_depth(tmp_path / name, DEPTH.shape), DEPTH)


@pytest.mark.parametrize("size_wh", [(10_000, 10_000), (30_000, 30_000), (120_001, 2)])
def test_a_picture_past_the_limits_is_refused_by_its_header(tmp_path, size_wh):
    content = bytearray(cv2.imencode(".png", BGR)[1])
    content[16:24] = struct.pack(">II", *size_wh)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "x.png").write_bytes(content)
    with pytest.raises(TrusscanError, match="80 megapixels, or 120,000 px a side"):
        read_image(tmp_path / "x.png")


@pytest.mark.parametrize(
    ("colour", "depth", "camera"),
    [
        ("color/007.jpg", "depth/7.png", "camera.json"),
        ("a_color.jpg", "a_depth.png", "intrinsics.json"),
        ("RGB_1.PNG", "Depth_1.png", "Camera.JSON"),
        ("rgb/rgb_1.png", "depth/depth_1.png", "camera.json"),
        ("1.png", "depth/1.png", "camera.json"),
    ],
)
def test_depth_and_lens_are_found_beside_a_picture(tmp_path, colour, depth, camera):
    picture = save(tmp_path / colour, BGR)
    save(tmp_path / depth, DEPTH)
    (tmp_path / camera).write_text(json.dumps({"fx": 60, "depth_scale_m": 0.0005}))
    for path in (tmp_path, picture.parent, picture):
        (still,) = find_stills([path], with_depth=True)
        frame, problem = still.read()
        assert (still.colour, problem, frame.intrinsics.fx, frame.depth_scale_m) == (picture, "", 60, 0.0005)
        np.testing.assert_array_equal(frame.depth, DEPTH)
    (still,) = find_stills([tmp_path], with_depth=False)
    assert still.read()[0].depth is None


def test_depth_of_another_size_is_named_and_the_colour_is_kept(tmp_path):
    save(tmp_path / "a_color.png", BGR)
    save(tmp_path / "a_depth.png", DEPTH[::2])
    frame, problem = find_stills([tmp_path], with_depth=True)[0].read()
    assert frame.depth is None
    assert "a_depth.png is 64x24" in problem
