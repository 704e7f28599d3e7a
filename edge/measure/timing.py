"""Finds odometry readings that belong to another moment than their frame's."""

from collections import deque
from dataclasses import dataclass

from edge.mosaic.motion import Move

REMEMBERED_PAN = 5.0  # about 3 m: a link that was late once will be late again
MAX_REMEMBERED = 256
MAX_MISTIMED_M = 0.1  # a fifth of a second at 0.5 m/s; a larger misfit is a jump, which the odometer deals with
MIN_PAN = 0.01


@dataclass(frozen=True)
class Stride:
    """One step between frames, by the odometry, the pictures and the clock."""

    metres: float
    pan: float
    seconds: float
    near: bool


class Timing:
    """Two steps in a row share their metres as they share their pan, whatever the plants' distance is."""

    def __init__(self) -> None:
        self._last: Stride | None = None
        self._panned = 0.0
        self._misfits: deque[tuple[float, float]] = deque(maxlen=MAX_REMEMBERED)  # the pan so far, and metres

    def add(self, move: Move | None, step_m: float | None, step_s: float) -> None:
        """`step_m` is the odometry's over the same two frames as `move`, or None."""
        last, self._last = self._last, None
        self._panned += abs(move.pan) if move else 0
        while self._misfits and self._panned - self._misfits[0][0] > REMEMBERED_PAN:
            self._misfits.popleft()
        if move is None or not step_m:
            return
        self._last = this = Stride(abs(step_m), abs(move.pan), step_s, move.near)
        if last is None or last.near != this.near or last.pan + this.pan < MIN_PAN:
            return
        shares = [last.pan / (last.pan + this.pan)]
        if last.seconds > 0 and this.seconds > 0:  # at a steady speed, a misfit is a change of the plants' distance
            shares.append(last.seconds / (last.seconds + this.seconds))
        off_m = min(abs(last.metres - share * (last.metres + this.metres)) for share in shares)
        if off_m <= MAX_MISTIMED_M:
            self._misfits.append((self._panned, off_m))

    @property
    def mistimed_m(self) -> float:
        """How far the worst of the recent readings lay from where its neighbours put it."""
        return max((off_m for _, off_m in self._misfits), default=0.0)
