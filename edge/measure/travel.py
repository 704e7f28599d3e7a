"""Where the camera is along the row, from odometry, from the pictures, or from both."""

import math
from collections import deque
from dataclasses import dataclass, replace
from statistics import median

from edge.config.scan import MountSettings
from edge.measure.lead_in import USUAL_PARALLAX, LeadIn
from edge.measure.lens import Lens
from edge.measure.odometer import Gauge, Odometer
from edge.measure.records import PassInfo
from edge.measure.timing import Timing
from edge.measure.wheels import LONG_STEP_S, STEADY_SHARE, Turn, Wheels
from edge.mosaic.motion import Motion, Move
from edge.mosaic.sketch import Sketch
from edge.sources.frame import Frame

NOMINAL_DISTANCE_M = 0.7  # keeps the mosaic and the tracker going without a scale; never reported
DEPTH_ERROR, NEAR_ERROR, FAR_ERROR = 0.15, 0.5, 3.0  # of a step seen by depth, on near plants, on the rows behind
NO_OVERLAP = 0.6  # of the picture's width
COAST_S = 0.25  # a break this short is crossed at the last speed, to within about 2 cm
FORWARD_AFTER_PAN = 0.5  # the first third of a metre settles which way is forward
STOOD_PAN = 0.1  # so small a move across dropped frames shows that the robot stood
STILL_PAN = 0.003
STEM_PARALLAX = (0.8, 1.15)  # leaves move about as their stems do; beyond this, one of the two is in another row
STEM_SAMPLES = 200  # several plants' sightings
UNSCALED_PAN = 0.05  # 3 cm of travel without any scale is forgiven
JUMP_M = 0.3  # a shorter step may only look too fast, from odometry that comes less often than frames
SAME_SCALE = 0.1
WORTH_A_NOTE_M, LEAD_IN_NOTE_M = 0.1, 0.03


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
    far_frames: int = 0  # how many frames so far were registered on the rows behind, for lack of near plants


