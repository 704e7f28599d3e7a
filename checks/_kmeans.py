"""The apple paper's method as a baseline: K-means in Lab cuts regions, and an RBF network tells fruit by 16 features.

The network's centres come from K-means and its weights from least squares, in place of the genetic search and LMS.
"""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from edge.sources.images import read_image

CLUSTERS, SAMPLES, LEAST_AREA_PX = 5, 3000, 80
CENTRES, RIDGE = 60, 1e-2
MARGIN = 0.07  # people draw a box this much larger on each side
LEAST_SCORE = 0.05


def _kmeans(points, count):
    cv2.setRNGSeed(0)
    stop = cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 20, 0.01
    return cv2.kmeans(points.astype(np.float32), count, None, stop, 1, cv2.KMEANS_PP_CENTERS)[2]


def _features(contour, bgr):
    """R, G, B, H, S and I; circular variance, density, perimeter squared over area, and Hu's seven moments."""
    x, y, width, height = cv2.boundingRect(contour)
    inside = cv2.drawContours(np.zeros((height, width), np.uint8), [contour], 0, 255, cv2.FILLED, offset=(-x, -y))
    colour = np.array(cv2.mean(bgr[y : y + height, x : x + width], inside)[:3])
    hue = np.arctan2(np.sqrt(3) * (colour[1] - colour[0]), 2 * colour[2] - colour[1] - colour[0])
    moments, area = cv2.moments(contour), cv2.contourArea(contour)
    radii = np.hypot(*(contour[:, 0] - (moments["m10"] / area, moments["m01"] / area)).T)
    shape = radii.std() / radii.mean(), area / (width * height), np.log(cv2.arcLength(contour, True) ** 2 / area)
    hu = np.log(np.abs(cv2.HuMoments(moments).ravel()) + 1e-12)
    box = np.array([x, y, x + width, y + height]) + MARGIN * np.array([-width, -height, width, height])
    return [*box, *colour, hue, 1 - colour.min() / (colour.mean() + 1), colour.mean(), *shape, *hu]


def regions(bgr):
    """Each region's box and features."""
    colours = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab).reshape(-1, 3)[:, 1:]
    centres = _kmeans(colours[:: len(colours) // SAMPLES + 1], CLUSTERS)
    nearest = cdist(np.indices((256, 256)).reshape(2, -1).T, centres).argmin(axis=1).reshape(256, 256).astype(np.uint8)
    clusters, rows = nearest[colours[:, 0], colours[:, 1]].reshape(bgr.shape[:2]), []
    for n in range(CLUSTERS):
        mask = cv2.morphologyEx(np.uint8(clusters == n), cv2.MORPH_OPEN, np.ones((5, 5)))
        contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        rows += [_features(contour, bgr) for contour in contours if cv2.contourArea(contour) >= LEAST_AREA_PX]
    return np.hsplit(np.reshape(rows, (-1, 20)), [4])


class KMeansFinder:
    def __init__(self, pictures):
        """A region is a fruit when its box and a true one have an IoU of 0.5."""
        features, fruit = [], []
        for picture in pictures:
            boxes, described = regions(read_image(picture.path))
            a, b = boxes[:, None], picture.boxes_xyxy
            shared = (np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2])).clip(0).prod(-1)
            union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[:, 2:] - b[:, :2]).prod(-1) - shared
            features.append(described)
            fruit.append((shared / union).max(axis=1, initial=0) >= 0.5)
        features, fruit = np.vstack(features), np.concatenate(fruit)
        self._mean, self._spread = features.mean(axis=0), features.std(axis=0)
        scaled = (features - self._mean) / self._spread
        self._centres = np.vstack([_kmeans(scaled[fruit == side], CENTRES // 2) for side in (True, False)])
        hidden = self._hidden(features)
        self._weights = np.linalg.solve(hidden.T @ hidden + RIDGE * np.eye(CENTRES), hidden.T @ fruit)

    def _hidden(self, features):
        return np.exp(-cdist((features - self._mean) / self._spread, self._centres, "sqeuclidean") / features.shape[1])

    def __call__(self, bgr):
        boxes, features = regions(bgr)
        scores = self._hidden(features) @ self._weights
        return boxes[scores >= LEAST_SCORE], scores[scores >= LEAST_SCORE]
