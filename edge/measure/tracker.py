"""Follows each head through the frames that see it, and lets go of it once the camera has passed."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from numpy.typing import NDArray

from edge.config import Config
from edge.measure.heads import SURE_CONFIDENCE
from edge.measure.lens import Lens
from edge.measure.sighting import Sighting
from edge.measure.stem_depth import StemDepth, choose_depth
from edge.measure.travel import Pose

VIEW_SWEEP = 0.03  # frames closer than this (2 cm) are one view, so a stop adds neither weight nor memory
GATE, GATE_PER_SWEEP, MAX_GATE = 0.05, 0.3, 0.22  # how far a stem may lie from where it is expected
SAME_TIP = 0.045  # 3 cm; 19 in 20 pairs of one head's tips are as level as this
# A tip 10 cm higher or lower is of another row's plant that crosses this one, unless the stem was followed up to it.
OTHER_TIP, LOST_SWEEP = 0.15, 0.2
OWN_PARALLAX_SWEEP = 0.1  # over a longer stretch than this, a track's own parallax outweighs the row's
SAME_PLANT = 0.11  # tracks that cross the centre this close together, and never share a frame, are one plant
EDGE_MARGIN = 0.1
CROSSED = 0.15  # a head seen this far on both sides of the centre has been seen well
UNDER_WAY_FIELDS, GIVE_UP_FIELDS = 1.25, 6
# A head is a plant when it shows in this share of the views that could show it, and moves like the near row.
MIN_VIEW_SHARE, MIN_PARALLAX, MAX_PARALLAX = 0.4, 0.55, 2.5
LONE_CONFIDENCE, LONE_FIELDS = 0.6, 0.35  # with few frames, one sure sighting away from the edges will do


@dataclass(frozen=True)
class Portrait:
    """The frame that shows a plant best."""

    sighting: Sighting
    bgr: NDArray[np.uint8]
    mask: NDArray[np.uint8]
    score: float


@dataclass(eq=False)
class Track:
    """One head so far."""

    first: Sighting
    last: Sighting
    views: dict[int, Sighting] = field(default_factory=dict)
    neighbours: dict[Sighting, tuple[float, ...]] = field(default_factory=dict)  # the other tips in each view's frame
    portraits: dict[int, Portrait] = field(default_factory=dict)
    frames: Counter[int] = field(default_factory=Counter)  # sightings in each view
    depth: StemDepth | None = None  # a first estimate, while it is still in view
    depth_views: int = 0  # how many views it rests on

    @property
    def sure(self) -> bool:
        return self.sure_views > 0

    @property
    def sure_views(self) -> int:
        return sum(view.confidence >= SURE_CONFIDENCE for view in self.views.values())

    @property
    def crossed(self) -> bool:
        slopes = [view.stem[0, 0] for view in self.views.values()]
        return min(slopes) < -CROSSED and max(slopes) > CROSSED

    def parallax(self, usual: float) -> float:
        """Its change of slope for a unit of sweep."""
        ends = self.views[min(self.views)], self.views[max(self.views)]
        swept, moved = ends[1].pose.sweep - ends[0].pose.sweep, ends[0].offset_from(ends[1])
        return (moved * swept + usual * OWN_PARALLAX_SWEEP**2) / (swept**2 + OWN_PARALLAX_SWEEP**2)

    def slope_at(self, sweep: float, parallax: float) -> float:
        """The tip's first slope, seen from there."""
        return median(s.stem[0, 0] - parallax * (sweep - s.pose.sweep) for s in self.views.values())

    def estimate_depth(self, lens: Lens, config: Config, depth_agrees: bool | None, mistimed_m: float) -> None:
        """Refits only as the views grow, which keeps it off most frames."""
        if len(self.views) > self.depth_views * (1.5 if self.depth else 1):
            views = list(self.views.values())
            self.depth = choose_depth(views, self.last.rows[0], lens, config, depth_agrees, mistimed_m)[0]
            self.depth_views = len(self.views)

    def add(self, sighting: Sighting, neighbours: tuple[float, ...], frames: int = 1) -> None:
        self.last, view = sighting, view_of(sighting.pose)
        self.frames[view] += frames
        held = self.views.get(view)
        if held is None or merit(sighting) > merit(held):
            self.neighbours.pop(held, None)  # type: ignore[arg-type]
            self.views[view], self.neighbours[sighting] = sighting, neighbours


