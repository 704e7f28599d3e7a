import sys
import threading
import time
from types import SimpleNamespace

import pytest

from edge.bench.power import watts_during
from edge.publish.messages import Board
from edge.service import board
from edge.service.board import BoardWatch


class Jtop:
    """jetson-stats 7.2's client, with the shapes that its documentation gives."""

    def __init__(self):
        self.cpu = {"total": {"user": 20.0, "nice": 0.0, "system": 5.0, "idle": 75.0}, "cpu": []}
        self.gpu = {"gpu": {"type": "integrated", "status": {"load": 40.5}}}
        self.temperature = {"tj": {"online": True, "temp": 61.5}, "cv0": {"online": False, "temp": -256}}
        self.power = {"rail": {}, "tot": {"power": 7400, "avg": 7000}}

    def ok(self):
        return True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        return False


@pytest.mark.parametrize(("held_down", "throttled"), [("0", False), ("3", True)])
def test_readings_are_in_our_units_and_a_fan_is_not_throttling(monkeypatch, tmp_path, held_down, throttled):
    for number, (kind, state) in enumerate([("pwm-fan", "2"), ("cpufreq-cpu0", held_down)]):
        (device := tmp_path / f"cooling_device{number}").mkdir()
        (device / "type").write_text(f"{kind}\n")
        (device / "cur_state").write_text(f"{state}\n")
    monkeypatch.setattr(board, "THERMAL", tmp_path)
    monkeypatch.setitem(sys.modules, "jtop", SimpleNamespace(jtop=Jtop))
    expected = Board(cpu_percent=25, gpu_percent=40.5, temperature_c=61.5, power_w=7.4, throttled=throttled)
    assert next(BoardWatch().readings()) == expected


def test_a_service_that_hangs_is_given_up(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(board, "PATIENCE_S", -0.9)
    monkeypatch.setitem(sys.modules, "jtop", SimpleNamespace(jtop=released.wait))
    watch = BoardWatch()
    assert (watch.sample(1), "does not answer" in watch.note) == ([], True)
    released.set()


def test_power_is_read_while_the_work_runs_however_short_that_is(monkeypatch):
    jetson, worked = Jtop(), threading.Event()
    idle = iter([True])

    def ok():
        if not next(idle, False):
            worked.clear()
            assert worked.wait(10)
            jetson.power = {"tot": {"power": 12000}}
        return True

    jetson.ok = ok
    monkeypatch.setitem(sys.modules, "jtop", SimpleNamespace(jtop=lambda: jetson))
    assert watts_during(lambda: (worked.set(), time.sleep(0.001))) == 12


def test_data_of_another_shape_gives_a_note_not_a_crash(monkeypatch):
    odd = Jtop()
    odd.cpu = {}
    monkeypatch.setitem(sys.modules, "jtop", SimpleNamespace(jtop=lambda: odd))
    watch = BoardWatch()
    assert list(watch.readings()) == []
    assert "jetson-stats failed" in watch.note
