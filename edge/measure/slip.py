"""Finds a wheel that slips a little at every turn, by comparing it with the depth sensor stretch by stretch."""

import math
from collections import deque
from statistics import median

STRETCH_M = 0.1  # over this way, the two agree to about 2 %
MIN_SLIP = 0.03  # a depth camera's own metre changes by up to 2 % with the plants' distance
MIN_SLIP_M = 0.025
RUN = 4  # so many stretches in a row must count long; a mistimed reading makes one long and the next short
RUN_SPREAD = 0.08  # and they must be about alike
MIN_GRIPPED, LEARNT_FROM = 5, 15  # stretches; a ratio that went on learning would follow a slip that creeps in
SUDDEN_M, SUDDEN_SHARE = 0.02, 0.35  # a step that is off by more is a jump, a stall, or the pictures' mistake


class Slip:
    """A slip is a rise in the wheel's count for each sensed metre, so neither needs to be calibrated exactly."""

    def __init__(self) -> None:
        self.slipping = False
        self._gripped: list[float] = []  # each stretch's ratio
        self._recent: deque[float] = deque(maxlen=RUN)  # by what share each of the last stretches counted long
        self._sensed_m = self._wheel_m = 0.0  # of the unfinished stretch
        self._run_m = self._overcounted_m = 0.0  # to the right, over the latest unbroken run of long stretches

    @property
    def usual_ratio(self) -> float | None:
        """The wheel's metres for each of the depth sensor's, while it grips."""
        return median(self._gripped) if len(self._gripped) >= MIN_GRIPPED else None

    def interrupt(self) -> None:
        """For a step that the two did not both measure."""
        self.slipping = False
        self._recent.clear()
        self._sensed_m = self._wheel_m = self._run_m = self._overcounted_m = 0.0

    def follow(self, sensed_m: float, wheel_m: float) -> float | None:
        """Both steps run to the right. While the wheel slips, gives the step to take in place of the wheel's.

        The first such step also takes back what the wheel has overcounted so far.
        """
        usual, was_slipping = self.usual_ratio, self.slipping
        if usual and abs(wheel_m - usual * sensed_m) > SUDDEN_M + SUDDEN_SHARE * abs(wheel_m):
            self.interrupt()
            return None
        self._sensed_m, self._wheel_m = self._sensed_m + sensed_m, self._wheel_m + wheel_m
        if abs(self._sensed_m) >= STRETCH_M:
            self._judge_stretch(usual or math.inf)
        if not (usual and self.slipping):
            return None
        return usual * sensed_m if was_slipping else wheel_m - self._overcounted_m

    def _judge_stretch(self, usual: float) -> None:
        ratio, sensed_m = self._wheel_m / self._sensed_m, self._sensed_m
        self._sensed_m = self._wheel_m = 0.0
        self._recent.append(ratio / usual - 1)
        if ratio > usual and not self.slipping:
            self._run_m, self._overcounted_m = self._run_m + sensed_m, self._overcounted_m + (ratio - usual) * sensed_m
        else:
            self._run_m = self._overcounted_m = 0.0
        if self.slipping:
            self.slipping = median(self._recent) > MIN_SLIP / 2
        elif len(self._recent) == RUN and abs(self._overcounted_m) > max(MIN_SLIP_M, MIN_SLIP * abs(self._run_m)):
            least, most = min(self._recent), max(self._recent)
            self.slipping = least > 0 and most - least < max(RUN_SPREAD, least)
        if not self.slipping and len(self._gripped) < LEARNT_FROM:
            self._gripped.append(ratio)
