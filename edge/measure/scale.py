"""Turns the pictures' moves into metres, by the best scale that the pass has."""

from collections import deque
from statistics import median

from edge.measure.gauge import Gauge
from edge.mosaic.motion import Move

NOMINAL_DISTANCE_M = 0.7  # keeps the mosaic and the tracker going without a scale; never reported
DEPTH_ERROR, NEAR_ERROR, FAR_ERROR = 0.15, 0.5, 3.0  # of a step seen by depth, on near plants, on the rows behind
USUAL_PARALLAX = 2.3  # of the near row against the next, until the near row has been seen
STEM_PARALLAX = (0.8, 1.15)  # leaves move about as their stems do; beyond this, one of the two is in another row
STEM_SAMPLES = 200  # several plants' sightings


class Scale:
    """Depth comes first, then what the odometry has taught the gauge, then `configured_m`, the stems' distance."""

    def __init__(self, gauge: Gauge, configured_m: float | None) -> None:
        self._gauge, self._stems_m = gauge, configured_m
        self._stem_parallaxes: deque[float] = deque(maxlen=STEM_SAMPLES)

    def learn_stem(self, parallax: float) -> None:
        if STEM_PARALLAX[0] < parallax < STEM_PARALLAX[1]:
            self._stem_parallaxes.append(parallax)

    def _configured_m(self) -> float | None:
        return self._stems_m and self._stems_m * median(self._stem_parallaxes or [1])

    def distance_m(self) -> float | None:
        """Metres for a unit of pan."""
        return self._gauge.distance_m() or self._gauge.distance_m(near=False) or self._configured_m()

    def blind_distance_m(self, has_depth: bool) -> float:
        """The same for a step that no picture saw. Too short a sweep would join a head to its neighbour."""
        if not (has_depth or self._gauge.near_ready) and (far_m := self._gauge.distance_m(near=False)):
            guess_m = far_m / USUAL_PARALLAX
            return median([self._gauge.distance_m() or guess_m, guess_m, self._configured_m() or NOMINAL_DISTANCE_M])
        return self.distance_m() or NOMINAL_DISTANCE_M

    def sweep(self, step_m: float) -> float | None:
        """The near plants' pan for this step, even if only the rows behind have been seen so far."""
        if (distance_m := self.distance_m()) is None:
            return None
        only_far = self._gauge.distance_m() is None and self._gauge.distance_m(near=False)
        return step_m / distance_m * (USUAL_PARALLAX if only_far else 1)

    def metres(self, move: Move, on_odometry: bool) -> tuple[float, float, bool]:
        """The step by the pictures, its relative error, and whether a real scale stands behind it."""
        if move.metres is not None:
            ratio = self._gauge.depth_ratio or 1
            return move.metres * (1 if self._gauge.depth_agrees else ratio), DEPTH_ERROR, True
        error = min(NEAR_ERROR + self._gauge.scatter, FAR_ERROR) if move.near else FAR_ERROR
        if learned_m := self._gauge.distance_m(move.near) or self._gauge.distance_m():
            return move.pan * learned_m, error, True
        configured_m = self._configured_m()
        if configured_m and not on_odometry:
            return (move.pan + move.missed_pan) * configured_m, error, True
        return move.pan * NOMINAL_DISTANCE_M, FAR_ERROR, False
