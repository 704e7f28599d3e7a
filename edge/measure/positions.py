"""From the camera's travel to the positions in the records: where they count from, and which way."""

import math

from edge.measure.gauge import Gauge
from edge.measure.lead_in import LeadIn
from edge.measure.odometer import Odometer
from edge.measure.records import PassInfo

FORWARD_AFTER_PAN = 0.5  # the first third of a metre settles which way is forward
LEAD_IN_NOTE_M = 0.03


class Positions:
    """A recording keeps its odometry's scale; a live pass counts from its start, in its direction."""

    def __init__(self, info: PassInfo, gauge: Gauge, odometer: Odometer) -> None:
        self.lead_in = LeadIn(gauge)
        self.no_start = False  # nothing measured the way from a live pass's start to its first odometry
        self._info, self._gauge, self._odometer = info, gauge, odometer
        self._forward = 0.0

    def learn_forward(self, pan: float) -> None:
        if not self._forward and abs(pan) > FORWARD_AFTER_PAN:
            self._forward = math.copysign(1, pan)

    def of(self, x_m: float, camera_x_m: float) -> float | None:
        if self.no_start:
            return None
        forward = self._forward or math.copysign(1, camera_x_m)
        if self._info.start_position_m is None and self._odometer.origin:
            reading, origin_x = self._odometer.origin
            sense = self._gauge.sense or (1 if self._odometer.trusted else forward)
            return reading + sense * (x_m - origin_x)
        driven_m = forward * (x_m + self.lead_in.short_m)
        return (self._info.start_position_m or 0) + (driven_m if self._info.direction == "up" else -driven_m)

    def notes(self) -> list[str]:
        if self.no_start:
            return ["Positions are unknown: the robot was already driving when the odometry began."]
        if (way_m := abs(self.lead_in.way_m)) > LEAD_IN_NOTE_M:
            return [f"The odometry began late; the first {way_m:.2f} m are an estimate."]
        return []
