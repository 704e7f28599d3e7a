"""A drawn row with exact geometry, and a segmenter that knows it: the pass pipeline without a network."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edge.config import Config
from edge.imaging.cpu_canvas import CpuCanvas
from edge.measure.heads import Head
from edge.measure.records import PassInfo
from edge.scan.pipeline import RowScan
from edge.segmenter import Segmentation
from edge.sources.frame import Frame, Intrinsics

WIDTH, HEIGHT, FOCAL = 640, 360, 457.5
LENS = Intrinsics(FOCAL, FOCAL, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
ALONG_M = np.arange(0, 0.5, 0.005)
BACK_M = 1.8
STEM_BGR = (30, 60, 230)  # red, so that a test can count stems in a mosaic


def _texture(seed, height, width):
    noise = np.random.default_rng(seed).normal(size=(height // 4, width // 4)).astype(np.float32)
    return (120 + 35 * cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)).clip(30, 220).astype(np.uint8)


BACK, LEAF = _texture(1, HEIGHT, 6000), _texture(2, 1200, 1200)


@dataclass(frozen=True)
class DrawnPlant:
    x_m: float
    z_m: float = 0.7
    up_m: float = 0.12
    diameter_mm: float = 10.0
    truss_mm: float | None = 120.0
    lean: tuple[float, float] = (0.0, 0.0)  # metres to the right and away, for each metre down
    hidden_mm: tuple[float, float] = (0.0, 0.0)

    def points(self, along_m):
        direction = np.array([self.lean[0], 1, self.lean[1]])
        return np.array([self.x_m, -self.up_m, self.z_m]) + np.outer(along_m, direction / np.linalg.norm(direction))


def some_plants(count, seed=0):
    rng = np.random.default_rng(seed)
    return [
        DrawnPlant(x, rng.uniform(0.65, 0.75), rng.uniform(0.08, 0.16), rng.uniform(7, 13), rng.uniform(80, 200),
                   tuple(rng.uniform(-0.15, 0.15, 2)))
        for x in 0.25 + np.cumsum(rng.uniform(0.35, 0.55, count))
    ]  # fmt: skip


def project(points):
    return points[:, :2] / points[:, 2:] * FOCAL + np.array([LENS.ppx, LENS.ppy])


@dataclass
class Row:
    """`turn` takes the camera's axes to the level ones. Use it as the segmenter of the frames that it made."""

    plants: list[DrawnPlant]
    turn: np.ndarray = field(default_factory=lambda: np.eye(3))
    _found: dict = field(default_factory=dict)

    def drive(self, xs_m, depth=True, odometry=True, fps=10):
        return [self.frame(n, x, depth, odometry, fps) for n, x in enumerate(xs_m)]

    def frame(self, number, x_m, depth=True, odometry=True, fps=10):
        shift = np.float32([[1, 0, -500 - x_m * FOCAL / BACK_M], [0, 1, 0]])
        grey = cv2.warpAffine(BACK, shift, (WIDTH, HEIGHT), borderMode=cv2.BORDER_WRAP)
        depth_mm, heads, stems = np.full((HEIGHT, WIDTH), 1000 * BACK_M, np.uint16), [], []
        for index, plant in enumerate(self.plants):
            if abs(plant.x_m - x_m) < 0.9:
                self._draw_leaf(grey, depth_mm, plant, index, x_m)
                stems.append(self._stem(plant, x_m))
        bgr = cv2.merge([grey // 2, grey, grey // 2])
        for head, front_m in stems:
            for at in range(len(front_m) - 1):
                ends, width = head.stem_xy[at : at + 2].round().astype(int).tolist(), 6
                cv2.line(bgr, *ends, STEM_BGR, width)
                cv2.line(depth_mm, *ends, round(1000 * front_m[at]), width)
            if 4 < head.tip_xy[0] < WIDTH - 4:
                heads.append(head)
        mask = np.where(depth_mm < 1500, 255, 0).astype(np.uint8)
        name = f"{number:06}"
        self._found[name] = Segmentation(mask, (depth_mm[::2, ::2] // 10).astype(np.uint8), heads)
        return Frame(name, bgr, number / fps, depth_mm if depth else None, 0.001, LENS, x_m if odometry else None)

    def _in_camera(self, points, x_m):
        return (points - (x_m, 0, 0)) @ self.turn

    def _draw_leaf(self, grey, depth_mm, plant, index, x_m):
        """A textured card of 0.3 x 0.2 m, just behind the stem."""
        card = np.array([[-0.15, 0.02, 0], [0.15, 0.02, 0], [0.15, 0.22, 0], [-0.15, 0.22, 0]])
        corners = self._in_camera(card + np.array([plant.x_m, -plant.up_m, plant.z_m + 0.04]), x_m)
        left, top = index % 5 * 200, index // 5 % 8 * 140
        square = np.float32([[0, 0], [199, 0], [199, 129], [0, 129]])
        warp = cv2.getPerspectiveTransform(square, project(corners).astype(np.float32))
        leaf = cv2.warpPerspective(LEAF[top : top + 130, left : left + 200], warp, (WIDTH, HEIGHT))
        np.copyto(grey, leaf, where=leaf >= 30)
        depth_mm[leaf >= 30] = round(1000 * corners[:, 2].mean())

    def _stem(self, plant, x_m):
        """Widths come from the two planes that touch the cylinder, not from the formula under test."""
        axis, radius = self._in_camera(plant.points(ALONG_M), x_m), plant.diameter_mm / 2000
        side = np.cross(axis[0], axis[1] - axis[0])
        side *= radius / np.linalg.norm(side)
        xy = project(axis)
        down = (xy[1] - xy[0]) / np.linalg.norm(xy[1] - xy[0])
        widths = np.abs((project(axis + side) - project(axis - side)) @ (down[1], -down[0]))
        widths[(plant.hidden_mm[0] < 1000 * ALONG_M) & (plant.hidden_mm[1] > 1000 * ALONG_M)] = np.nan
        seen = xy[:, 1] < HEIGHT - 1
        trusses = np.empty((0, 2))
        if plant.truss_mm:
            trusses = project(self._in_camera(plant.points(np.array([0, 0, 150]) / 1000 + plant.truss_mm / 1000), x_m))
        head = Head(xy[0], xy[seen], widths[seen], np.add(trusses, (25, 0)), trusses, 0.9)
        return head, (axis[:, 2] * (1 - radius / np.linalg.norm(axis[:, ::2], axis=1)))[seen]

    def spoil(self, frame, change):
        """Replaces the frame's heads by change(heads)."""
        self._found[frame.name] = replace(self._found[frame.name], heads=change(self._found[frame.name].heads))

    def make_faint(self, frame):
        found = self._found[frame.name]
        faint = tuple(replace(head, confidence=0.3) for head in found.heads)
        self._found[frame.name] = replace(found, heads=[], faint_heads=faint)

    def segment(self, frame):
        return self._found[frame.name]

    def new_canvas(self, height, width):
        return CpuCanvas(height, width)

    def scan(self, frames, config=None, info=None, mosaic_dir=None):
        """The steps, the plants in the order in which they came, and the summary."""
        scan = RowScan(config or Config(), self, info or PassInfo(), mosaic_dir)
        steps = [scan.feed(frame) for frame in frames]
        finish = scan.finish()
        return Scanned(steps, [plant for part in (*steps, finish) for plant in part.plants], finish.summary)


@dataclass(frozen=True)
class Scanned:
    steps: list
    plants: list
    summary: object

    def column(self, name):
        records = sorted((plant.record for plant in self.plants), key=lambda record: record.position_m or 0)
        return [getattr(record, name) for record in records]
