"""What a move of the picture is worth in the odometry's metres, and in the depth sensor's."""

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
FROZEN_PAN = 0.01  # the pictures moved this far while the reading stayed the very same
SAME_SCALE = 0.1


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
        # Only at a change, since odometry may come slower than frames.
        if reading != last and abs(self._pan) >= SAMPLE_PAN:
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

    def missed_reversal(self, move: Move, step_m: float, blind_m: float) -> bool:
        """Some counters only ever count up, so that a reversal shows in the pictures alone.

        The move also spans `blind_m`, the way across frames that could not be registered.
        """
        short = abs(step_m) + abs(blind_m) < SURE_STEP_M
        return self.settled and move.near and short and step_m * (self.sense or 1) * move.pan < 0

    @property
    def depth_ratio(self) -> float | None:
        """The odometry's metres for each of the depth sensor's; 1 when both are right."""
        return abs(median(self._per_depth)) if len(self._per_depth) >= MIN_SAMPLES else None

    @property
    def depth_agrees(self) -> bool | None:
        """Whether the depth sensor's metre and the odometry's are the same; None without both."""
        ratio = self.depth_ratio
        return None if ratio is None else bool(abs(ratio - 1) < SAME_SCALE)

    def distance_m(self, near: bool = True) -> float | None:
        """Metres for a unit of pan: the distance of the near plants, or else of whatever else was in view."""
        samples = self._per_pan[near] or (self._depth_per_pan if near else ())
        return abs(median(samples)) if samples else None
