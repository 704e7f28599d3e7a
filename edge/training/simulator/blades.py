"""Paints the leaflet textures: lobed outlines, veins, puckers and yellowed margins."""

import cv2
import numpy as np
from numpy.typing import NDArray

SIZE_PX = 256
HEALTHY, YELLOWED = range(1, 25), range(25, 33)  # texture layers; layer 0 is the plant library's photograph


def clouds(rng: np.random.Generator, cells: int, size_wh: tuple[int, int] = (SIZE_PX, SIZE_PX)) -> NDArray[np.float32]:
    """Smooth noise of about unit spread, `cells` blotches across."""
    coarse = rng.standard_normal((max(2, cells * size_wh[1] // size_wh[0]), cells), np.float32)
    return np.asarray(cv2.resize(coarse, size_wh, interpolation=cv2.INTER_CUBIC), np.float32)


def paint_blade(rng: np.random.Generator, yellowed: bool) -> NDArray[np.uint8]:
    """RGBA with the base at the top; 128 leaves the plant's own colour unchanged."""
    along, across = np.meshgrid(np.linspace(0, 1, SIZE_PX), np.linspace(-1, 1, SIZE_PX), indexing="ij")
    across = across + 0.04 * clouds(rng, 4)
    outward = np.abs(across)
    rib = (along - rng.uniform(0.2, 0.35) * outward**0.8) * rng.uniform(3.5, 6.5) + (across > 0) * rng.random()
    outline = np.sin(np.pi * along ** rng.uniform(0.5, 0.75)).clip(0) ** rng.uniform(0.7, 1.1) * (1 - 0.25 * along)
    notch = (1 - rib % 1) ** 2 * rng.uniform(0.03, 0.42) * (1 - 0.7 * along) + 0.03 * (-2.7 * rib % 1)
    margin = outline * (1.04 - notch + 0.07 * clouds(rng, 6)) + 0.025 * (along < 0.2) - outward

    side_vein = np.abs((rib + 0.06 * clouds(rng, 12)) % 1 - 0.5)
    veins = np.exp(-((outward / 0.022) ** 2)) + 0.55 * np.exp(-((side_vein / 0.05) ** 2)) * (1 - 0.6 * outward)
    net = np.exp(-((clouds(rng, 22) / 0.2) ** 2))
    quilt = np.sin(2 * np.pi * rib) * 0.03 + np.sign(across) * 0.04 + 0.035 * clouds(rng, 45) - 0.05 * net
    shade = 1 + quilt * rng.uniform(0.3, 1.6) + 0.025 * clouds(rng, 5)
    colour = shade[..., None] + veins[..., None] * np.array([0.45, 0.3, 0.15]) * rng.uniform(-0.5, 1)
    if yellowed:
        sick = (
            (outward / (outline + 0.1) - 0.35 + 0.25 * clouds(rng, 10)).clip(0, 1)
            * (1 - 0.6 * net)
            * (2 * side_vein) ** 0.5
        )
        colour += sick[..., None] * np.array([1.1, 0.55, -0.1]) * rng.uniform(0.6, 1.6)
    return np.dstack([colour * 128, (margin > 0) * 255]).clip(0, 255).astype(np.uint8)


def paint_blades(rng: np.random.Generator) -> list[NDArray[np.uint8]]:
    return [paint_blade(rng, layer in YELLOWED) for layer in (*HEALTHY, *YELLOWED)]
