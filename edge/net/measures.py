"""A graded melon as the numbers that are reported, in pixels and, given depth, in millimetres."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.measure.lens import Lens
from edge.net.grade import Grade
from edge.net.outline import Outline
from edge.sources.frame import Frame

DEPTH_RADII = np.linspace(0.1, 0.6, 6)  # of the outline: where the depth is read
MIN_RETURNS = 0.3


def _on_sphere(radii: NDArray, edge_slope: float) -> tuple[NDArray, NDArray]:
    """For points at these shares of a sphere's outline: their depth over its centre's, and how much of the rind a
    pixel there shows, over what it would show square-on at the centre's depth."""
    nearness_squared, lengths_squared = edge_slope**2 / (1 + edge_slope**2), 1 + (radii * edge_slope) ** 2
    root = np.sqrt(1 - lengths_squared * (1 - nearness_squared))
    depths = (1 - root) / lengths_squared
    return depths, depths**2 * np.sqrt(nearness_squared) / root


def distance_m(frame: Frame, outline: Outline | None, lens: Lens) -> float | None:
    """The depth of the fruit's centre."""
    if frame.depth is None or outline is None or not lens.known:
        return None
    xy = outline.points(DEPTH_RADII).round().astype(int).clip(0, np.array(lens.size_wh) - 1)
    shares = _on_sphere(DEPTH_RADII, outline.radius_px / lens.focal_xy.mean())[0]
    depths_m = frame.depth[xy[..., 1], xy[..., 0]] * frame.depth_scale_m / shares[:, None]
    return float(np.median(depths_m[depths_m > 0])) if np.mean(depths_m > 0) >= MIN_RETURNS else None


def describe(grade: Grade, outline: Outline | None, lens: Lens, centre_m: float | None) -> dict[str, Any]:
    """The columns of a melon's record. The paper's two figures are the islands' mean area and its spread."""
    sizes: dict[str, float | None] = dict.fromkeys(
        ("net_density_px", "net_uniformity_px", "net_density_mm2", "net_uniformity_mm2", "diameter_mm")
    )
    if grade.areas_px is not None:
        sizes |= {"net_density_px": grade.areas_px.mean(), "net_uniformity_px": grade.areas_px.std()}
    if outline and centre_m:
        focal_px = lens.focal_xy.mean()
        edge_slope, pixel_mm = outline.radius_px / focal_px, 1000 * centre_m / focal_px
        sizes["diameter_mm"] = 2 * outline.radius_px * pixel_mm / np.hypot(1, edge_slope)
        if grade.areas_px is not None and grade.radii is not None:
            areas_mm2 = grade.areas_px * _on_sphere(grade.radii, edge_slope)[1] * pixel_mm**2
            sizes |= {"net_density_mm2": areas_mm2.mean(), "net_uniformity_mm2": areas_mm2.std()}
    unscaled = "" if centre_m else "millimetres need the fruit's outline, its depth and the lens"
    return {
        "grade": grade.grade,
        **{name: None if size is None else round(float(size), 2) for name, size in sizes.items()},
        "islands": None if grade.areas_px is None else len(grade.areas_px),
        "net_percent": None if grade.net_percent is None else round(grade.net_percent, 1),
        "note": "; ".join(filter(None, (grade.note, unscaled))),
    }
