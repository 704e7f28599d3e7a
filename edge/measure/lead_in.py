"""The way that the robot drove before its first odometry reading, without depth to measure it."""

import math

from edge.measure.gauge import Gauge
from edge.measure.scale import USUAL_PARALLAX
from edge.mosaic.motion import Move

MAX_PAN = 0.45  # about 0.3 m; over a longer way, the plants' distance may not be that of the ones which follow
MAX_MOVING_S = 0.65  # the same way at 0.5 m/s
MOVING_PAN_S = 0.03  # a slower pan, in a second, is a robot that stands
SPEED_OVER_S = 0.4  # several readings, so that one mistimed one does not set the speed


class LeadIn:
    """Keeps the pictures' moves until the odometry has shown what they are worth in metres."""

    def __init__(self, gauge: Gauge) -> None:
        self.way_m = 0.0  # to the picture's right; 0 until it is known
        self.short_m = 0.0  # what x lacks, since it could only guess
        self._gauge = gauge
        self._near_pan = self._far_pan = self._guessed_m = self._moving_s = 0.0
        self._stood = self._final = False
        self._wheels_m = self._wheels_s = 0.0  # the odometry's first steps

    def add(self, move: Move, guessed_m: float, step_s: float) -> None:
        """For each move up to the first reading."""
        self._near_pan += move.pan * move.near
        self._far_pan += move.pan * (not move.near)
        self._guessed_m += guessed_m
        if abs(move.pan) > MOVING_PAN_S * step_s:
            self._moving_s += max(step_s, 0)
        elif step_s > 0:
            self._stood = True

    @property
    def too_long(self) -> bool:
        too_far = abs(self._near_pan + USUAL_PARALLAX * self._far_pan) > MAX_PAN
        return too_far or (bool(self._far_pan) and self._moving_s > MAX_MOVING_S)

    def rescale(self, step_m: float | None, step_s: float) -> None:
        """For each later frame. The result is held once the gauge has settled, so all plants count from one start."""
        if step_m is not None and step_s > 0 and self._wheels_s < SPEED_OVER_S:
            self._wheels_m, self._wheels_s = self._wheels_m + step_m, self._wheels_s + step_s
        near_m, far_m = self._gauge.distance_m(), self._gauge.distance_m(near=False)
        if self._final or not (near_m or far_m):
            return
        near_m = near_m or (far_m or 0) / USUAL_PARALLAX
        self.way_m = self._near_pan * near_m + self._far_pan * (far_m or near_m * USUAL_PARALLAX)
        if self._far_pan and self._moving_s and self._wheels_m and not self._stood:
            # Registration skips between the rows behind, so their pan is a worse measure than the first speed.
            self.way_m = math.copysign(self._wheels_m / self._wheels_s * self._moving_s, self.way_m)
        self.short_m, self._final = self.way_m - self._guessed_m, self._gauge.settled
