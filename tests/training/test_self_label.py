import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.inference import contract
from edge.training import samples
from edge.training.labelled import BACKGROUND, PLANT, read_set

torch = pytest.importorskip("torch")
self_label = pytest.importorskip("edge.training.self_label")

NEAR_RETURN, FAR_RETURN = (0, 0, 255), (255, 0, 0)
COLUMNS = {"plant": 550, "background": 700, "near return": 950, "far return": 1050, "no return": 1200, "blind": 20}


@pytest.fixture
def frame(tmp_path):
    """Labelled from column 500 to 800."""
    truth, sensor = np.full((720, 1280), 128, np.uint8), np.zeros((720, 1280, 3), np.uint8)
    truth[:, 500:600], truth[:, 600:800] = PLANT, BACKGROUND
    sensor[:, 500:600] = sensor[:, 900:1000] = NEAR_RETURN
    sensor[:, 600:800] = sensor[:, 1000:1100] = FAR_RETURN
    for folder, picture in (("color", np.zeros_like(sensor)), ("truth", truth), ("depth_coloured", sensor)):
        (tmp_path / folder).mkdir()
        cv2.imwrite(str(tmp_path / folder / "frame.png"), picture)
    head = {"plant": "1", "tip_xy": (550, 100), "stem_xy": [(550, 100), (550, 700)]}
    (tmp_path / "labels.json").write_text(json.dumps({"frame": head}))
    return read_set(tmp_path)[0]


def near_places(frame, guess):
    """When the model gives every pixel the depth `guess`."""

    def generator(colour):
        channels = contract.DEPTH_CHANNELS + contract.ORGAN_CHANNELS
        return torch.full_like(colour[:, :1, ::4, ::4], guess).expand(-1, channels, -1, -1)

    depth = self_label.filled(frame, generator, torch.device("cpu")).planes[samples.DEPTH, 100]
    return {name for name, x in COLUMNS.items() if depth[x // samples.PLANE_STRIDE] < samples.FULL // 2}


@pytest.mark.parametrize(
    ("guess", "near"),
    [
        (-0.6, {"plant", "near return", "far return", "no return", "blind"}),
        (-0.2, {"plant", "near return", "far return", "blind"}),
        (0.4, {"plant", "near return"}),
        (0.8, {"plant"}),
    ],
)
def test_beside_a_labelled_head_the_model_and_the_sensor_both_vote(frame, guess, near):
    assert near_places(frame, guess) == near


def test_in_a_users_recording_the_model_alone_fills_the_sensors_holes(frame):
    assert "no return" in near_places(replace(frame, target=None), -0.1)
