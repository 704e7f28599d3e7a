"""Writes what a simulated camera sees on its way as a recording folder."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.progress import track

from edge.training.pictures import write_picture
from edge.training.simulator.camera import sense_depth

SPEED_M_S = 0.5

Shot = tuple[NDArray[np.uint8], NDArray[np.float32], Mapping[str, NDArray[Any]]]  # colour, metres, truths by folder


def write_frames(
    shoot: Callable[[float], Shot], length_m: float, step_m: float, depth: bool, rng: np.random.Generator, out: Path
) -> list[float]:
    """Calls `shoot` at each of the camera's places, and returns those."""
    positions_m = np.arange(0, length_m, step_m)
    positions_m[1:] += rng.uniform(-0.15, 0.15, len(positions_m) - 1) * step_m  # a drive is never steady
    odometry = ["frame,time_s,position_m"]
    for n, x in enumerate(track(positions_m, "Rendering", transient=True)):
        bgr, depth_m, truths = shoot(x)
        write_picture(out / "color" / f"{n:06}.jpg", bgr, jpeg_quality=85)
        if depth:
            exact = (depth_m * 1000).round().astype(np.uint16)
            truths = {**truths, "depth": sense_depth(depth_m, rng), "truth_depth": exact}
        for folder, picture in truths.items():
            write_picture(out / folder / f"{n:06}.png", picture)
        odometry.append(f"{n:06},{n * step_m / SPEED_M_S:.4f},{x + rng.normal(0, 0.002):.4f}")
    (out / "odometry.csv").write_text("\n".join([*odometry, ""]))
    return positions_m.round(4).tolist()


def write_sidecars(size_wh: tuple[int, int], focal_px: float, truth: Mapping[str, Any], out: Path) -> None:
    width, height = size_wh
    lens = {"fx": focal_px, "fy": focal_px, "ppx": (width - 1) / 2, "ppy": (height - 1) / 2, "depth_scale": 0.001}
    (out / "camera.json").write_text(json.dumps({"width": width, "height": height} | lens, indent=1))
    (out / "truth.json").write_text(json.dumps(truth, indent=1))
