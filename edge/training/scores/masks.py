"""The paper's measures of a mask: the foreground's IoU, FN and FP as shares of the true area, and the ROC."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.training.labelled import BACKGROUND, PLANT


@dataclass(frozen=True)
class MaskScore:
    iou: float
    fn: float
    fp: float
    levels: NDArray[np.int64]  # [2, 256]: how many plant and background pixels have each depth


def score_mask(truth: NDArray[np.uint8], mask: NDArray[np.uint8], depth: NDArray[np.uint8]) -> MaskScore:
    """A frame with no true plant has no shares; they are NaN."""
    plant, background, found = truth == PLANT, truth == BACKGROUND, mask > 0
    area, hit, extra = (np.count_nonzero(pixels) for pixels in (plant, plant & found, background & found))
    levels = np.stack([np.bincount(depth[side], minlength=256) for side in (plant, background)])
    if not area:
        return MaskScore(np.nan, np.nan, np.nan, levels)
    return MaskScore(hit / (area + extra), (area - hit) / area, extra / area, levels)


def roc(levels: NDArray[np.int64]) -> NDArray[np.float64]:
    """Rows of the false and true positive rates, as the cut moves from nearest to farthest."""
    rates = np.cumsum(levels[::-1], axis=1) / levels[::-1].sum(axis=1, keepdims=True).clip(1)
    return np.vstack([(0, 0), rates.T])


def area_under(curve: NDArray[np.float64]) -> float:
    return float(np.diff(curve[:, 0]) @ (curve[1:, 1] + curve[:-1, 1]) / 2)


def roc_svg(curve: NDArray[np.float64]) -> str:
    points = " ".join(f"{50 + 300 * x:.1f},{320 - 300 * y:.1f}" for x, y in curve)
    ticks = "".join(
        f'<text x="{50 + 300 * t}" y="336">{t}</text><text x="38" y="{324 - 300 * t}">{t}</text>' for t in (0, 0.5, 1)
    )
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 370 365" font-family="sans-serif" font-size="12"
text-anchor="middle"><rect width="370" height="365" fill="white"/>{ticks}
<path d="M50 20H350V320H50ZM50 320L350 20" fill="none" stroke="#bbb"/>
<polyline points="{points}" fill="none" stroke="#1b7a43" stroke-width="2"/>
<text x="200" y="356">False positive rate</text><text x="270" y="290">AUC {area_under(curve):.3f}</text>
<text transform="translate(16 170) rotate(-90)">True positive rate</text></svg>
"""
