"""Lays frames into the row mosaic as the robot drives, holding only the stretch in view."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.imaging.canvas import Canvas, Panels, Placement
from edge.measure.lens import Floats, Lens
from edge.measure.travel import Pose
from edge.mosaic import seam
from edge.mosaic.chunks import CHUNK_PX, INDEX, MosaicIndex, load_chunk, save_chunk
from edge.mosaic.sketch import Sketch

STRIDE = 0.14  # of the frame's width: new ground needed before another strip is laid
POOR_STRIDE = 0.45  # a blurred, dark or glaring frame is laid only to prevent a hole
MARGIN = 0.1  # of the height, above and below, for a camera that drifts
FEATHER_PX = 8
# Drift in height and in exposure is let go of over this many frame widths, or it would add up along the row.
RISE_WIDTHS, EXPOSURE_WIDTHS = 3.0, 3.0
UNSEEN_EXPOSURE = 0.035  # correcting a smaller change would add more noise than it removes
TRIMMED = 0.04  # of the height: ragged edges up to this size are cut off
GAINS = (0.5, 2.0)
MAX_JUMP_WIDTHS = 20  # a longer hole is drawn shorter; the ruler stays right


@dataclass(frozen=True)
class Strip:
    """A finished piece of the mosaic, at full size. A later strip with the same `x_px` replaces it."""

    x_px: int  # its left column; negative when the mosaic grows to the left
    bgr: NDArray[np.uint8]
    left_m: float | None  # the row position at its left edge
    right_m: float | None


@dataclass(frozen=True)
class View:
    """A frame, with all that laying it takes."""

    panels: Panels
    sketch: Sketch
    stems_xy: Sequence[Floats]
    pose: Pose


@dataclass(frozen=True)
class Front:
    """One end of the mosaic."""

    pose: Pose
    x: int
    y: float
    log_gain: float
    log_level: float
    outline: NDArray[np.uint8]


class Mosaic:
    """It grows at whichever end the camera passes, so stops and reversals add nothing."""

    def __init__(
        self,
        lens: Lens,
        new_canvas: Callable[[int, int], Canvas],
        folder: Path | None,
        position_m: Callable[[float | None], float | None],
    ) -> None:
        self.problem = ""
        self._lens, self._folder, self._position_m = lens, folder, position_m
        self._width, self._height = lens.size_wh
        self._margin = round(MARGIN * self._height)
        self._canvas_hw = self._height + 2 * self._margin, (math.ceil(self._width / CHUNK_PX) + 1) * CHUNK_PX
        self._canvas = new_canvas(*self._canvas_hw)
        size = self._canvas_hw[0], CHUNK_PX
        self._blank = Panels(*(np.zeros(shape, np.uint8) for shape in ((*size, 3), size, size)))
        self._held = range(0)  # the chunks on the canvas
        self._fronts: dict[int, Front] = {}  # by direction: +1 is the right end
        self._waiting: dict[int, View] = {}  # the farthest good frame beyond each end
        self._laid: deque[tuple[Pose, Placement]] = deque(maxlen=32)
        self._ruler: list[tuple[int, float]] = []
        self._tops = self._margin, self._margin  # the highest and the lowest that a frame was laid

    def add(self, view: View, good: bool) -> list[Strip]:
        """Returns the pieces that this frame finished."""
        if not self._fronts:
            front = Front(view.pose, 0, 0.0, 0.0, _log_level(view.sketch), seam.outline(view.sketch, view.stems_xy, 1))
            self._fronts = {1: front, -1: front}
            return self._lay(view, Placement(0, self._margin, np.zeros(self._height, np.int32)))
        strips = []
        for way in (1, -1):
            if self._beyond(view, way) > POOR_STRIDE and way in self._waiting:
                strips += self._extend(self._waiting[way], way)
            beyond = self._beyond(view, way)
            if beyond >= (STRIDE if good else POOR_STRIDE):
                strips += self._extend(view, way)
            elif good and beyond > max(0.01, self._beyond(self._waiting[way], way) if way in self._waiting else 0):
                self._waiting[way] = view
        return strips

    def _beyond(self, view: View, way: int) -> float:
        return way * (view.pose.pan - self._fronts[way].pose.pan) / self._lens.field

    def _extend(self, view: View, way: int) -> list[Strip]:
        self._waiting.pop(way, None)
        front, widths = self._fronts[way], min(self._beyond(view, way), MAX_JUMP_WIDTHS)
        x = front.x + way * round(widths * self._width)
        y = (front.y - view.pose.rise_px + front.pose.rise_px) * math.exp(-widths / RISE_WIDTHS)
        y = float(np.clip(y, -self._margin, self._margin))
        level = _log_level(view.sketch)
        # A change of exposure shows both at the matched points and over the whole picture; flare or a shadow does not.
        brighter = sorted([view.pose.log_exposure - front.pose.log_exposure, level - front.log_level, 0])[1]
        log_gain = front.log_gain - (brighter if abs(brighter) > UNSEEN_EXPOSURE else 0)
        log_gain = float(np.clip(log_gain * math.exp(-widths / EXPOSURE_WIDTHS), *np.log(GAINS)))
        gain = math.exp(log_gain) if abs(log_gain) > 0.01 else 1.0

        shrink = 2 * view.sketch.shrink
        new = seam.outline(view.sketch, view.stems_xy, gain)
        old = seam.shifted(front.outline, (x - front.x) / shrink, (y - front.y) / shrink)
        columns = new.shape[1]
        line = seam.find_seam(old[:, ::way], new[:, ::way], columns - round(widths * columns))
        kept = (np.arange(columns)[::way] < line[:, None]) & (old[..., seam.BLANK] == 0)
        self._fronts[way] = Front(view.pose, x, y, log_gain, level, np.where(kept[..., None], old, new))
        inset = np.interp(np.arange(self._height), (np.arange(len(line)) + 0.5) * shrink, line * shrink)
        seam_x = (inset if way > 0 else self._width - inset).astype(np.int32)
        feather = FEATHER_PX if line.any() else 0
        return self._lay(view, Placement(x, self._margin + round(y), seam_x, way > 0, feather, gain))

    def _lay(self, view: View, place: Placement) -> list[Strip]:
        if view.pose.x_m is not None:
            self._ruler.append((place.x + round(self._lens.centre_xy[0]), view.pose.x_m))
        strips = self._hold(range(place.x // CHUNK_PX, (place.x + self._width - 1) // CHUNK_PX + 1))
        self._canvas.lay(view.panels, place)
        self._laid.append((view.pose, place))
        self._tops = min(self._tops[0], place.y), max(self._tops[1], place.y)
        return strips

    def _hold(self, chunks: range) -> list[Strip]:
        """Saves the chunks that leave the canvas, and fetches those that come onto it."""
        strips = [self._release(number) for number in self._held if number not in chunks]
        for number in chunks:
            if number not in self._held:
                saved = (load_chunk(self._folder, number, panel) for panel in range(3))
                panels = (new if old is None else old for old, new in zip(saved, self._blank, strict=True))
                self._canvas.write(number * CHUNK_PX, Panels(*panels))
        self._held = chunks
        return strips

    def _release(self, number: int) -> Strip:
        start, panels = number * CHUNK_PX, self._canvas.read(number * CHUNK_PX, CHUNK_PX)
        self._save(lambda folder: save_chunk(folder, number, panels))
        left, right = max(start, self._fronts[-1].x), min(start + CHUNK_PX, self._fronts[1].x + self._width)
        left_m, right_m = map(self._position_m, ruler_at(sorted(self._ruler[-24:]), [left, right]) or (None, None))
        rows = slice(self._margin, self._margin + self._height)
        return Strip(left, panels.bgr[rows, left - start : right - start], left_m, right_m)

    def _save(self, write: Callable[[Path], object]) -> None:
        """A full disk costs the mosaic, never the plants."""
        try:
            if self._folder:
                write(self._folder)
        except OSError as error:
            self.problem = f"Part of the mosaic could not be saved: {error.strerror}."

    def locate(self, slopes_from: Callable[[Pose], Floats]) -> tuple[float, float]:
        """Where a point lies in the mosaic, given its slopes from any pose: in the last frame that was laid there."""
        places = []
        for pose, place in reversed(self._laid):
            x, y = self._lens.pixels(slopes_from(pose)[None])[0]
            places.append((abs(x - self._width / 2), (float(place.x + x), float(place.y + y - self._margin))))
            seam_x = place.seam_x[int(np.clip(y, 0, self._height - 1))]
            if 0 <= x < self._width and (x >= seam_x) == place.rightwards:
                return places[-1][1]
        return min(places)[1]

    def complete(self) -> list[Strip]:
        """Lays the last frames, out to each end."""
        return [strip for way, view in list(self._waiting.items()) for strip in self._extend(view, way)]

    def close(self) -> list[Strip]:
        """Saves what is still on the canvas, and the index."""
        strips = self._hold(range(0))
        ruler = [(x, at) for x, x_m in sorted(self._ruler) if (at := self._position_m(x_m)) is not None]
        left, right = self._fronts[-1].x, self._fronts[1].x + self._width
        top, bottom = self._tops[:: -1 if self._tops[1] - self._tops[0] <= TRIMMED * self._height else 1]
        index = MosaicIndex(
            left=left,
            top=top,
            right=right,
            bottom=bottom + self._height,
            first_row=self._margin,
            frame_height_px=self._height,
            ruler=ruler,
        )
        self._save(lambda folder: (folder / INDEX).write_text(index.model_dump_json()))
        return strips


def _log_level(sketch: Sketch) -> float:
    """The picture's brightness, which a burnt-out sky hardly affects."""
    return float(np.log(sketch.light[::4, ::4] + np.float32(1)).mean())


def ruler_at(ruler: Sequence[tuple[float, float]], columns: Sequence[float]) -> list[float]:
    """The metres at these columns; beyond the ruler's ends, at its mean rate."""
    if len(ruler) < 2 or ruler[0][0] == ruler[-1][0]:
        return []
    xs, metres = np.array(ruler).T
    rate = (metres[-1] - metres[0]) / (xs[-1] - xs[0])
    return (np.interp(columns, xs, metres) + rate * (columns - np.clip(columns, xs[0], xs[-1]))).tolist()
