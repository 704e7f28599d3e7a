"""Runs one method over a labelled set and gathers its figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from edge.errors import TrusscanError, UsageError
from edge.training.labelled import Labelled
from edge.training.scores.masks import MaskScore, area_under, roc, score_mask
from edge.training.scores.methods import Method
from edge.training.scores.organs import OrganScore, score_organs
from edge.training.scores.stress import STRESSES

LABELS = {
    "frames": "Frames",
    "iou": "IoU",
    "iou_sd": "IoU, standard deviation",
    "fn": "FN, share of the true area",
    "fp": "FP, share of the true area",
    "auc": "AUC",
    "heads_found": "Target heads found",
    "tip_error_px": "Median tip error, px",
    "width_error_px": "Median stem width error, px",
    "width_bias_px": "Median stem width bias, px",
    "flowers_found": "Open flowers found",
    "flowers_real": "Reported flowers that are real",
    "colour_psnr_db": "Colour round trip, PSNR dB",
    "colour_ssim": "Colour round trip, SSIM",
    "depth_psnr_db": "Depth round trip, PSNR dB",
    "depth_ssim": "Depth round trip, SSIM",
}


@dataclass(frozen=True)
class Scores:
    figures: dict[str, float]
    iou_by_frame: dict[str, float]
    roc: NDArray[np.float64]
    problems: list[str]

    def rows(self) -> list[tuple[str, str]]:
        return [
            (LABELS.get(name, name.replace("iou_", "IoU, ")), f"{round(value, 3):g}")
            for name, value in self.figures.items()
        ]

    def document(self) -> dict[str, object]:
        """For JSON, which has no infinity: a median error is null when most of its values are missing."""
        figures = {name: value if np.isfinite(value) else None for name, value in self.figures.items()}
        return {**figures, "iou_by_frame": self.iou_by_frame, "roc": self.roc.round(4).tolist()}


def _organ_figures(organs: Sequence[OrganScore], flowers: int) -> dict[str, float]:
    found = [score for score in organs if np.isfinite(score.tip_error_px)]
    widths_px = np.array([error for score in found for error in score.width_errors_px])
    matched, reported = sum(score.flowers_matched for score in found), sum(score.flowers_reported for score in found)
    figures = {"heads_found": len(found) / len(organs)}
    if found:
        figures["tip_error_px"] = float(np.median([score.tip_error_px for score in found]))
    if len(widths_px):
        figures |= {"width_error_px": float(np.median(np.abs(widths_px))), "width_bias_px": float(np.median(widths_px))}
    if flowers:
        figures["flowers_found"] = matched / flowers
    if reported:
        figures["flowers_real"] = matched / reported
    return figures


def score_set(frames: Sequence[Labelled], method: Method, stress: bool = False, cycle: bool = False) -> Scores:
    """Mask figures are means over frames, errors are medians. A frame that cannot be read is named and left out."""
    masks: dict[str, MaskScore] = {}
    organs, flowers, problems = [], 0, []
    more: defaultdict[str, list[float]] = defaultdict(list)
    for frame in frames:
        try:
            bgr, truth = frame.read()
        except TrusscanError as error:
            problems.append(str(error))
            continue
        answer = method.answer(frame, bgr)
        masks[frame.name] = score_mask(truth, answer.mask, answer.depth)
        if frame.target and answer.heads is not None:
            organs.append(score_organs(frame.target, answer.heads))
            flowers += len(frame.target.flowers_xy)
        for name, harder in STRESSES.items() if stress else ():
            hard_bgr, hard_truth = harder(bgr, truth)
            answer = method.answer(frame, hard_bgr)
            more[f"iou_{name}"].append(score_mask(hard_truth, answer.mask, answer.depth).iou)
        for name, (before, after) in method.round_trips(frame, bgr).items() if cycle else ():
            more[f"{name}_psnr_db"].append(peak_signal_noise_ratio(before, after))
            more[f"{name}_ssim"].append(structural_similarity(*np.atleast_3d(before, after), channel_axis=2))
    scored = {name: score for name, score in masks.items() if np.isfinite(score.iou)}
    if not scored:
        raise UsageError(f"No frame has a truth with a plant in it. {' '.join(problems[:1])}")
    shares = np.array([(score.iou, score.fn, score.fp) for score in scored.values()])
    curve = roc(np.sum([score.levels for score in masks.values()], axis=0))
    iou, fn, fp = shares.mean(axis=0).tolist()
    figures = {
        "frames": len(scored),
        "iou": iou,
        "iou_sd": float(shares[:, 0].std()),
        "fn": fn,
        "fp": fp,
        "auc": area_under(curve),
    }
    figures |= _organ_figures(organs, flowers) if organs else {}
    figures |= {name: float(np.nanmean(values)) for name, values in more.items()}
    return Scores(figures, {name: score.iou for name, score in scored.items()}, curve, problems)
