"""Where the camera is along the row, from odometry, from the pictures, or from both."""

import math
from collections import deque
from dataclasses import dataclass, replace

from edge.config.scan import MountSettings
from edge.measure.gauge import Gauge
from edge.measure.lens import Lens
from edge.measure.odometer import Odometer
from edge.measure.positions import Positions
from edge.measure.records import PassInfo
from edge.measure.scale import NOMINAL_DISTANCE_M, Scale
from edge.measure.slip import Slip
from edge.measure.timing import Timing
from edge.measure.wheels import LONG_STEP_S, STEADY_SHARE, Turn, Wheels
from edge.mosaic.motion import Motion, Move
from edge.mosaic.sketch import Sketch
from edge.sources.frame import Frame

NO_OVERLAP = 0.6  # of the picture's width
COAST_S = 0.25  # a break this short is crossed at the last speed, to within about 2 cm
STOOD_PAN = 0.1  # so small a move across dropped frames shows that the robot stood
STILL_PAN = 0.003
UNSCALED_PAN = 0.05  # 3 cm of travel without any scale is forgiven
JUMP_M = 0.3  # a shorter step may only look too fast, from odometry that comes less often than frames
WORTH_A_NOTE_M, WORTH_A_NOTE_SHARE = 0.1, 0.04


@dataclass(frozen=True)
class Pose:
    """The camera at one frame. Each length runs to the picture's right, from the first frame."""

    pan: float = 0.0  # the near plants' summed change of slope; the mosaic's axis
    sweep: float = 0.0  # the same, but steadied by x_m where that is known; the tracker's axis
    rise_px: float = 0.0
    log_exposure: float = 0.0
    registered: bool = True
    x_m: float | None = None  # None without a scale, and after a break that nothing measured
    position_m: float | None = None  # the same place on the scale of the records
    epoch: int | None = None  # poses with the same epoch have the odometry's exact distance between them
    frame: int = 0  # its number in the pass
    far_frames: int = 0  # how many frames so far were registered on the rows behind, for lack of near plants


