"""Lists the stretches of the row that were not seen well."""

from dataclasses import dataclass

from edge.measure.travel import Pose

MISSING_FIELDS = 0.5  # a step this long shows a plant fewer than twice
JOIN_FIELDS = 0.15  # gaps with less than this between them are one
MAX_GAPS = 500


@dataclass
class Stretch:
    """From the last good frame before it to the first one after."""

    reason: str
    start: Pose
    end: Pose
    first_frame: str
    last_frame: str


class Coverage:
    """Collects the stretches."""

    def __init__(self, field: float) -> None:
        self.stretches: list[Stretch] = []
        self._field = field
        self._last: tuple[str, Pose] | None = None
        self._open = False

    def add(self, name: str, pose: Pose, fault: str) -> None:
        last_name, last = self._last or (name, pose)
        self._last = name, pose
        if self._open:
            self.stretches[-1].end = pose
        if abs(pose.sweep - last.sweep) > MISSING_FIELDS * self._field:
            self._extend("missing", last, pose, last_name, name)
            self._open = False
        elif reason := fault or ("" if pose.position_m is not None or pose.registered else "lost"):
            self._extend(reason, last, pose, name, name)
            self._open = True
        else:
            self._open = False

    def _extend(self, reason: str, start: Pose, end: Pose, first_frame: str, last_frame: str) -> None:
        previous = self.stretches[-1] if self.stretches else None
        if previous and (
            len(self.stretches) >= MAX_GAPS
            or (previous.reason == reason and abs(start.sweep - previous.end.sweep) < JOIN_FIELDS * self._field)
        ):
            previous.end, previous.last_frame = end, last_frame
        else:
            self.stretches.append(Stretch(reason, start, end, first_frame, last_frame))
