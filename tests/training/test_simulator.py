import json
import subprocess
import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from edge.inference import contract
from edge.training import samples
from edge.training.simulator import plant
from edge.training.simulator.mesh import Organ


def test_plants_flower_50_to_250_mm_below_the_tip_and_taper_towards_it():
    grown = [plant.grow(np.random.default_rng(seed)) for seed in range(12)]
    heights_mm = [p.flowering_height_mm for p in grown if len(p.flowers)]
    assert len(heights_mm) >= 9 and all(48 <= height <= 252 for height in heights_mm)
    assert all(2000 * p.radii_m[0] < p.stem_diameter_mm for p in grown)
    assert all(np.allclose(np.linalg.norm(np.diff(p.spine, axis=0), axis=1), plant.SPINE_STEP_M) for p in grown)


def test_the_truth_of_a_drive_is_where_its_pictures_show_the_plants(drive):
    truth, lens = (json.loads((drive / name).read_text()) for name in ("truth.json", "camera.json"))
    for grown in truth["plants"]:
        n = int(np.abs(np.array(truth["camera_position_m"]) - grown["position_m"]).argmin())
        ids, true_mm, sensed_mm = (
            cv2.imread(drive / folder / f"{n:06}.png", cv2.IMREAD_UNCHANGED)
            for folder in ("truth", "truth_depth", "depth")
        )
        x = round(
            lens["ppx"] + lens["fx"] * (grown["position_m"] - truth["camera_position_m"][n]) / grown["distance_m"]
        )
        y = round(lens["ppy"] - lens["fy"] * grown["tip_above_axis_m"] / grown["distance_m"])
        assert ids[y + 2, x] == grown["id"]
        assert true_mm[y + 2, x] == pytest.approx(1000 * grown["distance_m"], abs=100)
        both = (ids > 0) & (sensed_mm > 0)
        assert np.median(np.abs(sensed_mm[both].astype(int) - true_mm[both])) < 6


def test_a_width_label_is_the_width_that_is_drawn(drive):
    from edge.training.simulator import hardware, scene
    from edge.training.simulator.camera import Camera
    from edge.training.simulator.labels import label
    from edge.training.simulator.render import Renderer, daylight

    rng = np.random.default_rng(5)
    near = [scene.place(rng, plant.grow(rng), (x, 0.6, 0.2), n) for n, x in enumerate((-0.3, 0.0, 0.3), 1)]
    stage, renderer = scene.Scene(near, hardware.bare_frame(rng, []), 0.6), Renderer(samples.FRAME_WH, rng)
    renderer.stage(stage, daylight(rng))
    camera = Camera(samples.FRAME_WH, 915, np.zeros(3))
    view = renderer.view(camera)
    planes = label(stage, camera, view)
    drawn = 2 * cv2.distanceTransform((view.organs == Organ.STEM).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    crest = (planes[contract.STEM] > 245) & (planes[contract.WIDTH] != samples.UNKNOWN)
    labelled = contract.MID_WIDTH_PX * np.exp(contract.WIDTH_LOG_SPAN * (planes[contract.WIDTH][crest] / 127 - 1))
    assert crest.sum() > 200
    assert np.median(cv2.dilate(drawn, np.ones((1, 3)))[::2, ::2][crest] - labelled) == pytest.approx(0, abs=0.7)


def test_simulate_overwrites_nothing(trusscan, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    result = trusscan("simulate", tmp_path)
    assert result.status == 2 and "already holds files" in result.err


@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton, which torch's CUDA builds bring")
@pytest.mark.usefixtures("drive")  # skips without OpenGL
def test_triton_loads_after_opengl_has_started():
    code = """
import numpy
from edge.training.simulator.render import Renderer
Renderer((64, 64), numpy.random.default_rng(0))
import triton
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