class Travel:
    """Follows the camera through one pass."""

    def __init__(self, lens: Lens, mount: MountSettings, info: PassInfo) -> None:
        self.pose = Pose()
        self.mirrored = False  # the last frame showed that the odometry counts the other way than was assumed
        self._lens, self._live = lens, info.start_position_m is not None
        self._motion, self._gauge, self._wheels = Motion(lens), Gauge(), Wheels()
        self._odometer, self._slip, self._timing = Odometer(self._gauge), Slip(), Timing()
        self._scale = Scale(self._gauge, mount.distance_m if lens.known else None)
        self._positions = Positions(info, self._gauge, self._odometer)
        self._x_m, self._registered = 0.0, (0.0, self.pose)  # x is kept up even while it cannot be reported
        self._time_s: float | None = None
        self._steps: deque[tuple[float, float]] = deque(maxlen=4)  # the last pans, with their durations
        self._far_frames = 0
        self._blind_s = 0.0
        self._lost_at = ""
        self._unscaled_pan = 0.0
        self._frames = self._leaps = 0  # a leap is a step of the odometry that leaves two frames nothing in common

    def advance(self, frame: Frame, sketch: Sketch) -> Pose:
        reading = frame.odometry_m if frame.odometry_m is not None and math.isfinite(frame.odometry_m) else None
        step_s = frame.time_s - self._time_s if frame.time_s is not None and self._time_s is not None else 0.0
        wheels = self._wheels.turn(reading, frame.time_s)
        self._frames += 1
        if wheels.impossible and abs(wheels.step_m or math.inf) > JUMP_M and not self._gauge.ready:
            self._odometer.begin_again()
        coasted = self._coast(step_s)
        move, sense = self._register(frame, sketch, wheels, coasted, step_s), self._gauge.sense
        self._gauge.learn(move, None if self._slip.slipping else reading)
        self.mirrored = (sense or 1) != (self._gauge.sense or 1)
        if self._live:
            self._find_start(move, reading, wheels, step_s)

        last = self.pose
        unbroken = last.registered or bool(move and move.after_break)
        was_slipping, slipped_m = self._slip.slipping, self._true_step_m(move if unbroken else None, wheels)
        if move is None:
            self._step_blind(None if wheels.impossible else reading, coasted, step_s, frame.depth is not None)
        else:
            self._far_frames += not move.near
            start_x, start = (self._x_m, last) if move.after_break else self._registered
            if move.after_break and self._blind_s > COAST_S:
                self._lost_at = self._lost_at or frame.name
            if reading is not None and slipped_m is not None:
                self._x_m = self._odometer.overrule(reading, start_x + slipped_m, first=not was_slipping)
                sweep, scaled = move.pan, True
            elif reading is not None and sense != self._gauge.sense:  # the odometry's way has just been learnt
                self._x_m, sweep, scaled = self._odometer.accept(reading), move.pan, True
            elif reading is not None and wheels.resumed:
                self._x_m, scaled = self._odometer.accept(reading), True
                sweep = (self._x_m - start_x) / (self._scale.distance_m() or NOMINAL_DISTANCE_M) if sense else move.pan
            else:
                sweep, scaled = self._step_seen(move, start_x, reading, wheels)
            self._blind_s, self._unscaled_pan = 0.0, self._unscaled_pan + (0 if scaled else move.pan)
            pan = move.pan if move.near or self._gauge.distance_m() is None else sweep
            rise_px, log_exposure = start.rise_px + move.rise_px, start.log_exposure + move.log_exposure
            self._settle(Pose(start.pan + pan, start.sweep + sweep, rise_px, log_exposure), scaled)
            self._registered = self._x_m, self.pose
            if last.registered:
                self._steps.append((pan, max(step_s, 0)))
        self._timing.add(move, wheels.step_m if unbroken else None, step_s)
        self._positions.learn_forward(self.pose.pan)
        self._time_s = frame.time_s
        return self.pose

    def _true_step_m(self, move: Move | None, wheels: Turn) -> float | None:
        """The step by depth, if the wheel is slipping. Sudden faults are left to the odometer."""
        sense, believed = self._gauge.sense, self._odometer.trusted or self._slip.slipping
        if move and move.metres is not None and wheels.step_m is not None and sense and believed:
            return self._slip.follow(move.metres, sense * wheels.step_m)
        self._slip.interrupt()
        return None

    def _find_start(self, move: Move | None, reading: float | None, wheels: Turn, step_s: float) -> None:
        """A live pass counts from its first frame, and the odometry may begin later."""
        lead_in = self._positions.lead_in
        if self._odometer.origin:
            return lead_in.rescale(None if wheels.impossible else wheels.step_m, step_s)
        if move and move.metres is None and not self._odometer.epoch:
            lead_in.add(move, self._scale.metres(move, self._odometer.trusted)[0], step_s)
        if reading is not None:
            too_far = lead_in.too_long and abs(self._unscaled_pan) > UNSCALED_PAN
            lost = self._blind_s + (0 if move else step_s) > COAST_S or bool(self._lost_at)
            self._positions.no_start = too_far or lost

    def _register(self, frame: Frame, sketch: Sketch, wheels: Turn, coasted_pan: float, step_s: float) -> Move | None:
        """After dropped frames, a likeness that does not fit the time that has passed is chance."""
        distance_m, sense = self._scale.distance_m() or NOMINAL_DISTANCE_M, self._gauge.sense
        expected = wheels.step_m * sense / distance_m if wheels.step_m is not None and sense else coasted_pan
        far_pan = NO_OVERLAP * self._lens.field
        if wheels.steady and abs(wheels.step_m or 0) > far_pan * max(distance_m, NOMINAL_DISTANCE_M):
            self._leaps += 1
            self._motion.restart(frame, sketch)
            return None
        expected += self.pose.pan - self._registered[1].pan
        move = self._motion.follow(frame, sketch, expected)
        stalled = wheels.step_m is None and step_s > LONG_STEP_S and step_s > 2 * self._usual_step_s
        if abs(expected) > far_pan and (move is None or (stalled and abs(move.pan) > STOOD_PAN)):
            self._motion.restart(frame, sketch)
            return None
        return move

    @property
    def _usual_step_s(self) -> float:
        return sum(step_s for _, step_s in self._steps) / max(len(self._steps), 1)

    def _coast(self, step_s: float) -> float:
        """The pan in this time, at the speed of the last few frames."""
        pan = sum(pan for pan, _ in self._steps) / max(len(self._steps), 1)
        return pan * step_s / self._usual_step_s if step_s > 0 and self._usual_step_s else pan

    def _step_seen(self, move: Move, start_x: float, reading: float | None, wheels: Turn) -> tuple[float, bool]:
        """Moves x on. Returns the sweep since `start_x`, and whether a real scale stands behind the pictures' step."""
        seen_m, error, scaled = self._scale.metres(move, self._odometer.trusted)
        step_m, error_m, rolling = start_x + seen_m - self._x_m, error * abs(seen_m), False
        against = self._gauge.missed_reversal(move, wheels.step_m or 0, blind_m=self._x_m - start_x)
        if wheels.steady and wheels.step_m and self._odometer.trusted and abs(move.pan) > STILL_PAN and not against:
            # The wheels roll on as before and the picture moves too, so a disagreement is the picture's mistake.
            step_m, error_m, rolling = wheels.step_m * (self._gauge.sense or 1), 0.0, True
        self._x_m = self._odometer.advance(reading, move.pan, step_m, error_m)

        sweep = self._scale.sweep(self._x_m - start_x)
        if sweep is None or (self._odometer.trusted and not self._gauge.sense):
            return move.pan, scaled
        correcting = move.near and not rolling and abs(sweep - move.pan) > STEADY_SHARE * abs(move.pan)
        return move.pan if correcting else sweep, scaled

    def _step_blind(self, reading: float | None, coasted_pan: float, step_s: float, has_depth: bool) -> None:
        """For a frame that could not be registered: the odometry's word, or else the last speed."""
        per_pan, last_x, last = self._scale.blind_distance_m(has_depth), self._x_m, self.pose
        if reading is None:
            self._x_m = self._odometer.advance(None, coasted_pan, coasted_pan * per_pan, 0)
            self._blind_s += step_s if step_s > 0 else math.inf
        else:
            self._x_m, self._blind_s = self._odometer.accept(reading), 0.0
        pan = (self._x_m - last_x) / per_pan if self._gauge.sense or reading is None else 0.0
        pose = replace(last, pan=last.pan + pan, sweep=last.sweep + pan, registered=False)
        self._settle(pose, scaled=bool(self._scale.distance_m()))

    def _settle(self, pose: Pose, scaled: bool) -> None:
        """Gives the pose its x, unless a guess lies behind it."""
        odometer = self._odometer
        if odometer.trusted and odometer.epoch == 0:
            self._lost_at, self._unscaled_pan = "", 0.0
        measured = odometer.trusted or (scaled and abs(self._unscaled_pan) < UNSCALED_PAN and self._blind_s <= COAST_S)
        x_m = self._x_m if measured and not self._lost_at else None
        epoch = odometer.epoch if odometer.trusted else None
        pose = replace(pose, frame=self._frames, far_frames=self._far_frames)
        self.pose = replace(pose, x_m=x_m, position_m=self.position_m(x_m), epoch=epoch)

    def mirror(self, pose: Pose) -> Pose:
        """Corrects an earlier pose, when `mirrored` says so."""
        origin = self._odometer.origin
        return replace(pose, x_m=2 * origin[1] - pose.x_m) if origin and pose.x_m and pose.epoch is not None else pose

    def learn_stem(self, parallax: float, first: Pose, last: Pose) -> None:
        """Takes a stem's change of slope for a unit of pan, which ties the pan to a configured distance."""
        if first.far_frames == last.far_frames:
            self._scale.learn_stem(parallax)

    @property
    def odometry_works(self) -> bool:
        """It has been seen to move with the pictures."""
        return self._gauge.ready

    @property
    def row_distance_m(self) -> float | None:
        """Of the near plants, over the last metre or so."""
        return self._gauge.distance_m() if self._gauge.near_ready else None

    @property
    def mistimed_m(self) -> float:
        """How far a reading may lie from its frame's place."""
        return self._timing.mistimed_m

    @property
    def depth_agrees(self) -> bool | None:
        """Whether the depth sensor's metre and the odometry's are the same; None without both."""
        return self._gauge.depth_agrees

    def position_m(self, x_m: float | None) -> float | None:
        """An x on the scale of the records."""
        return None if x_m is None else self._positions.of(x_m, self._x_m)

    def notes(self) -> list[str]:
        """What the grower should know of the positions."""
        notes = []
        if self._odometer.bridged_m > WORTH_A_NOTE_M:
            notes.append("The odometry was stale or missing for part of the pass; the pictures bridged it.")
        if self._odometer.epoch:
            notes.append(f"The odometry jumped or slipped ({self._odometer.epoch}x); the pictures bridged it.")
        ratio = self._gauge.depth_ratio if self.depth_agrees is False else self._slip.usual_ratio
        if ratio and abs(ratio - 1) > WORTH_A_NOTE_SHARE:
            notes.append(
                f"The odometry counts {ratio:.2f} m for each metre that the depth sensor sees; "
                "check the wheel's calibration and the depth unit."
            )
        if self._leaps > self._frames / 2:
            notes.append("By the odometry, most frames are too far apart to overlap; check that it counts in metres.")
        notes += self._positions.notes()
        if self._lost_at:
            notes.append(
                f"Positions from frame {self._lost_at} on are unknown: nothing measured the stretch before it."
            )
        return notes