class Travel:
    """Follows the camera through one pass."""

    def __init__(self, lens: Lens, mount: MountSettings, info: PassInfo) -> None:
        self.pose = Pose()
        self.mirrored = False  # the last frame showed that the odometry counts the other way than was assumed
        self._lens, self._mount, self._info = lens, mount, info
        self._motion, self._gauge, self._wheels = Motion(lens), Gauge(), Wheels()
        self._odometer, self._lead_in, self._timing = Odometer(self._gauge), LeadIn(self._gauge), Timing()
        self._x_m, self._registered = 0.0, (0.0, self.pose)  # x is kept up even while it cannot be reported
        self._time_s: float | None = None
        self._steps: deque[tuple[float, float]] = deque(maxlen=4)  # the last pans, with their durations
        self._stem_parallaxes: deque[float] = deque(maxlen=STEM_SAMPLES)
        self._far_frames = 0
        self._blind_s = self._forward = 0.0
        self._lost_at = ""
        self._no_start = False  # nothing measured the way from a live pass's start to its first odometry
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
        self._gauge.learn(move, reading)
        self.mirrored = (sense or 1) != (self._gauge.sense or 1)
        if self._info.start_position_m is not None:
            self._find_start(move, reading, wheels, step_s)

        last = self.pose
        if move is None:
            self._step_blind(None if wheels.impossible else reading, coasted, step_s, frame.depth is not None)
        else:
            self._far_frames += not move.near
            start_x, start = (self._x_m, last) if move.after_break else self._registered
            if move.after_break and self._blind_s > COAST_S:
                self._lost_at = self._lost_at or frame.name
            if reading is not None and sense != self._gauge.sense:  # the odometry's way has just been learnt
                self._x_m, sweep, scaled = self._odometer.accept(reading), move.pan, True
            elif reading is not None and wheels.resumed:
                self._x_m, scaled = self._odometer.accept(reading), True
                sweep = (self._x_m - start_x) / (self._distance_m() or NOMINAL_DISTANCE_M) if sense else move.pan
            else:
                sweep, scaled = self._step_seen(move, start_x, reading, wheels)
            self._blind_s, self._unscaled_pan = 0.0, self._unscaled_pan + (0 if scaled else move.pan)
            pan = move.pan if move.near or self._gauge.distance_m() is None else sweep
            rise_px, log_exposure = start.rise_px + move.rise_px, start.log_exposure + move.log_exposure
            self._settle(Pose(start.pan + pan, start.sweep + sweep, rise_px, log_exposure), scaled)
            self._registered = self._x_m, self.pose
            if last.registered:
                self._steps.append((pan, max(step_s, 0)))
        unbroken = last.registered or (move and move.after_break)
        self._timing.add(move, wheels.step_m if unbroken else None, step_s)
        if not self._forward and abs(self.pose.pan) > FORWARD_AFTER_PAN:
            self._forward = math.copysign(1, self.pose.pan)
        self._time_s = frame.time_s
        return self.pose

    def _find_start(self, move: Move | None, reading: float | None, wheels: Turn, step_s: float) -> None:
        """A live pass counts from its first frame, and the odometry may begin later."""
        if self._odometer.origin:
            return self._lead_in.rescale(None if wheels.impossible else wheels.step_m, step_s)
        if move and move.metres is None and not self._odometer.epoch:
            self._lead_in.add(move, self._seen_metres(move)[0], step_s)
        if reading is not None:
            too_far = self._lead_in.too_long and abs(self._unscaled_pan) > UNSCALED_PAN
            self._no_start = too_far or self._blind_s + (0 if move else step_s) > COAST_S or bool(self._lost_at)

    def _register(self, frame: Frame, sketch: Sketch, wheels: Turn, coasted_pan: float, step_s: float) -> Move | None:
        """After dropped frames, a likeness that does not fit the time that has passed is chance."""
        distance_m, sense = self._distance_m() or NOMINAL_DISTANCE_M, self._gauge.sense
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
        seen_m, error, scaled = self._seen_metres(move)
        step_m, error_m, rolling = start_x + seen_m - self._x_m, error * abs(seen_m), False
        against = self._gauge.missed_reversal(move, wheels.step_m or 0)
        if wheels.steady and wheels.step_m and self._odometer.trusted and abs(move.pan) > STILL_PAN and not against:
            # The wheels roll on as before and the picture moves too, so a disagreement is the picture's mistake.
            step_m, error_m, rolling = wheels.step_m * (self._gauge.sense or 1), 0.0, True
        self._x_m = self._odometer.advance(reading, move.pan, step_m, error_m)

        distance_m = self._distance_m()
        if distance_m is None or (self._odometer.trusted and not self._gauge.sense):
            return move.pan, scaled
        only_far = self._gauge.distance_m() is None and self._gauge.distance_m(near=False)
        sweep = (self._x_m - start_x) / distance_m * (USUAL_PARALLAX if only_far else 1)
        correcting = move.near and not rolling and abs(sweep - move.pan) > STEADY_SHARE * abs(move.pan)
        return move.pan if correcting else sweep, scaled

    def _step_blind(self, reading: float | None, coasted_pan: float, step_s: float, has_depth: bool) -> None:
        """For a frame that could not be registered: the odometry's word, or else the last speed."""
        distance_m, last_x, last = self._distance_m(), self._x_m, self.pose
        per_pan = distance_m or NOMINAL_DISTANCE_M
        if not (has_depth or self._gauge.near_ready) and (far_m := self._gauge.distance_m(near=False)):
            # Too short a sweep would join a head before the break to its neighbour after it.
            guess_m = far_m / USUAL_PARALLAX
            per_pan = median([self._gauge.distance_m() or guess_m, guess_m, self._configured_m() or NOMINAL_DISTANCE_M])
        if reading is None:
            self._x_m = self._odometer.advance(None, coasted_pan, coasted_pan * per_pan, 0)
            self._blind_s += step_s if step_s > 0 else math.inf
        else:
            self._x_m, self._blind_s = self._odometer.accept(reading), 0.0
        pan = (self._x_m - last_x) / per_pan if self._gauge.sense or reading is None else 0.0
        self._settle(replace(last, pan=last.pan + pan, sweep=last.sweep + pan, registered=False), bool(distance_m))

    def _settle(self, pose: Pose, scaled: bool) -> None:
        """Gives the pose its x, unless a guess lies behind it."""
        odometer = self._odometer
        if odometer.trusted and odometer.epoch == 0:
            self._lost_at, self._unscaled_pan = "", 0.0
        measured = odometer.trusted or (scaled and abs(self._unscaled_pan) < UNSCALED_PAN and self._blind_s <= COAST_S)
        x_m = self._x_m if measured and not self._lost_at else None
        epoch = odometer.epoch if odometer.trusted else None
        self.pose = replace(pose, x_m=x_m, position_m=self.position_m(x_m), epoch=epoch, far_frames=self._far_frames)

    def mirror(self, pose: Pose) -> Pose:
        """Corrects an earlier pose, when `mirrored` says so."""
        origin = self._odometer.origin
        return replace(pose, x_m=2 * origin[1] - pose.x_m) if origin and pose.x_m and pose.epoch is not None else pose

    def _distance_m(self) -> float | None:
        return self._gauge.distance_m() or self._gauge.distance_m(near=False) or self._configured_m()

    def learn_stem(self, parallax: float, first: Pose, last: Pose) -> None:
        """Takes a stem's change of slope for a unit of pan, which ties the pan to a configured distance."""
        if first.far_frames == last.far_frames and STEM_PARALLAX[0] < parallax < STEM_PARALLAX[1]:
            self._stem_parallaxes.append(parallax)

    def _configured_m(self) -> float | None:
        parallax = median(self._stem_parallaxes or [1])
        return self._mount.distance_m * parallax if self._mount.distance_m and self._lens.known else None

    def _seen_metres(self, move: Move) -> tuple[float, float, bool]:
        """The step by the pictures, its relative error, and whether a real scale stands behind it."""
        if move.metres is not None:
            ratio = self._gauge.depth_ratio or 1
            return move.metres * (1 if self.depth_agrees else ratio), DEPTH_ERROR, True
        error = min(NEAR_ERROR + self._gauge.scatter, FAR_ERROR) if move.near else FAR_ERROR
        if learned_m := self._gauge.distance_m(move.near) or self._gauge.distance_m():
            return move.pan * learned_m, error, True
        configured_m = self._configured_m()
        if configured_m and not self._odometer.trusted:
            return (move.pan + move.missed_pan) * configured_m, error, True
        return move.pan * NOMINAL_DISTANCE_M, FAR_ERROR, False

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
        ratio = self._gauge.depth_ratio
        return None if ratio is None else bool(abs(ratio - 1) < SAME_SCALE)

    def position_m(self, x_m: float | None) -> float | None:
        """An x on the scale of the records."""
        if x_m is None or self._no_start:
            return None
        forward = self._forward or math.copysign(1, self._x_m)
        if self._info.start_position_m is None and self._odometer.origin:
            reading, origin_x = self._odometer.origin
            sense = self._gauge.sense or (1 if self._odometer.trusted else forward)
            return reading + sense * (x_m - origin_x)
        driven_m = forward * (x_m + self._lead_in.short_m)
        return (self._info.start_position_m or 0) + (driven_m if self._info.direction == "up" else -driven_m)

    def notes(self) -> list[str]:
        """What the grower should know of the positions."""
        notes = []
        if self._odometer.bridged_m > WORTH_A_NOTE_M:
            notes.append("The odometry was stale or missing for part of the pass; the pictures bridged it.")
        if self._odometer.epoch:
            notes.append(f"The odometry jumped or slipped ({self._odometer.epoch}x); the pictures bridged it.")
        if self.depth_agrees is False:
            notes.append(
                f"The odometry counts {self._gauge.depth_ratio:.2f} m for each metre that the depth sensor sees; "
                "check the wheel's calibration and the depth unit."
            )
        if self._leaps > self._frames / 2:
            notes.append("By the odometry, most frames are too far apart to overlap; check that it counts in metres.")
        if self._no_start:
            notes.append("Positions are unknown: the robot was already driving when the odometry began.")
        elif (way_m := abs(self._lead_in.way_m)) > LEAD_IN_NOTE_M:
            notes.append(f"The odometry began late; the first {way_m:.2f} m are an estimate.")
        if self._lost_at:
            notes.append(
                f"Positions from frame {self._lost_at} on are unknown: nothing measured the stretch before it."
            )
        return notes
