"""What a task is given in a pass, and what it gives back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from edge.measure.lens import Lens
from edge.measure.quality import Quality
from edge.measure.travel import Pose, Travel
from edge.mosaic.sketch import Sketch
from edge.segmenter import Segmentation
from edge.sources.frame import Frame

if TYPE_CHECKING:
    from edge.tasks.records import Measures


@dataclass(frozen=True)
class Sight:
    """One frame, with all that the pass knows of it. A task may keep it, and changes nothing in it."""

    frame: Frame
    pose: Pose  # `sweep` always moves on; `x_m` and `position_m` are None without a scale
    quality: Quality  # spoilt frames come too, with `fault` set
    sketch: Sketch  # small grey copies
    segmentation: Segmentation  # it shows the nearest row only to a task that needs the mask
    elapsed_s: float  # since the first frame


@dataclass(frozen=True)
class Finding:
    """One finished thing, reported once. The pass adds its id, row and time."""

    measures: "Measures"
    elapsed_s: float  # of the frame that shows it best
    picture_jpeg: bytes | None = None  # to check the numbers against; each is stored and sent, so keep it small


class Follower(Protocol):
    """A task's state in one pass. One thread feeds it the frames in order; a live pass skips some."""

    def feed(self, sight: Sight) -> Iterable[Finding]:
        """What has now left the view. Its time and memory must not grow with the row's length."""

    def finish(self) -> Iterable[Finding]:
        """What is still in view."""

    def notes(self) -> list[str]:
        """Sentences for the pass's summary, such as what was left out and why."""


class Task(Protocol):
    """Holds the model from pass to pass. Opening it raises TrusscanError if it cannot work."""

    def begin(self, lens: Lens, travel: Travel) -> Follower:
        """At a pass's first frame. The pass advances `travel`; its `position_m(x_m)` gives a record's position."""

    def close(self) -> None: ...
