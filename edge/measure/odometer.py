"""Checks the robot's odometry against what the camera saw, and bridges it when it stalls or jumps."""

import math
from collections import deque
from statistics import median

from edge.mosaic.motion import Move

SAMPLE_PAN = 0.04  # 3 cm: well above both sources' noise
SAMPLES = 31
PLAUSIBLE_M = (0.2, 8.0)  # for what the pictures were registered on
MIN_SAMPLES = 3  # enough for a median to outvote one jump
SETTLED_SAMPLES = 7
SURE_STEP_M = 0.15  # over a longer step, a plant may be matched with its neighbour and so seem to move backwards
CHECK_EVERY_M = 0.1  # compared over a stretch, so that an odometer that jitters in place is caught too
FROZEN_PAN = 0.01  # the pictures moved this far while the reading stayed the very same
SLACK_M = 0.035
BRIDGE_ERROR = 0.15  # of a distance that the pictures bridged
MAX_FORGIVEN_M = 0.25  # a larger disagreement is a slip, however unsure the pictures are


class Gauge:
    """Learns how the pictures' movement compares with the odometry's and the depth sensor's."""

    def __init__(self) -> None:
        self._per_pan: dict[bool, deque[float]] = {near: deque(maxlen=SAMPLES) for near in (True, False)}
        self._per_depth: deque[float] = deque(maxlen=SAMPLES)
        self._depth_per_pan: deque[float] = deque(maxlen=SAMPLES)
        self._reading: float | None = None
        self._restart(None)

    def _restart(self, reading: float | None) -> None:
        self._from, self._pan, self._depth_m, self._near = reading, 0.0, 0.0, True

    def learn(self, move: Move | None, reading: float | None) -> None:
        last, self._reading = self._reading, reading
        if move is None:
            return self._restart(None)
        if move.after_break:
            self._restart(last)
        if move.near and move.metres is not None and abs(move.pan) > FROZEN_PAN:
            self._depth_per_pan.append(move.metres / move.pan)
        if reading is None or self._from is None:
            return self._restart(reading)
        self._pan, self._near = self._pan + move.pan, self._near and move.near
        self._depth_m += math.nan if move.metres is None else move.metres
        if (
            reading != last and abs(self._pan) >= SAMPLE_PAN
        ):  # only at a change, since odometry may come slower than frames
            per_pan = (reading - self._from) / self._pan
            size = per_pan * (self.sense or 1) if self.settled else abs(per_pan)
            if PLAUSIBLE_M[0] < size < PLAUSIBLE_M[1]:  # else it stalled, jumped or missed a reversal
                self._per_pan[self._near].append(per_pan)
                if abs(self._depth_m) > 0:
                    self._per_depth.append((reading - self._from) / self._depth_m)
            self._restart(reading)

    @property
    def sense(self) -> float | None:
        """+1 when readings grow as the camera moves to the picture's right, else -1."""
        samples = [*self._per_pan[True], *self._per_pan[True], *self._per_pan[False]]  # near plants count double
        return math.copysign(1, median(samples)) if samples else None

    @property
    def ready(self) -> bool:
        return max(map(len, self._per_pan.values())) >= MIN_SAMPLES

    @property
    def near_ready(self) -> bool:
        return len(self._per_pan[True]) >= MIN_SAMPLES

    @property
    def settled(self) -> bool:
        """Which way the readings count is no longer in doubt."""
        return len(self._per_pan[True]) >= SETTLED_SAMPLES

    @property
    def scatter(self) -> float:
        """The relative doubt in the near plants' distance. One mistimed reading can double a sample, or halve it."""
        if not self.near_ready:
            return 1.0
        samples = [abs(sample) for sample in self._per_pan[True]]
        typical = median(samples)
        return 0.0 if self.settled else median(abs(sample / typical - 1) for sample in samples)

    def missed_reversal(self, move: Move, step_m: float) -> bool:
        """Some counters only ever count up, so that a reversal shows in the pictures alone."""
        return self.settled and move.near and abs(step_m) < SURE_STEP_M and step_m * (self.sense or 1) * move.pan < 0

    @property
    def depth_ratio(self) -> float | None:
        """The odometry's metres for each of the depth sensor's; 1 when both are right."""
        return abs(median(self._per_depth)) if len(self._per_depth) >= MIN_SAMPLES else None

    def distance_m(self, near: bool = True) -> float | None:
        """Metres for a unit of pan: the distance of the near plants, or else of whatever else was in view."""
        samples = self._per_pan[near] or (self._depth_per_pan if near else ())
        return abs(median(samples)) if samples else None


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
