"""The robot's position at the instant of a frame, from the samples that arrive over MQTT."""

import bisect
import threading
import time
from collections import deque

from edge.publish.orders import Odometry
from edge.sources.foreign_clock import ForeignClock

SAMPLES = 512  # seconds' worth at any usual rate
SPEED_BASE_S = 0.1  # over less, the jitter of arrival would swamp the speed
FASTEST_M_S = 3.0  # between two samples, more than this is a reset of the counter, not motion
JITTER_S = 0.1


class Odometer:
    def __init__(self, stale_s: float) -> None:
        self._stale_s = stale_s
        self._clock = ForeignClock()
        self._samples: deque[tuple[float, float]] = deque(maxlen=SAMPLES)  # steady time, position
        self._lock = threading.Lock()

    def add(self, sample: Odometry) -> None:
        steady_s = time.monotonic() if sample.time is None else self._clock.steady(sample.time)
        with self._lock:
            if not self._samples or steady_s > self._samples[-1][0]:  # else it was overtaken, or is a repeat
                self._samples.append((steady_s, sample.position_m))

    def position_m(self, steady_s: float) -> float | None:
        """Between two samples, or a little past the last; None if the odometry is stale there."""
        with self._lock:
            samples = list(self._samples)
        later = bisect.bisect_right(samples, steady_s, key=lambda sample: sample[0])
        if later == 0 or steady_s - samples[later - 1][0] > self._stale_s:
            return None
        last_s, last_m = samples[later - 1]
        if later < len(samples):
            other_s, other_m = samples[later]
        else:
            earlier = bisect.bisect_right(samples, last_s - SPEED_BASE_S, key=lambda sample: sample[0])
            other_s, other_m = samples[earlier - 1] if earlier else (last_s, last_m)
        span_s = abs(other_s - last_s)
        if not 0 < span_s <= 2 * self._stale_s or abs(other_m - last_m) > FASTEST_M_S * (span_s + JITTER_S):
            return last_m if steady_s - last_s <= JITTER_S else None  # no speed is known
        return last_m + (steady_s - last_s) * (other_m - last_m) / (other_s - last_s)
