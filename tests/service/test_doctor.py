import time

import pytest

from edge.config import load_config
from edge.service import clock, doctor
from edge.sources.realsense_camera import Camera
from tests.broker import Mosquitto, free_port
from tests.camera import SoftCamera


@pytest.fixture
def examine(tmp_path, monkeypatch):
    monkeypatch.setattr(doctor, "WATCH_CAMERA_S", 0.2)
    monkeypatch.setattr(doctor, "SLOW_SHARE", 0)
    monkeypatch.setattr(clock, "TIMESYNC", tmp_path / "absent")

    def run(settings, usb="3.2"):
        usual = {"backend": "cpu", "service.state_dir": tmp_path / "state", "service.min_free_mb": 0}
        with SoftCamera(usb=usb) as soft:
            trials = doctor.usual_trials(Camera(soft.settings(), lambda: [soft]))
            checks = doctor.examine(load_config(None, usual | settings), trials)
            return {check.name: f"{check.verdict} {check.text}" for check in checks}

    return run


def test_a_sound_robot_passes(examine, tmp_path):
    with Mosquitto(tmp_path) as broker:
        found = examine({"mqtt.broker": broker.url})
    assert [text[:3] for text in found.values()] == ["ok "] * 7, found
    assert not (tmp_path / "state").exists()


def test_each_finding_says_how_to_mend_it(examine, tmp_path, monkeypatch):
    (tmp_path / "acl").write_text("topic readwrite trusscan/another/#\n")
    monkeypatch.setattr(doctor, "ECHO_S", 0.3)
    monkeypatch.setattr(time, "time", lambda: 100_000.0)
    with Mosquitto(tmp_path, f"acl_file {tmp_path}/acl") as broker:
        wrong = {"mqtt.broker": broker.url, "service.min_free_mb": 1e12, "model": tmp_path / "no-model"}
        found = examine(wrong, usb="2.1")
    expected = {
        "camera": ("warn", "USB 3 cable"),
        "GPU and engines": ("fail", "no-model"),
        "broker": ("fail", "ACL"),
        "clock": ("fail", "time server"),
        "disk": ("fail", "free some space"),
    }
    for name, (verdict, words) in expected.items():
        assert found[name].startswith(verdict) and words in found[name], found[name]


def test_the_command_fails_without_a_camera_and_checks_the_rest(trusscan, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSSCAN_CAMERA_SERIAL", "999")
    outcome = trusscan("doctor", "--broker", f"mqtt://127.0.0.1:{free_port()}", "--state-dir", tmp_path)
    assert outcome.status == 1
    assert "fail  camera" in outcome.out and "fail  broker: Cannot reach" in outcome.out and "disk:" in outcome.out


def test_a_drivers_surprise_fails_its_own_check_alone():
    checks = doctor.examine(load_config(), {"odd": lambda _: {}["load"], "next": lambda _: ("ok", "")})
    assert [(check.verdict, check.text[:8]) for check in checks] == [("fail", "KeyError"), ("ok", "")]


@pytest.mark.parametrize("command", ["doctor", "serve"])
@pytest.mark.parametrize(("text", "key"), [("[mqtt]\nbrocker = 'x'", "mqtt.brocker"), ("camera.fps = 0", "camera.fps")])
def test_an_unknown_or_wrong_setting_is_named(trusscan, tmp_path, command, text, key):
    (tmp_path / "robot.toml").write_text(text)
    outcome = trusscan(command, "--config", tmp_path / "robot.toml")
    assert outcome.status == 2
    assert key in outcome.err
