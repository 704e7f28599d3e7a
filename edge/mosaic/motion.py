"""The camera's move from frame to frame, as the pictures alone show it."""

from dataclasses import dataclass, replace

import numpy as np

from edge.measure.lens import Lens
from edge.mosaic.register import Match, Reference, middle
from edge.mosaic.sketch import Sketch
from edge.sources.frame import Frame

KEEP_REFERENCE = 0.05  # a smaller pan is measured against the same frame again, so small steps add up no drift
MIN_DEPTH_MATCHES = 5
STEP_SHARE, STEP_SLACK_M = 0.04, 0.001  # two points' steps agree within this
MAX_PARALLAX = 5.0
TRUSTED_DEPTH_M = (0.15, 3.0)


@dataclass(frozen=True)
class Move:
    """Since the last frame that was registered."""

    pan: float = 0.0  # travel to the right over the near plants' distance: their median change of slope
    rise_px: float = 0.0  # how far they moved down the picture
    metres: float | None = 0.0  # travel to the right, from the sensor's depth
    log_exposure: float = 0.0
    near: bool = True  # False when it rests on whatever was in view, for lack of near plants
    after_break: bool = False  # since the previous frame, which could not be registered
    missed_pan: float = 0.0  # what the moves just before, which had no near plants to go by, fell short

    def since(self, earlier: "Move") -> "Move":
        metres = None if self.metres is None or earlier.metres is None else self.metres - earlier.metres
        pan, rise_px = self.pan - earlier.pan, self.rise_px - earlier.rise_px
        return Move(pan, rise_px, metres, self.log_exposure - earlier.log_exposure, self.near)


class Motion:
    """Registers each frame on the last good one, so that a few spoilt frames in between cost nothing."""

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self._reference: tuple[Reference, Frame] | None = None
        self._reached = Move()  # from the reference to the last registered frame
        self._unregistered: tuple[Reference, Frame] | None = None
        self._far_pan = 0.0  # since near plants were last in view

    def follow(self, frame: Frame, sketch: Sketch, expected_pan: float) -> Move | None:
        """None when the frame shares nothing with those before it."""
        this = Reference(sketch), frame
        previous, self._unregistered = self._unregistered, None
        if self._reference is None and previous is None:
            move = Move(metres=None if frame.depth is None else 0.0)
        elif self._reference and (whole := self._from(self._reference, sketch, self._reached.pan + expected_pan)):
            move, self._reached = whole.since(self._reached), whole
            if not move.near:
                self._far_pan += move.pan
            elif self._far_pan and abs(whole.pan) >= KEEP_REFERENCE:
                move = replace(move, missed_pan=self._far_pan * (self._parallax(self._reference[0], sketch, whole) - 1))
                self._far_pan = 0.0
            if abs(whole.pan) < KEEP_REFERENCE and (whole.metres is not None or frame.depth is None):
                return move
        elif previous and (whole := self._from(previous, sketch, 0.0)):
            move = replace(whole, after_break=True)
        else:
            self._unregistered = this
            return None
        self._reference, self._reached = this, Move()
        return move

    def restart(self, frame: Frame, sketch: Sketch) -> None:
        """For a frame that is known to share nothing with those before it."""
        self._reference, self._unregistered = None, (Reference(sketch), frame)

    def _parallax(self, reference: Reference, sketch: Sketch, near: Move) -> float:
        """How many times farther the near plants moved than what lies behind them."""
        behind_px = reference.shift_behind(sketch)
        return float(np.clip(-near.pan * self._lens.focal_xy[0] / behind_px, 1, MAX_PARALLAX)) if behind_px else 1.0

    def _from(self, reference: tuple[Reference, Frame], sketch: Sketch, expected_pan: float) -> Move | None:
        match = reference[0].match(sketch, -expected_pan * self._lens.focal_xy[0])
        if match is None:
            return None
        (before, to_level_z), (after, _) = self._lens.level(match.from_xy), self._lens.level(match.to_xy)
        pans = before[:, 0] - after[:, 0]
        rise_px = middle(match.to_xy[:, 1] - match.from_xy[:, 1])
        metres = self._metres(reference[1], match, pans * to_level_z)
        return Move(middle(pans), rise_px, metres, float(np.log(match.exposure)), match.near)

    def _metres(self, frame: Frame, match: Match, pans: np.ndarray) -> float | None:
        if frame.depth is None or not self._lens.known:
            return None
        x, y = match.from_xy.round().astype(int).T
        depth_m = frame.depth[y, x] * frame.depth_scale_m
        valid = (depth_m > TRUSTED_DEPTH_M[0]) & (depth_m < TRUSTED_DEPTH_M[1])
        steps_m = (pans * depth_m)[valid]
        if len(steps_m) < MIN_DEPTH_MATCHES:
            return None
        # At an edge the sensor gives the nearer thing's depth, so wrong steps all fall short, and pull a median.
        slack_m = STEP_SHARE * abs(middle(steps_m)) + STEP_SLACK_M
        apart_m = np.abs(steps_m[:, None] - steps_m)
        return middle(steps_m[apart_m[(apart_m < slack_m).sum(axis=1).argmax()] < 2 * slack_m])
