import base64
import threading

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

from edge.config.service import MqttSettings
from edge.errors import TrusscanError
from edge.measure.records import PassInfo, summarise
from edge.publish.pass_publisher import PassPublisher
from edge.scan.results import Finish, Step, Strip
from edge.segmenter import Segmentation
from edge.sources.frame import Frame
from tests.broker import Listener, Mosquitto, Wire, free_port, until
from tests.results import plant

INFO = PassInfo(row="12")
PICTURE = np.full((720, 1280, 3), 90, np.uint8)
MASK = (np.random.default_rng(0).random((720, 1280)) > 0.98).astype(np.uint8) * 255  # some 40 kB as run lengths
STEP = Step(Segmentation(MASK, MASK[::2, ::2], []), 1.5, (), None, ())
PLANT = plant(INFO, 1)
FINISH = Finish(summarise(INFO, [PLANT.record], "completed"), (PLANT,), (Strip(-256, PICTURE[:, :256], 0.0, 0.2),))


def test_every_mask_arrives_even_when_the_link_stalls(tmp_path):
    with Mosquitto(tmp_path) as broker, Wire(broker.port) as wire, Listener(broker.port) as heard:
        with PassPublisher(MqttSettings(broker=wire.url, robot="r1"), INFO) as publisher:
            wire.frozen = True
            threading.Timer(0.7, wire.mend).start()
            for number in range(60):
                publisher.step(Frame(str(number), PICTURE), STEP)
            publisher.finish(FINISH)
        assert until(lambda: heard["passes"])[0]["heads"] == 1
    assert [message["frame"] for message in heard["masks"]] == [str(number) for number in range(60)]
    assert np.array_equal(coco.decode(heard["masks"][-1]["mask"]) * 255, MASK)
    assert base64.b64decode(heard["heads"][0]["thumbnail"]) == PLANT.picture_jpeg
    preview, strip = heard["preview"][0], heard["mosaic"][0]
    assert list(picture(preview).shape[:2]) == preview["mask"]["size"] == [360, 640]
    assert (strip["x_px"], strip["width_px"], picture(strip).shape) == (-256, 256, (360, 128, 3))


def picture(message):
    return cv2.imdecode(np.frombuffer(base64.b64decode(message["jpeg"]), np.uint8), cv2.IMREAD_COLOR)


def test_previews_and_strips_can_be_switched_off(tmp_path):
    with Mosquitto(tmp_path) as broker, Listener(broker.port) as heard:
        with PassPublisher(MqttSettings(broker=broker.url, previews=False, mosaic=False), INFO) as publisher:
            publisher.step(Frame("0", PICTURE), STEP)
            publisher.finish(FINISH)
        until(lambda: heard["passes"])
    assert set(heard.heard) == {"masks", "heads", "passes"}


def test_an_unreachable_broker_is_an_error_at_once():
    publisher = PassPublisher(MqttSettings(broker=f"mqtt://127.0.0.1:{free_port()}"), INFO)
    with pytest.raises(TrusscanError, match="Cannot reach the broker"), publisher:
        pass


def test_a_broker_that_dies_lets_the_scan_end_and_is_then_an_error(tmp_path):
    with Mosquitto(tmp_path) as broker, PassPublisher(MqttSettings(broker=broker.url), INFO) as publisher:
        broker.kill()
        for number in range(30):
            publisher.step(Frame(str(number), PICTURE), STEP)
        with pytest.raises(TrusscanError, match="only partly published"):
            publisher.finish(FINISH)
