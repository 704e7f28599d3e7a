"""Gives each plant of a pass its record, its mask and its picture."""

from collections.abc import Sequence

import numpy as np

from edge.config import Config
from edge.measure.lens import Floats, Lens
from edge.measure.picture import best_portrait, draw_plant, own_mask
from edge.measure.plant import Measured
from edge.measure.records import HeadRecord, PassInfo, stamp
from edge.measure.selection import Selection
from edge.measure.tracker import Followed, Track
from edge.measure.travel import Pose, Travel
from edge.mosaic.mosaic import Mosaic
from edge.scan.results import Plant


class CropRegister:
    """Turns followed heads into records."""

    def __init__(self, config: Config, info: PassInfo, lens: Lens, travel: Travel, mosaic: Mosaic) -> None:
        self.records: list[HeadRecord] = []
        self._config, self._info, self._lens, self._travel, self._mosaic = config, info, lens, travel, mosaic
        self._selection = Selection(config, lens, travel)

    def review(self, passed: Sequence[Followed], in_view: Sequence[Track], pose: Pose | None) -> tuple[Plant, ...]:
        """The plants to report now. `pose` is None at the end of the pass."""
        entries = self._selection.review(passed, in_view, pose)
        return tuple(self._enter(entry.followed, entry.measured) for entry in entries)

    def _enter(self, followed: Followed, measured: Measured) -> Plant:
        track = followed.track

        def tip_from(pose: Pose) -> Floats:
            nearest = min(track.views.values(), key=lambda view: abs(view.pose.sweep - pose.sweep))
            slope = np.interp(measured.tip_row, nearest.rows, nearest.stem[:, 0])
            return np.array([slope - followed.parallax * (pose.sweep - nearest.pose.sweep), measured.tip_row])

        portrait = best_portrait(track, measured)
        self.records.append(self._record(measured, portrait.sighting.elapsed_s))
        mask, picture = own_mask(portrait, track, measured, self._lens), draw_plant(portrait, measured, self._lens)
        return Plant(self.records[-1], mask, picture, self._mosaic.locate(tip_from))

    def _record(self, measured: Measured, elapsed_s: float) -> HeadRecord:
        notes, depth = measured.notes, measured.depth
        position_m, distance_m, tip_height_m = self._travel.position_m(measured.tip_x_m), None, None
        if measured.tip_y_m is not None:
            tip_height_m = (self._config.mount.height_m or 0) - measured.tip_y_m
        if depth:
            if self._lens.known:
                distance_m = float(depth.at(measured.tip_row))
            else:
                notes.append("distance: no focal length (camera.json or mount.fov_deg)")
            if position_m is None:
                notes.append("position: the travel up to here was not measured")
        return HeadRecord(
            **stamp(self._info, f"{len(self.records) + 1:04}", elapsed_s, notes),
            position_m=_rounded(position_m, 3),
            distance_m=_rounded(distance_m, 3),
            tip_height_m=_rounded(tip_height_m, 3),
            stem_diameter_mm=measured.diameter_mm,
            flowering_height_mm=_rounded(measured.flowering_height_mm, 0),
            open_flowers=measured.open_flowers,
            leaf_area_cm2=_rounded(measured.leaf_area_cm2, 0),
            scale_source=depth.source if depth else "none",
            confidence=round(measured.confidence, 2),
        )

    def notes(self) -> list[str]:
        return self._selection.notes()


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)
