"""Checks the robot's odometry against what the camera saw, and bridges it when it stalls or jumps."""

import math

from edge.measure.gauge import FROZEN_PAN, Gauge

CHECK_EVERY_M = 0.1  # compared over a stretch, so that an odometer that jitters in place is caught too
SLACK_M = 0.035
BRIDGE_ERROR = 0.15  # of a distance that the pictures bridged
MAX_FORGIVEN_M = 0.25  # a larger disagreement is a slip, however unsure the pictures are


class Odometer:
    """Gives x, the travel to the picture's right: the odometry's while the pictures agree, else the pictures'."""

    def __init__(self, gauge: Gauge) -> None:
        self.origin: tuple[float, float] | None = None  # the first reading, and x there
        self.epoch = 0  # counts the times that readings were anchored anew, after a jump or a slip
        self.bridged_m = 0.0
        self.trusted = False  # the last x was the odometry's
        self._gauge = gauge
        self._anchor = self._checked = (0.0, 0.0)  # a reading and its x: the one in force, and the last compared
        self._seen_x = self._slack_m = self._doubted_m = self._frozen_pan = 0.0
        self._unsure_m = 0.0  # the pictures' summed error since a reading was last believed
        self._reading: float | None = None

    def begin_again(self) -> None:
        """For a jump before the pictures can bridge one: the readings so far are taken for leftovers."""
        self.origin, self.trusted, self.epoch = None, False, self.epoch + 1

    def accept(self, reading: float) -> float:
        """x by the reading alone, when the pictures have nothing to say."""
        if self.origin is None:
            self.origin = self._anchor = reading, self._seen_x
        elif not self.trusted and self._reading is not None and self._gauge.ready:
            slipped = self._reading, self._seen_x
            if self._off_m(slipped, reading) < self._off_m(self._anchor, reading):  # else it has caught up
                self._slip_to(slipped)
        self._reading = reading
        return self._trust(reading)

    def advance(self, reading: float | None, pan: float, seen_m: float, error_m: float) -> float:
        """x after a step that the pictures put at `seen_m`, give or take `error_m`."""
        self._seen_x += seen_m
        self._slack_m += error_m
        self._unsure_m += error_m
        self._frozen_pan = self._frozen_pan + pan if reading == self._reading else 0.0
        if reading is not None and self.origin is None:
            return self.accept(reading)
        self._reading = reading
        if not self.trusted:
            self._doubted_m += abs(seen_m)
        if reading is None or abs(self._frozen_pan) > FROZEN_PAN:
            return self._doubt(reading, seen_m)
        if not self._gauge.ready:
            return self._trust(reading)
        if not self.trusted and self._off_m(self._anchor, reading) <= SLACK_M + BRIDGE_ERROR * self._doubted_m:
            return self._trust(reading)  # it was only late, and has caught up
        if not self._off_m(self._checked, reading) <= SLACK_M + self._slack_m:
            return self._doubt(reading, seen_m)
        if abs(self._seen_x - self._checked[1]) >= CHECK_EVERY_M:
            if not self.trusted:
                self._slip_to(self._checked)
            return self._trust(reading)
        return self._x_at(self._anchor, reading) if self.trusted else self._seen_x

    def overrule(self, reading: float, x_m: float, first: bool) -> float:
        """While the wheel slips, x is given, and later readings count from there."""
        self.trusted, self.epoch = False, self.epoch + first
        self._reading, self._seen_x = reading, x_m
        self._anchor = self._checked = reading, x_m
        return x_m

    def _slip_to(self, anchor: tuple[float, float]) -> None:
        """A new anchor shifts the rest of the row, so it takes more than the pictures' own error could explain."""
        shift_m = abs(self._x_at(self._anchor, anchor[0]) - anchor[1])
        if not shift_m <= min(SLACK_M + self._unsure_m, MAX_FORGIVEN_M):
            self._anchor, self.epoch = anchor, self.epoch + 1

    def _x_at(self, anchor: tuple[float, float], reading: float) -> float:
        return anchor[1] + (self._gauge.sense or 1) * (reading - anchor[0])

    def _off_m(self, anchor: tuple[float, float], reading: float) -> float:
        return abs(self._x_at(anchor, reading) - self._seen_x)

    def _trust(self, reading: float) -> float:
        self.trusted, self._seen_x = True, self._x_at(self._anchor, reading)
        self._checked = reading, self._seen_x
        self._slack_m = self._doubted_m = self._unsure_m = 0.0
        return self._seen_x

    def _doubt(self, reading: float | None, seen_m: float) -> float:
        self.bridged_m += abs(seen_m) if self.origin else 0
        self.trusted, self._slack_m = False, 0.0
        self._checked = math.nan if reading is None else reading, self._seen_x
        return self._seen_x
