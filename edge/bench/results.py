"""What the benchmark found, and its table."""

import platform
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from edge.bench.timing import Timing
from edge.machine import core_count, machine_name, system_name

PACKAGES = "trusscan", "onnxruntime", "opencv-python-headless", "tensorrt", "pycuda", "pyrealsense2", "jetson-stats"


@dataclass
class Results:
    about: dict[str, Any]
    timings: dict[str, dict[str, Timing]] = field(default_factory=dict)  # by table, then by row
    times_as_fast: dict[str, float] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def describe_machine() -> dict[str, str]:
    software = [f"Python {platform.python_version()}"]
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            software.append(f"{package} {version(package)}")
    hardware = f"{machine_name()}, {core_count()} cores"
    return {"hardware": hardware, "system": system_name(), "software": ", ".join(software)}


def show(results: Results) -> None:

    console = Console(markup=False, highlight=False)
    for name, value in results.about.items():
        console.print(f"{name}: {value}")
    table = Table(
        "ms", *(Column(name, justify="right") for name in ("p50", "p95", "p99", "mean", "runs")), box=box.SIMPLE
    )
    for title, rows in results.timings.items():
        table.add_row(title, style="bold")
        for name, t in rows.items():
            table.add_row(f"  {name}", *(f"{ms:.3f}" for ms in (t.p50_ms, t.p95_ms, t.p99_ms, t.mean_ms)), str(t.runs))
    console.print(table)
    for name, ratio in results.times_as_fast.items():
        console.print(f"{name}: {ratio:.1f} times as fast")
    for name, value in results.figures.items():
        console.print(f"{name}: {value:.4g}")
    for note in results.notes:
        console.print(note)
