"""Whether the odometry's readings make sense by themselves, whatever the pictures show."""

from dataclasses import dataclass

USUAL_SPEED_M_S, TOP_SPEED_M_S = 1.0, 3.0  # a pass is driven at about 0.5
STEADY_SHARE = 0.6  # two speeds that differ by less are alike
LONG_STEP_S = 0.3  # in this time a robot can reach any speed


@dataclass(frozen=True)
class Turn:
    """What the wheels did since the last frame."""

    step_m: float | None = None  # in the odometry's own sense; None unless both frames have a reading
    steady: bool = False  # they roll on as before
    resumed: bool = False  # readings are back after a pause, at a place that the robot can have reached
    impossible: bool = False  # no robot is that fast


class Wheels:
    def __init__(self) -> None:
        self._last: tuple[float, float | None] | None = None  # a reading and its time
        self._paused = False
        self._pace = 0.0  # metres a second, or a frame where frames have no time

    def turn(self, reading: float | None, time_s: float | None) -> Turn:
        last, paused, self._paused = self._last, self._paused, reading is None
        if reading is not None:
            self._last = reading, time_s
        if reading is None or last is None:
            return Turn()
        step_m, step_s = reading - last[0], 0 if time_s is None or last[1] is None else time_s - last[1]
        last_pace, self._pace = self._pace, abs(step_m) / (step_s if step_s > 0 else 1)
        usual, impossible = step_s > 0 and self._pace <= USUAL_SPEED_M_S, step_s > 0 and self._pace > TOP_SPEED_M_S
        if paused:
            return Turn(resumed=usual, impossible=impossible)
        steady = abs(self._pace - last_pace) < STEADY_SHARE * last_pace or (usual and step_s > LONG_STEP_S)
        return Turn(step_m, steady, impossible=impossible and not steady)
