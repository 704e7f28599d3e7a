"""A plant's own mask, and its picture with the measurements drawn on."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.measure.lens import Floats, Lens
from edge.measure.plant import LEAF_BOX_M, Measured, own_slopes
from edge.measure.scale import NOMINAL_DISTANCE_M
from edge.measure.tracker import Portrait, Track

PICTURE_WH = (360, 480)
SHOWN_M, ABOVE_TIP_M = 0.36, 0.06
STEM, DIAMETER, FLOWER = (255, 255, 255), (255, 220, 60), (200, 110, 255)  # BGR; none of them a plant's colour
FONT = cv2.FONT_HERSHEY_SIMPLEX


def best_portrait(track: Track, measured: Measured) -> Portrait:
    """Prefers a frame whose tip is where the other views put it."""
    return max(track.portraits.values(), key=lambda p: p.score / (0.02 + abs(p.sighting.rows[0] - measured.tip_row)))


def own_mask(portrait: Portrait, track: Track, measured: Measured, lens: Lens) -> NDArray[np.uint8]:
    view = portrait.sighting
    reach = 1.5 * LEAF_BOX_M[0] / _distance_m(measured)
    limits = np.clip(own_slopes(view, track.neighbours.get(view, ())), *view.stem[0, 0] + np.array([-reach, reach]))
    left, right = lens.pixels(np.column_stack([limits, [view.rows[0]] * 2]))[:, 0].clip(0).astype(int)
    mask = np.zeros_like(portrait.mask)
    mask[:, left:right] = portrait.mask[:, left:right]
    return mask


def _distance_m(measured: Measured) -> float:
    return measured.depth.middle_m if measured.depth else NOMINAL_DISTANCE_M


def draw_plant(portrait: Portrait, measured: Measured, lens: Lens) -> bytes:
    """A JPEG of the head."""
    view, px_per_m = portrait.sighting, lens.focal_xy[1] / _distance_m(measured)
    stem = lens.pixels(view.stem)
    shown_m = max(SHOWN_M, (measured.flowering_height_mm or 0) / 1000 + 2 * ABOVE_TIP_M)
    zoom = max(PICTURE_WH[1] / (shown_m * px_per_m), *np.divide(PICTURE_WH, lens.size_wh))
    size = np.divide(PICTURE_WH, zoom)
    middle_x = stem[stem[:, 1] < stem[0, 1] + size[1] / 2, 0].mean()
    corner = np.clip([middle_x - size[0] / 2, stem[0, 1] - ABOVE_TIP_M * px_per_m], 0, lens.size_wh - size)
    move = np.array([[zoom, 0, -corner[0] * zoom], [0, zoom, -corner[1] * zoom]])
    picture = cv2.warpAffine(portrait.bgr, move, PICTURE_WH, borderMode=cv2.BORDER_REPLICATE)
    stem, flowers = ((xy - corner) * zoom for xy in (stem, lens.pixels(view.flowers)))

    cv2.drawMarker(picture, _point(stem[0]), STEM, cv2.MARKER_TRIANGLE_DOWN, 12, 2, cv2.LINE_AA)
    for flower in flowers:
        cv2.circle(picture, _point(flower), 11, FLOWER, 1, cv2.LINE_AA)
    if measured.depth:
        along = measured.along_mm(view)

        def at(mm: float) -> Floats:
            return np.array([np.interp(mm, along, stem[:, 0]), np.interp(mm, along, stem[:, 1])])

        if measured.flowering_height_mm is not None:
            joint = at(measured.flowering_height_mm)
            line = np.vstack([stem[along < measured.flowering_height_mm], joint])
            cv2.polylines(picture, [line.round().astype(np.int32)], False, FLOWER, 2, cv2.LINE_AA)
            cv2.circle(picture, _point(joint), 4, FLOWER, -1, cv2.LINE_AA)
            _label(picture, f"{measured.flowering_height_mm:.0f} mm", joint - (22, 0), FLOWER, leftwards=True)
        if measured.diameter_mm is not None and measured.diameter_at_mm is not None:
            centre, down = (
                at(measured.diameter_at_mm),
                at(measured.diameter_at_mm + 15) - at(measured.diameter_at_mm - 15),
            )
            across = down[::-1] * (1, -1) / np.hypot(*down) if down.any() else np.array([1.0, 0])
            radius = measured.diameter_mm / 2000 * px_per_m * zoom
            for side in (across, -across):  # the jaws of a calliper
                ends = _point(centre + side * (radius + 16)), _point(centre + side * radius)
                cv2.arrowedLine(picture, *ends, DIAMETER, 2, cv2.LINE_AA, tipLength=0.35)
            _label(picture, f"{measured.diameter_mm:.1f} mm", centre + np.array([radius + 22, 0]), DIAMETER)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _point(xy: Floats) -> tuple[int, int]:
    return round(xy[0]), round(xy[1])


def _label(picture: NDArray, text: str, xy: Floats, colour: tuple[int, ...], leftwards: bool = False) -> None:
    (width, height), _ = cv2.getTextSize(text, FONT, 0.55, 1)
    x = int(np.clip(xy[0] - width * leftwards, 4, PICTURE_WH[0] - width - 4))
    y = int(np.clip(xy[1] + height / 2, height + 4, PICTURE_WH[1] - 6))
    cv2.rectangle(picture, (x - 3, y - height - 3), (x + width + 3, y + 5), (30, 30, 30), -1)
    cv2.putText(picture, text, (x, y), FONT, 0.55, colour, 1, cv2.LINE_AA)
