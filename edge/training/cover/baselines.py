"""The four methods of Bjorner and Sifferman's "Plant-Background Image Segmentation", as baselines.

Their slides give the green level; the other numbers, and K-means in Lab with little weight on lightness, are ours.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.training.cover.photos import Photo

Method = Callable[[NDArray[np.uint8]], NDArray]

GREEN_LEVEL = 100
SAMPLE_EVERY_PX = 97
SPECK_PX, BLUR_PX = 20, 1.0
CLUSTERS, MIN_PLANT_SHARE = 8, 0.4


def _regress(photos: Sequence[Photo]) -> NDArray[np.float64]:
    """Logistic regression on a pixel's colour, by Newton's method: the terms for blue, green, red and 1."""
    colours = np.vstack([photo.bgr.reshape(-1, 3)[::SAMPLE_EVERY_PX] for photo in photos])
    plant = np.hstack([photo.plant.ravel()[::SAMPLE_EVERY_PX] for photo in photos])
    rows, terms = np.c_[colours, np.ones(len(colours))], np.zeros(4)
    for _ in range(12):
        chance = (1 + np.tanh(rows @ terms / 2)) / 2
        terms += np.linalg.solve(rows.T * (chance * (1 - chance)) @ rows + np.eye(4), rows.T @ (plant - chance) - terms)
    return terms


def paper_methods(training: Sequence[Photo]) -> dict[str, Method]:
    terms = _regress(training)

    def regression(bgr: NDArray[np.uint8]) -> NDArray:
        return cv2.transform(bgr, terms[None] * 255) > 0  # bytes saturate, which keeps the sign

    def smoothed(bgr: NDArray[np.uint8]) -> NDArray:
        _, labels, about, _ = cv2.connectedComponentsWithStats(regression(bgr).view(np.uint8))
        kept = np.r_[0, about[1:, cv2.CC_STAT_AREA] >= SPECK_PX].astype(np.uint8) * 255
        return cv2.GaussianBlur(kept[labels], (0, 0), BLUR_PX) > 100

    def k_means(bgr: NDArray[np.uint8]) -> NDArray:
        cv2.setRNGSeed(1)
        until = cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_MAX_ITER, 10, 1.0
        pixels = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab).reshape(-1, 3) * np.array([0.2, 1, 1], np.float32)
        labels = cv2.kmeans(pixels, CLUSTERS, np.empty(0, np.int32), until, 1, cv2.KMEANS_PP_CENTERS)[1].ravel()
        shares = np.bincount(labels, regression(bgr).ravel()) / np.bincount(labels).clip(1)
        return (shares > MIN_PLANT_SHARE)[labels].reshape(bgr.shape[:2])

    return {
        "Green threshold": lambda bgr: bgr[..., 1] > GREEN_LEVEL,
        "Logistic regression": regression,
        "The same, smoothed": smoothed,
        "K-means": k_means,
    }
