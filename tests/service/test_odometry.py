import time

import pytest

from edge.publish.orders import Odometry
from edge.service.odometry import Odometer

WALL_S = 1.8e9


@pytest.fixture
def drive(monkeypatch):
    """Sends a robot's samples at 0.5 m/s, 20 a second, on clocks that the test turns."""

    class Drive:
        odometer, now_s, wall_s = Odometer(stale_s=0.5), 100.0, WALL_S

        def go(self, seconds, their_clock_s=WALL_S, delay_s=0.0, origin_m=0.0):
            for _ in range(round(seconds * 20)):
                self.now_s += 0.05
                taken_s = self.now_s - delay_s
                stamp = None if their_clock_s is None else their_clock_s + taken_s
                self.odometer.add(Odometry(time=stamp, position_m=origin_m + 0.5 * taken_s))

        def error_m(self, ago_s, origin_m=0.0):
            return self.odometer.position_m(self.now_s - ago_s) - origin_m - 0.5 * (self.now_s - ago_s)

    state = Drive()
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: state.now_s)
        patch.setattr(time, "time", lambda: state.wall_s + state.now_s)
        yield state


@pytest.mark.parametrize("ago_s", [0.42, 0.07, -0.2])
@pytest.mark.parametrize(
    "sender", [{}, {"delay_s": 0.2}, {"their_clock_s": None}, {"their_clock_s": 0}, {"their_clock_s": WALL_S + 30}]
)
def test_the_position_is_right_between_and_just_past_the_samples(drive, sender, ago_s):
    drive.go(2, **sender)
    assert drive.error_m(ago_s) == pytest.approx(0, abs=1e-4)


def test_stale_odometry_gives_no_position(drive):
    assert drive.odometer.position_m(drive.now_s) is None
    drive.go(2)
    assert drive.odometer.position_m(drive.now_s + 0.6) is None


@pytest.mark.parametrize("jump_s", [-WALL_S, -3600, 3600])
@pytest.mark.parametrize("whose", ["ours", "theirs"])
def test_a_clock_jump_does_not_move_the_robot(drive, whose, jump_s):
    drive.go(1)
    drive.wall_s += jump_s * (whose == "ours")
    drive.go(0.1, their_clock_s=WALL_S + jump_s * (whose == "theirs"))
    assert [drive.error_m(ago_s) for ago_s in (0.12, 0.02)] == pytest.approx([0, 0], abs=1e-4)


def test_samples_held_up_on_the_link_are_not_taken_for_fresh(drive):
    drive.go(2)
    drive.now_s += 3
    drive.go(0.2, delay_s=3)
    assert drive.odometer.position_m(drive.now_s) is None


def test_a_reset_of_the_counter_is_not_taken_for_speed(drive):
    drive.go(1)
    drive.go(0.05, origin_m=-50)
    assert drive.error_m(-0.02, origin_m=-50) == pytest.approx(0, abs=0.011)