@dataclass(frozen=True)
class Followed:
    """A track that proved to be a plant."""

    track: Track
    parallax: float
    presence: float  # the share of its possible views in which it was found, less where it lay off the mask


def view_of(pose: Pose) -> int:
    return round(pose.sweep / VIEW_SWEEP)


def merit(sighting: Sighting) -> float:
    return sighting.confidence * sighting.quality.sharpness * (0.01 if sighting.quality.fault else 1)


class Tracker:
    def __init__(self, lens: Lens) -> None:
        self.tracks: list[Track] = []
        self._field, self._focal_px = lens.field, lens.focal_xy[1]
        self._farthest = 0.0  # the sweep; its sign is the pass's direction
        self._visits: Counter[int] = Counter()  # good frames in each view
        self._parallaxes: deque[float] = deque(maxlen=9)

    @property
    def parallax(self) -> float:
        """That of the last few plants; before any is finished, of those in view."""
        known = self._parallaxes or [track.parallax(1) for track in self.tracks if len(track.views) > 2]
        return min(max(median(known or [1]), MIN_PARALLAX), MAX_PARALLAX)

    def update(
        self, pose: Pose, good: bool, sightings: list[Sighting], bgr: NDArray[np.uint8], mask: NDArray[np.uint8]
    ) -> list[Track]:
        """Gives each sighting to a track, and returns those tracks in the sightings' order."""
        self._visits[view_of(pose)] += good
        self._farthest = max(self._farthest, pose.sweep, key=abs)
        pairs, usual = [], self.parallax
        for track in self.tracks if sightings else ():
            swept = pose.sweep - track.last.pose.sweep
            expected, gate = -track.parallax(usual) * swept, min(GATE + GATE_PER_SWEEP * abs(swept), MAX_GATE)
            # A new head has no parallax of its own yet, and may be what the frames were registered on.
            panned = track.last.pose.pan - pose.pan if len(track.views) == 1 else expected
            for index, sighting in enumerate(sightings):
                moved = sighting.offset_from(track.last)
                miss = min(abs(moved - expected), abs(moved - panned))
                # Across a long step the gate is wide enough for another head, so the tip's height must vouch for it.
                apart = self._tips_apart(sighting, track.last)
                unlike = apart > OTHER_TIP
                if miss < (gate if apart < SAME_TIP else GATE) and not (unlike and abs(swept) > LOST_SWEEP):
                    # A track that is well established has the first claim, unless it is a taller or shorter plant's.
                    pairs.append((miss + GATE / len(track.views) + unlike, index, track))
        owners: dict[int, Track] = {}
        for _, index, track in sorted(pairs, key=lambda pair: pair[0]):
            if index not in owners and track not in owners.values():
                owners[index] = track
        for index, sighting in enumerate(sightings):
            if index not in owners:
                owners[index] = Track(sighting, sighting)
                self.tracks.append(owners[index])
            owners[index].add(sighting, tuple(other.stem[0, 0] for other in sightings if other is not sighting))
            self._offer_portrait(owners[index], sighting, bgr, mask)
        return [owners[index] for index in range(len(sightings))]

    def _tips_apart(self, one: Sighting, other: Sighting) -> float:
        """In height, which driving does not change; a hand-held camera's rise is allowed for."""
        risen = (one.pose.rise_px - other.pose.rise_px) / self._focal_px
        apart = one.rows[0] - other.rows[0]
        return float(min(abs(apart), abs(apart - risen)))

    def _offer_portrait(self, track: Track, seen: Sighting, bgr: NDArray[np.uint8], mask: NDArray[np.uint8]) -> None:
        """Keeps the best frame of each third of the picture, since a leaf may hide the head from one side."""
        off_centre = seen.stem[0, 0] / self._field
        score = merit(seen) * (1 - abs(off_centre)) * (10 + min(np.isfinite(seen.thickness).sum(), 60))
        third = round(float(np.clip(off_centre * 3, -1, 1)))
        if third not in track.portraits or score > track.portraits[third].score:
            track.portraits[third] = Portrait(seen, bgr, mask, score)

    def release(self, pose: Pose | None) -> list[Followed]:
        """The plants that the camera has passed; all that are left when `pose` is None."""
        plants = []
        for track in sorted(self.tracks, key=lambda t: -len(t.views)):
            if track not in self.tracks or (pose and not self._passed(track, pose)):
                continue
            self.tracks.remove(track)
            self._absorb_fragments(track)
            if followed := self._prove(track):
                plants.append(followed)
        return sorted(plants, key=lambda plant: plant.track.first.elapsed_s)

    def _passed(self, track: Track, pose: Pose) -> bool:
        """Out of view for good. A head that was only glimpsed before the robot backed away will be met again."""
        now = track.last.stem[0, 0] - track.parallax(self.parallax) * (pose.sweep - track.last.pose.sweep)
        fields_away = abs(pose.sweep - track.last.pose.sweep) / self._field
        if abs(now) < self._field / 2 + EDGE_MARGIN and fields_away < 1:
            return False
        behind = abs(self._farthest) > UNDER_WAY_FIELDS * self._field and now * self._farthest < 0
        return track.crossed or behind or fields_away > GIVE_UP_FIELDS

    def _absorb_fragments(self, track: Track) -> None:
        parallax = float(np.clip(track.parallax(self.parallax), MIN_PARALLAX, MAX_PARALLAX))
        for other in list(self.tracks):
            misses = [s.stem[0, 0] - track.slope_at(s.pose.sweep, parallax) for s in (other.first, other.last)]
            together = len(track.views.keys() & other.views.keys()) / min(len(track.views), len(other.views))
            apart = min(self._tips_apart(view, other.last) for view in track.views.values())
            if max(map(abs, misses)) < (SAME_PLANT if apart < SAME_TIP else GATE) and together <= 0.5:
                self.tracks.remove(other)
                for view, sighting in other.views.items():
                    track.add(sighting, other.neighbours[sighting], other.frames[view])
                for third, portrait in other.portraits.items():
                    track.portraits[third] = max(portrait, track.portraits.get(third, portrait), key=lambda p: p.score)

    def _prove(self, track: Track) -> Followed | None:
        parallax = track.parallax(self.parallax)
        if not (track.sure and MIN_PARALLAX < parallax < MAX_PARALLAX):
            return None
        centre = track.first.pose.sweep + track.slope_at(track.first.pose.sweep, parallax) / parallax
        reach = 0.45 * self._field / parallax
        within = range(round((centre - reach) / VIEW_SWEEP), round((centre + reach) / VIEW_SWEEP) + 1)
        possible = sum(1 for view in {*within, *track.views} if self._visits[view] or view in track.views)
        found = sum(min(1, count / max(self._visits[view], 1)) for view, count in track.frames.items())
        presence = found / possible * math.sqrt(np.mean([view.on_mask for view in track.views.values()]))
        if len(track.views) == 1:
            sure = track.last.confidence >= LONE_CONFIDENCE and abs(track.last.stem[0, 0]) < LONE_FIELDS * self._field
            if not (sure and presence >= 0.5):
                return None
        if presence < MIN_VIEW_SHARE:
            return None
        self._parallaxes.append(parallax)
        return Followed(track, parallax, presence)
