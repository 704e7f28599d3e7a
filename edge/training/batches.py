"""Draws batches of augmented crops from samples."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from edge.inference import contract
from edge.training import paste, samples
from edge.training.lighting import relight
from edge.training.recipe import AT_A_TIP_SHARE
from edge.training.samples import FULL, UNKNOWN, Sample
from edge.training.warp import Window, on_canvas, warped

SIGNED = (contract.WIDTH, contract.TRUSS_DX, contract.TRUSS_DY, samples.DEPTH)
SHARES = np.where(np.arange(256) == UNKNOWN, np.nan, np.arange(256) / FULL).astype(np.float32)
TIP_REACH_SHARE = 0.35  # of a crop's width
ON_CANVAS_SHARE = 0.15
FAR_SHARE, FAR_ZOOM = 0.08, (0.55, 0.85)  # real frames are all from close by, and a robot may keep farther off
IN_ROW_ZOOM, BEHIND_ZOOM = (0.9, 1.15), (0.4, 0.62)  # of a pasted plant, against its crop


@dataclass(frozen=True)
class Batch:
    colour: Tensor  # [N, 3, H, W] in [-1, 1]
    planes: Tensor  # [N, PLANES, H/2, W/2], in the units of the generator's maps; NaN is unknown


class Pool:
    """The share `pasted` of its crops gets more plants in the row, and as many get plants behind it."""

    def __init__(
        self, items: Sequence[Sample], zoom: tuple[float, float], pasted: float = 0, at_a_tip: float = AT_A_TIP_SHARE
    ) -> None:
        self._items, self._zoom, self._pasted, self._at_a_tip = items, zoom, pasted, at_a_tip
        tips = (item.planes[contract.TIP] for item in items)
        self._tip_columns = [np.nonzero((tip > 0.8 * FULL) & (tip != UNKNOWN))[1] for tip in tips]
        self._cutouts = [paste.cutout(item) for item in items if pasted]

    def crop(self, rng: np.random.Generator, size_hw: tuple[int, int]) -> Sample:
        zoom = rng.uniform(*(FAR_ZOOM if self._pasted and rng.random() < FAR_SHARE else self._zoom))
        crop = self._cut(self._items, rng, zoom, size_hw)
        for place, relative in ((paste.paste_behind, BEHIND_ZOOM), (paste.paste_in_front, IN_ROW_ZOOM)):
            if rng.random() < self._pasted:
                place(crop, self._cut(self._cutouts, rng, zoom * rng.uniform(*relative), size_hw), rng)
        return crop

    def _cut(self, items: Sequence[Sample], rng: np.random.Generator, zoom: float, size_hw: tuple[int, int]) -> Sample:
        """Most labels are around a head."""
        n, x = int(rng.integers(len(items))), None
        if len(self._tip_columns[n]) and rng.random() < self._at_a_tip:
            aside_px = rng.uniform(-1, 1) * TIP_REACH_SHARE * size_hw[1] / zoom
            x = rng.choice(self._tip_columns[n]) * samples.PLANE_STRIDE + aside_px
        return warped(items[n], Window.drawn(rng, zoom, size_hw, x))


class Diet:
    """How many crops each pool gives to a batch. PyTorch's seed decides which."""

    def __init__(self, servings: Sequence[tuple[Pool, int]], size_hw: tuple[int, int]) -> None:
        self._pools, self._size_hw = [pool for pool, count in servings for _ in range(count)], size_hw
        self._workers = ThreadPoolExecutor()

    def crops(self) -> list[Sample]:
        return list(self._workers.map(self._crop, self._pools, torch.randint(1 << 62, (len(self._pools),)).tolist()))

    def draw(self, device: torch.device) -> Batch:
        crops = self.crops()
        colour = torch.from_numpy(np.stack([crop.bgr for crop in crops])).to(device).permute(0, 3, 1, 2)
        planes = np.empty((len(crops), *crops[0].planes.shape), np.float32)
        for n, plane in np.ndindex(planes.shape[:2]):
            cv2.LUT(crops[n].planes[plane], SHARES * 2 - 1 if plane in SIGNED else SHARES, planes[n, plane])
        return Batch(colour.float().div_(128).sub_(1), torch.from_numpy(planes).to(device))

    def _crop(self, pool: Pool, seed: int) -> Sample:
        rng = np.random.default_rng(seed)
        crop = pool.crop(rng, self._size_hw)
        crop = Sample(relight(crop.bgr, rng), crop.planes)
        return on_canvas(crop, int(rng.integers(contract.CANVAS_STEP_PX))) if rng.random() < ON_CANVAS_SHARE else crop
